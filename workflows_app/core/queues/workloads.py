"""An object that a QueueJob queues, and whose own controller makes the pods."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from pydantic import Field, model_validator

from workflows_app.core.checkers.registry import Conditions, group_and_kind, runs_once
from workflows_app.core.expressions import has_placeholders
from workflows_app.core.kube import marks
from workflows_app.core.kube.field_paths import FieldPath, steps_of
from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.kube.pod_specs import sample_pod
from workflows_app.core.queues.demand import pod_demand
from workflows_app.core.queues.pod_sources import PodSource, inferred, is_template, spelled, value_at
from workflows_app.core.schema.fields import Manifest, Schema


def has_condition(test: str) -> str:
    """An expression over `object`; `test` is one over the condition `c`."""
    return f"object.status.conditions.exists(c, {test} && c.status == 'True')"


# Kinds that run to an end, and that no checker knows.
_ENDINGS = {
    ("jobset.x-k8s.io", "JobSet"): (
        has_condition("c.type == 'Completed'"),
        has_condition("c.type == 'Failed'"),
    ),
    ("ray.io", "RayJob"): (
        "object.status.jobStatus == 'SUCCEEDED'",
        "object.status.jobDeploymentStatus in ['Failed', 'ValidationFailed']",
    ),
}


def ends_by_itself(manifest: Json) -> bool:
    return runs_once(manifest) or group_and_kind(manifest) in _ENDINGS


@contextmanager
def judged_once_rendered(content: Any) -> Iterator[None]:
    """A placeholder anywhere in it may stand for whatever seems to be missing."""
    try:
        yield
    except ValueError:
        if not has_placeholders(content):
            raise


class DeclaredPods(Schema):
    replicas: int = Field(1, ge=0)
    """How many run at once."""
    path: FieldPath | None = None
    """Where their template is in the manifest, such as spec.workers[0].template."""
    requests: dict[str, str] | None = None
    """What each requests, if the manifest has no template for them."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.requests is None):
            raise ValueError("give either path or requests")
        return self

    @property
    def source(self) -> PodSource:
        path = None if self.path is None else tuple(steps_of(self.path))
        return PodSource(self.replicas, path, self.requests or {})


class QueuedWorkload(Conditions):
    manifest: Manifest
    """An object of any kind. It keeps its name, and is created in the step's namespace."""
    pod_sets: list[DeclaredPods] = Field(default_factory=list)
    """Its pods, for a kind that pullcord does not know."""

    @model_validator(mode="after")
    def _can_be_queued(self) -> Self:
        metadata = self.manifest.get("metadata", {})
        if not (metadata.get("name") and isinstance(metadata["name"], str)):
            raise ValueError(
                f"a {self.manifest['kind']} has no metadata.name; generateName cannot be tracked"
            )
        if metadata.get("namespace"):
            raise ValueError("a workload is created in its step's namespace; leave out metadata.namespace")
        with judged_once_rendered(self.model_dump()):
            self.sources()
        return self

    def sources(self) -> list[PodSource]:
        """Raises ValueError if their demand cannot be told."""
        sources = [each.source for each in self.pod_sets] or inferred(self.manifest)
        paths = [source.path for source in sources if source.path is not None]
        for path in paths:
            if not is_template(value_at(self.manifest, path)):
                raise ValueError(f"the manifest needs {spelled((*path, 'spec', 'containers')):.200}")
            if paths.count(path) > 1:
                raise ValueError(f"two pod sets have the path {spelled(path):.200}")
        for source in sources:
            try:
                pod_demand(marks.with_metadata(self.sample(source), "labels", {})["spec"])
            except (AttributeError, TypeError):
                raise ValueError(f"{spelled(source.path or ('it',)):.200} is no valid pod template") from None
        return sources

    @property
    def finishes(self) -> bool:
        """Otherwise it serves until it is stopped."""
        return bool(self.success_when) or ends_by_itself(self.manifest)

    @property
    def conditions(self) -> Conditions:
        success, failure = _ENDINGS.get(group_and_kind(self.manifest), (None, None))
        return Conditions(
            success_when=self.success_when or success, failure_when=self.failure_when or failure
        )

    def sample(self, source: PodSource, namespace: str = "") -> Json:
        """A pod like those of this source."""
        template = {"spec": {"containers": [{"name": "main", "resources": {"requests": source.requests}}]}}
        if source.path is not None:
            template = value_at(self.manifest, source.path)
        claims = dig(self.manifest, "spec", "volumeClaimTemplates")
        holder = {"kind": "", "spec": {"template": template, "volumeClaimTemplates": claims}}
        if (pod := sample_pod(holder, namespace)) is None:
            raise ValueError("a pod template's metadata must be a mapping")
        return pod

    def labelled(self, labels: dict[str, str], of_pods: list[tuple[PodSource, dict[str, str]]]) -> Json:
        manifest = copy.deepcopy(self.manifest)
        _label(manifest, labels)
        for source, own in of_pods:
            if source.path is not None:
                _label(value_at(manifest, source.path), labels | own)
        return manifest


def _label(holder: Json, labels: dict[str, str]) -> None:
    holder.update(marks.with_metadata(holder, "labels", labels))

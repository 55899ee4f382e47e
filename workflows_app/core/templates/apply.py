from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field, model_validator

from workflows_app.core.checkers.base import Status, failure
from workflows_app.core.checkers.basics import HINTS
from workflows_app.core.checkers.classifier import JobClass
from workflows_app.core.checkers.deletion import holds_other_objects
from workflows_app.core.checkers.registry import Conditions, runs_once
from workflows_app.core.jobs.workload import Workload
from workflows_app.core.kube import claim_templates
from workflows_app.core.kube.applicable import repeats_in
from workflows_app.core.kube.field_paths import FieldPath
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.model.effects import ApplyObjects, Effect, Interest, Keeping, Lifetime, Look
from workflows_app.core.model.signals import Outcome, Sighting
from workflows_app.core.model.state import Phase, StepError
from workflows_app.core.schema.backoff import Backoff
from workflows_app.core.schema.fields import Manifest, Schema
from workflows_app.core.schema.intents import OWNING, Intent
from workflows_app.core.schema.workflow import WorkflowSpec
from workflows_app.core.steps.object_checks import Roster, waiting_for
from workflows_app.core.steps.step import Step
from workflows_app.core.steps.template import Nature, Presentation, Template

HELM_HOOK = "helm.sh/hook"
NOT_RENDERED = "helm and kustomize are rendered by the pullcord command; a server never reads its own disk"


class Helm(Schema):
    chart: str = Field(min_length=1)
    """A chart's folder or archive, relative to the workflow file."""
    values: list[str] | Json = Field(default_factory=list)
    """Values files, or the values themselves."""
    set: Json = Field(default_factory=dict)
    """Single values by dotted name; they win over `values`."""
    release: str | None = Field(None, pattern=r"^[a-z0-9]([-a-z0-9]{0,51}[a-z0-9])?$")
    """The release's name; by default the workflow's."""
    wait: bool = False
    """As Helm's --wait: the hooks that follow the install start only once its objects are ready."""


class ApplyBody(Conditions):
    manifests: list[Manifest] = Field(default_factory=list)
    files: list[str] = Field(default_factory=list)
    """Manifest files or folders of them, relative to the workflow file."""
    kustomize: str | None = None
    """A folder with a kustomization, relative to the workflow file."""
    helm: Helm | None = None
    keep: Lifetime = "run"
    """When the objects go."""
    drift: Literal["repair", "ignore"] = "repair"
    """Whether changes to the fields set here are undone, and a deleted object is created again."""
    ignore_fields: list[FieldPath] = Field(default_factory=list)
    """Fields, such as spec.replicas, that are set at creation and never changed again."""
    adopt: bool = False
    """Change an object that is not pullcord's, and restore it instead of deleting it."""
    wait: bool = True
    """Whether the step lasts until the objects are ready or finished."""
    backoff: Backoff = Field(default_factory=Backoff)

    @model_validator(mode="after")
    def _names_its_objects(self) -> Self:
        if not (self.manifests or self.files or self.kustomize or self.helm):
            raise ValueError("there is nothing to apply: give manifests, files, kustomize or helm")
        seen = set()
        for manifest in self.manifests:
            name = dig(manifest, "metadata", "name")
            if not name or not isinstance(name, str):
                raise ValueError(f"a {manifest['kind']} has no metadata.name; generateName cannot be tracked")
            if (ref := ObjectRef.of(manifest)).identity in seen:
                raise ValueError(f"{ref} is listed twice")
            seen.add(ref.identity)
        return self


def _requests_for(manifest: Json) -> tuple[str, ...]:
    if manifest["kind"] == "Namespace":
        return ()  # one that exists is only used
    return OWNING if runs_once(manifest) else (*OWNING, "patch")


def claims_of(manifest: Json, namespace: str, keep: Lifetime) -> Iterator[Intent]:
    for template in claim_templates.templates_of(manifest):
        ref, stay = ObjectRef.of(manifest), keep == "forever" or claim_templates.asks_to_retain(manifest)
        fate = "not deleted with it" if stay else "deleted with it, data and all, unless it was there before"
        detail = f"{template['metadata']['name']}-{ref.name}-N for each pod of {ref}; {fate}"
        requests = () if stay else ("get", "list", "delete")
        yield Intent("create", *claim_templates.CLAIM, namespace, "", requests, detail)


class Apply(Template):
    """Applies manifests, and waits until their objects are ready or finished."""

    nature = Nature.WAIT
    presentation = Presentation("M12 5v14M5 12h14", has_objects=True)

    apply: ApplyBody

    @property
    def poll_backoff(self) -> Backoff:
        return self.apply.backoff

    def obstacles(self, spec: WorkflowSpec, namespace: str) -> Iterator[str]:
        if self.apply.helm or self.apply.kustomize:
            yield NOT_RENDERED
        if spec.ephemeral_namespace or self.ephemeral_namespace:
            for ref in map(ObjectRef.of, self.apply.manifests):
                if ref.namespace not in ("", namespace, *spec.safety.namespaces):
                    remedy = "leave that out, or extend safety.namespaces"
                    yield f"{ref} is in namespace {ref.namespace}; {remedy}"

    def foreseen_effects(self, namespace: str) -> Iterator[Effect]:
        yield ApplyObjects(manifests=self.apply.manifests, namespace=namespace)

    def intents(self, namespace: str) -> Iterator[Intent]:
        for manifest in self.apply.manifests:
            metadata = manifest.get("metadata") or {}
            place = (metadata.get("namespace") or namespace, metadata.get("name") or "")
            yield Intent(
                "create",
                manifest["apiVersion"],
                manifest["kind"],
                *place,
                _requests_for(manifest),
                adopts=self.apply.adopt and not runs_once(manifest),
                outlives_the_run=self.apply.keep != "run",
            )
            yield from claims_of(manifest, place[0], self.apply.keep)

    @classmethod
    def may_define_kinds(cls, source: Json, is_known: bool) -> bool:
        return not is_known

    def manifests(self, namespace: str, label: str) -> list[Json]:
        return self.apply.manifests

    def start(self, step: Step) -> None:
        body, manifests = self.apply, self.apply.manifests
        if body.helm or body.kustomize:
            raise StepError("NotRendered", NOT_RENDERED)
        keeping = Keeping(
            keep=body.keep,
            repair=body.drift == "repair",
            ignore_fields=body.ignore_fields,
            adopt=body.adopt,
            step=self.name,
        )
        if repeats := [what for each in manifests if not runs_once(each) for what in repeats_in(each)]:
            step.warn(
                "RepeatedEntries", f"{'; '.join(repeats[:10])}. Where they differ, the last one counts."
            )
        for manifest in filter(runs_once, manifests if self.apply.wait else []):
            step.add_job(ObjectRef.of(manifest))
        Workload(step).create(manifests, as_jobs=False, hold_results=body.wait, keeping=keeping)
        step.report("Applying", f"Applying {len(manifests)} object{'s' * (len(manifests) > 1)}.")

    def on_outcome(self, step: Step, outcome: Outcome) -> None:
        Workload(step, self.apply).on_outcome(outcome)
        if outcome.is_of(ApplyObjects):
            if outcome.failure:
                step.fail(outcome.failure.reason, outcome.failure.message)
            self._begin_waiting(step, outcome.result.get("objects", []) if self.apply.wait else [])
        self._follow(step)

    def _begin_waiting(self, step: Step, objects: list[Json]) -> None:
        for live in objects:
            ref = ObjectRef.of(live)
            if step.job(ref) or not (step.concluded or self._is_settled(step, live, deleted=False)):
                step.watch(Interest.in_object(ref))
        if step.node.control.watching:
            # They may have changed before the watch knew of this step.
            step.poll_now()

    def _conditions_for(self, ref: ObjectRef) -> Conditions:
        """Beside other objects, a Namespace or a CRD is there for their sake, and is not what is meant."""
        is_means = holds_other_objects(ref) and not all(
            holds_other_objects(ObjectRef.of(manifest)) for manifest in self.apply.manifests
        )
        return Conditions() if is_means else self.apply

    def _is_settled(self, step: Step, live: Json, deleted: bool) -> bool:
        if entry := step.memory(Roster).admit(live, step.now):
            if deleted or dig(live, "metadata", "deletionTimestamp"):
                entry.check = failure("Deleted", "it was deleted from outside")
            else:
                conditions = self._conditions_for(entry.ref)
                entry.check = conditions.readiness({**live, HINTS: entry.hints}, step.scope)
        return bool(entry and entry.check.status is Status.SUCCESS and not step.node.control.system)

    def on_sighting(self, step: Step, sighting: Sighting) -> None:
        live = sighting.object
        entry = step.memory(Roster).entries.get(ObjectRef.of(live).identity)
        if entry is None:
            Workload(step, self.apply).on_sighting(sighting)
        elif entry.uid == live["metadata"].get("uid"):
            self._is_settled(step, live, sighting.deleted)
        self._follow(step)

    def on_timer(self, step: Step, name: str) -> None:
        Workload(step, self.apply).on_timer(name)
        self._follow(step)

    def _follow(self, step: Step) -> None:
        roster, progress = step.memory(Roster), Workload(step).progress
        if step.concluded or progress.creating:
            return
        roster.end_long_waits(step, needs_addresses=False)
        failed, jobs = roster.having(Status.FAILURE), step.open_jobs()
        unready = [str(entry) for entry in roster.having(Status.UNKNOWN)]
        running = [f"{job.ref}: {job.message or job.job_class}" for job in jobs]
        if failed:
            step.fail(failed[0].check.reason, str(failed[0]))
        elif progress.failures:
            step.fail("AtLeastOneJobHasFailed", progress.failures[0])
        elif unready and step.node.control.system and step.node.control.established:
            step.fail("NoLongerReady", unready[0])
        elif unready or running:
            step.report("Waiting", waiting_for(unready + running))
            # While a chart's hook runs, what follows the chart must still wait.
            is_hook = dig(self.apply.manifests[0], "metadata", "annotations", HELM_HOOK)
            if not (unready or is_hook) and all(job.job_class is JobClass.RUNNING for job in jobs):
                step.establish()
        elif step.node.control.system and self.apply.wait and not any(step.node.jobs.values()):
            step.report("Ready", "Its objects are ready, and are being watched.")
            step.establish()
        else:
            step.conclude(Phase.SUCCEEDED, "Ready" if self.apply.wait else "Applied")

    def poll(self, step: Step) -> Effect | None:
        roster, of_jobs = step.memory(Roster), Workload(step).poll()
        watched = roster.entries.values() if step.node.control.system else roster.having(Status.UNKNOWN)
        objects = [entry.known for entry in watched] + (of_jobs.objects if of_jobs else [])
        return Look(objects=objects) if objects else None

    def end(self, step: Step) -> None:
        control = step.node.control
        if control.background and control.established:
            step.conclude(Phase.STOPPED if step.open_jobs() else Phase.SUCCEEDED, "EndedAsPlanned")
        else:
            super().end(step)

    def wind_down(self, step: Step) -> None:
        Workload(step).stop()

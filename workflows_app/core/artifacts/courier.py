"""Decides when the artifacts of a step's jobs are copied."""

from collections.abc import Iterator

from pydantic import Field

from workflows_app.core.artifacts import helpers
from workflows_app.core.artifacts.effects import KeepArtifacts, MountArtifacts, Source
from workflows_app.core.artifacts.fields import Mount, WithArtifacts
from workflows_app.core.base.records import Stored
from workflows_app.core.checkers.pods import main_container
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.effects import Known
from workflows_app.core.model.state import JobState, Phase, StepError
from workflows_app.core.steps.scope import finished_instances
from workflows_app.core.steps.step import Step

_STARTED = "started"


class Errands(Stored, stored_as="ArtifactErrands"):
    sources: list[Source] = Field(default_factory=list)
    asked: dict[str, list[str]] = Field(default_factory=dict)  # by open job, since sightings repeat


class Courier:
    def __init__(self, step: Step, template: WithArtifacts, has_many_jobs: bool) -> None:
        self._step, self._template, self._has_many_jobs = step, template, has_many_jobs
        self._errands = step.memory(Errands)
        self.read = [each.name for each in template.artifacts if each.name in step.plan.artifacts_read]

    @classmethod
    def of(cls, step: Step, template: WithArtifacts, has_many_jobs: bool = False) -> "Courier | None":
        return cls(step, template, has_many_jobs) if template.artifacts or template.mount_artifacts else None

    def find_sources(self) -> None:
        """Before any pod is made."""
        mounts = enumerate(self._template.mount_artifacts)
        self._errands.sources = [source for each in mounts for source in self._sources_of(*each)]

    def _sources_of(self, position: int, mount: Mount) -> Iterator[Source]:
        step, keeper = self._step, mount.from_
        if keeper is None:  # the loader fills it in, unless an expression gives the whole entry
            raise StepError("InvalidTemplate", f"Name the template that keeps {mount.name} in from.")
        # A Task has not finished while its branches run.
        above = (step.workspace.node(number) for number in step.node.lineage[1:])
        branching = [node for node in above if (node.template, node.type) == (keeper, "Task")]
        nodes = branching or finished_instances(step.workspace, step.node, keeper)
        if all(node.phase is Phase.SKIPPED for node in nodes):
            raise StepError("ArtifactMissing", f"It mounts {mount.name}, but {keeper} has not run before it.")
        # Also a loop of one item, so that the layout does not depend on the list's length.
        is_numbered = len(nodes) > 1 or not nodes[0].items.items() <= step.node.items.items()
        for number, node in enumerate(nodes):
            folder = str(number) if is_numbered else ""
            yield Source(node=node.number, step=keeper, name=mount.name, mount=position, folder=folder)

    def _is_new(self, job: JobState, errand: str) -> bool:
        asked = self._errands.asked.setdefault(job.name, [])
        if is_new := errand not in asked:
            asked.append(errand)
        return is_new

    def on_pod(self, job: JobState, pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        if helpers.has_started(pod):
            self._is_new(job, _STARTED)
        if helpers.is_running(pod, helpers.INBOUND) and self._is_new(job, f"in/{uid}"):
            self._step.request(MountArtifacts(pod=Known.of(pod), sources=self._errands.sources), tag=job.key)
        # A Job cannot end before its pods' helpers have.
        elif uid != job.uid and helpers.end_of(pod, main_container(pod)) and self._is_new(job, f"out/{uid}"):
            self._keep(job, stops=False)

    def on_end(self, job: JobState, is_alive: bool) -> None:
        """Once for each created job, when it has ended or is being stopped."""
        self._keep(job, stops=is_alive or job.kind == "Pod")
        self._errands.asked.pop(job.name, None)

    def _keep(self, job: JobState, stops: bool) -> None:
        if self._template.artifacts:
            effect = KeepArtifacts(
                job=Known(ref=job.ref, uid=job.uid),
                step=self._step.node.template,
                artifacts=self._template.artifacts,
                awaited=self.read,
                is_one_of_many=self._has_many_jobs,
                has_run=job.exit_code is not None or _STARTED in self._errands.asked.get(job.name, []),
                stops=stops,
                asked_at=self._step.now,
            )
            self._step.request(effect, tag=job.name)

    def results_in(self, output: Json) -> Json:
        """What expressions see of one job's artifacts."""
        for problem in output.get("unread", []):
            self._step.warn("ArtifactNotRead", problem)
        return {"artifacts": output.get("artifacts", {})} if self.read else {}

from collections.abc import Iterator
from typing import Self

from pydantic import Field, model_validator

from workflows_app.core.artifacts.courier import Courier
from workflows_app.core.artifacts.fields import WithArtifacts, copying_intents, names_kept_by
from workflows_app.core.artifacts.helpers import with_helpers
from workflows_app.core.base.wording import last_line
from workflows_app.core.checkers.classifier import JobClass
from workflows_app.core.expressions import has_placeholders, holds
from workflows_app.core.jobs.naming import GRACE_SECONDS
from workflows_app.core.jobs.workload import Workload
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json, ObjectRef
from workflows_app.core.model.effects import ApplyObjects, Collect, Effect, Interest
from workflows_app.core.model.signals import Outcome, Sighting
from workflows_app.core.model.state import JobState, Phase
from workflows_app.core.schema.backoff import Backoff
from workflows_app.core.schema.fields import Expression, KubernetesJson, Name, Schema
from workflows_app.core.schema.intents import OWNING, Intent
from workflows_app.core.steps.fanout import Fanout
from workflows_app.core.steps.step import Step
from workflows_app.core.steps.template import COMMON_NAMES, Fields, Nature, Presentation, Reference
from workflows_app.core.templates.parent import Parent

_SAFETY_POLLS = Backoff.model_construct(cap=30)  # hundreds of Tasks may run for hours


class TaskBody(Schema):
    container: KubernetesJson
    """The main container, as in a pod."""
    volumes: list[KubernetesJson] = Field(default_factory=list)
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)
    pod_spec: KubernetesJson = Field(default_factory=dict)
    """Further fields of the pod; its `containers` are sidecars."""

    @model_validator(mode="after")
    def _is_a_pod_that_runs_once(self) -> Self:
        if not self.container.get("image"):
            raise ValueError("the container needs an image")
        if self.pod_spec.get("restartPolicy", "Never") != "Never":
            raise ValueError("a Task's pod is never restarted: use retry instead of podSpec.restartPolicy")
        for key in ("containers", "volumes"):
            if not isinstance(self.pod_spec.get(key, []), list):
                raise ValueError(f"podSpec.{key} must be a list")
        return self

    def pod(self, ref: ObjectRef) -> Json:
        spec = {
            "terminationGracePeriodSeconds": GRACE_SECONDS,
            **self.pod_spec,
            "restartPolicy": "Never",
            "containers": [{"name": "main", **self.container}, *self.pod_spec.get("containers", [])],
            "volumes": [*self.volumes, *self.pod_spec.get("volumes", [])],
        }
        metadata = {
            "name": ref.name,
            "namespace": ref.namespace,
            "labels": self.labels,
            "annotations": self.annotations,
        }
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


class Branch(Schema):
    target: Name
    expression: Expression = ""
    """Over `exitCode` and `stdout`; empty means always."""


class Task(Parent, WithArtifacts):
    """Runs one pod, and then the branches whose expression holds."""

    nature = Nature.WORK
    presentation = Presentation("M5 7l5 5-5 5M13 18h6")
    own_names = COMMON_NAMES | {"exitCode": {}, "stdout": {}}

    task: TaskBody
    conditional_branches: list[Branch] = Field(default_factory=list)

    @model_validator(mode="after")
    def _can_have_its_artifacts(self) -> Self:
        if self.artifacts or self.mount_artifacts:
            self._pod(ObjectRef("v1", "Pod", "", self.name))
        return self

    @classmethod
    def results_of(cls, source: Json) -> Fields:
        names: Fields = {name: {} for name in names_kept_by(source)}
        if has_placeholders([*names]):
            return cls.own_names | {"artifacts": None}
        return cls.own_names | ({"artifacts": names} if names else {})

    def _pod(self, ref: ObjectRef) -> Json:
        return with_helpers(self.task.pod(ref), self.artifacts, self.mount_artifacts)

    @property
    def poll_backoff(self) -> Backoff:
        return _SAFETY_POLLS

    def references(self) -> list[Reference]:
        branches = enumerate(self.conditional_branches)
        return [(("conditionalBranches", index, "target"), branch.target) for index, branch in branches]

    def foreseen_effects(self, namespace: str) -> Iterator[Effect]:
        pod = self._pod(ObjectRef("v1", "Pod", namespace, self.name))
        yield ApplyObjects(manifests=[pod], namespace=namespace, as_jobs=True)

    @classmethod
    def intents_as_written(cls, source: Json, namespace: str) -> Iterator[Intent]:
        yield Intent("create", "v1", "Pod", namespace, requests=OWNING)
        yield from copying_intents(source, namespace)

    def manifests(self, namespace: str, label: str) -> list[Json]:
        return [self._pod(self._pod_ref(namespace, label))]

    def fanout(self, step: Step) -> Fanout:
        return Fanout(step, self.continue_on_failure)

    def _pod_ref(self, namespace: str, label: str) -> ObjectRef:
        return ObjectRef("v1", "Pod", namespace, marks.derived_name(self.name, label))

    def _ref(self, step: Step) -> ObjectRef:
        return self._pod_ref(step.namespace, step.label)

    def _workload(self, step: Step) -> Workload:
        courier = Courier.of(step, self)
        is_read = step.plan.reads_stdout or bool(courier and courier.read)
        return Workload(
            step, awaits_output=lambda job: is_read or job.job_class is JobClass.FAILED, courier=courier
        )

    def start(self, step: Step) -> None:
        ref, workload = self._ref(step), self._workload(step)
        if workload.courier:
            workload.courier.find_sources()
        step.add_job(ref)
        step.watch(Interest.in_object(ref))
        workload.create([self._pod(ref)])
        step.report("ExactlyOneJobIsPending", f"Creating pod {ref.name}.")

    def on_sighting(self, step: Step, sighting: Sighting) -> None:
        if self._workload(step).on_sighting(sighting):
            self._follow(step)

    def on_timer(self, step: Step, name: str) -> None:
        self._workload(step).on_timer(name)
        self._follow(step)

    def on_outcome(self, step: Step, outcome: Outcome) -> None:
        workload = self._workload(step)
        workload.on_outcome(outcome)
        if outcome.is_of(Collect) and workload.courier:
            step.node.results |= workload.courier.results_in(outcome.result)
        if outcome.is_of(Collect) and "stdout" in outcome.result:
            step.node.results["stdout"] = outcome.result["stdout"]
        self._follow(step)

    def _follow(self, step: Step) -> None:
        job, workload = step.job(self._ref(step)), self._workload(step)
        assert job
        if job.exit_code is not None:
            step.node.results["exitCode"] = job.exit_code
        if step.concluded or self.fanout(step).has_started:
            return
        if job.job_class is JobClass.RUNNING:
            step.report("ExactlyOneJobIsRunning", f"Pod {job.name} is running.")
            step.establish()
        elif job.job_class is JobClass.PENDING and job.message:
            step.report("ExactlyOneJobIsPending", f"Waiting for pod {job.name}: {job.message}")
        elif job.job_class.is_final and not workload.progress.collecting:
            self._branch_or_conclude(step, job)

    def _branch_or_conclude(self, step: Step, job: JobState) -> None:
        scope = step.scope_with_results
        taken = [
            branch.target
            for branch in (self.conditional_branches if job.exit_code is not None else [])
            if not branch.expression.strip() or holds(branch.expression, scope)
        ]
        if taken:
            step.report("Branched", f"Running {', '.join(taken)}.")
            self.fanout(step).start([(name, {}) for name in taken])
            if step.node.control.ending:
                self.fanout(step).end()
        elif job.job_class is JobClass.SUCCESSFUL:
            step.conclude(Phase.SUCCEEDED, "ExactlyOneJobIsSuccessful")
        else:
            line = last_line(step.node.results.get("stdout", ""))
            said = f" Its last line: {line}" if line else ""
            step.fail("ExactlyOneJobIsFailed", f"Pod {job.name} failed: {job.message.rstrip('.')}.{said}")

    def poll(self, step: Step) -> Effect | None:
        return self._workload(step).poll()

    def last_look(self, step: Step) -> Effect | None:
        return self.poll(step)

    def end(self, step: Step) -> None:
        if self.fanout(step).has_started:
            self.fanout(step).end()
        elif not self._workload(step).progress.collecting:
            super(Parent, self).end(step)

    def wind_down(self, step: Step) -> None:
        self._workload(step).stop()

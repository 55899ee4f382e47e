from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Self

from pydantic import Field, model_validator

from workflows_app.core.artifacts.courier import Courier
from workflows_app.core.artifacts.fields import WithArtifacts, copying_intents
from workflows_app.core.artifacts.helpers import with_helpers
from workflows_app.core.base.records import Stored
from workflows_app.core.checkers.registry import Conditions
from workflows_app.core.expressions import (
    ExpressionError,
    escape,
    expressions_in,
    has_placeholders,
    references,
    render,
)
from workflows_app.core.jobs.job_set import JobSet
from workflows_app.core.jobs.naming import as_job, index_of, job_name
from workflows_app.core.jobs.verdicts import JobTolerance, judge
from workflows_app.core.jobs.workload import BATCH
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.kube.text_fields import with_text_where_expected
from workflows_app.core.model.effects import ApplyObjects, Effect
from workflows_app.core.model.signals import Outcome, Sighting
from workflows_app.core.model.state import StepError
from workflows_app.core.schema.fields import Duration, Manifest
from workflows_app.core.schema.intents import OWNING, Intent
from workflows_app.core.steps.step import Step
from workflows_app.core.templates.many_jobs import ManyJobs

INTERVAL = "interval"
# Few enough to leave the run's other steps their share of its effects, and to be called off quickly.
_MOST_BEING_CREATED = 4 * BATCH


class GroupBody(Conditions):
    count: int = Field(ge=0)
    job: Manifest
    """The manifest of each job, which pullcord names. `index` counts them from 0."""
    parallelism: int | None = Field(None, ge=1)
    """At most this many jobs at once."""
    interval: Duration | None = None
    """The time between one job's creation and the next."""
    tolerate: JobTolerance = Field(default_factory=JobTolerance)


class Launched(Stored, stored_as="Launched"):
    count: int = 0


def _render_all_but_index(value: Any, scope: Mapping[str, Any]) -> Any:
    """The result is rendered again for each job."""
    if isinstance(value, dict):
        return {key: _render_all_but_index(item, scope) for key, item in value.items()}
    if isinstance(value, list):
        return [_render_all_but_index(item, scope) for item in value]
    if isinstance(value, str) and any("index" in references(text).names for text in expressions_in(value)):
        return value
    return escape(render(value, scope))


class Group(ManyJobs, WithArtifacts):
    """Runs many copies of one job."""

    group: GroupBody

    @model_validator(mode="after")
    def _can_have_its_artifacts(self) -> Self:
        if self.artifacts or self.mount_artifacts:
            body, kind = self.group, f"{self.group.job['apiVersion']} {self.group.job['kind']}"
            if kind not in ("v1 Pod", "batch/v1 Job"):
                raise ValueError(f"artifacts need a group of Pods or Jobs, not of {kind}")
            if self.artifacts and kind != "v1 Pod" and (body.success_when or body.failure_when):
                raise ValueError("a Job with artifacts cannot have successWhen or failureWhen; use a Pod")
            self._equipped(body.job)
        return self

    def _equipped(self, job: Json) -> Json:
        return with_helpers(job, self.artifacts, self.mount_artifacts)

    @classmethod
    def render_source(cls, source: Json, scope: Mapping[str, Any]) -> Json:
        body = source["group"]
        if not isinstance(body, dict):
            rendered = super().render_source(source, scope)
            if dig(rendered, "group", "job"):
                rendered["group"]["job"] = escape(rendered["group"]["job"])
            return rendered
        rendered = super().render_source({**source, "group": {**body, "job": None}}, scope)
        rendered["group"]["job"] = _render_all_but_index(body["job"], scope)
        return rendered

    def foreseen_effects(self, namespace: str) -> Iterator[Effect]:
        job = self.group.job
        if not has_placeholders([job["apiVersion"], job["kind"], dig(job, "metadata", "namespace")]):
            with suppress(ExpressionError, StepError, ValueError):
                job = as_job(
                    with_text_where_expected(render(job, {"index": 0})), job_name(self.name, "new", 0)
                )
                job = self._equipped(job)
            yield ApplyObjects(manifests=[job], namespace=namespace, as_jobs=True)

    @classmethod
    def intents_as_written(cls, source: Json, namespace: str) -> Iterator[Intent]:
        kind = [dig(source, "group", "job", field) for field in ("apiVersion", "kind")]
        if all(isinstance(part, str) for part in kind) and not has_placeholders(kind):
            yield Intent("create", kind[0], kind[1], namespace, requests=OWNING, detail="one for each job")
        else:
            yield Intent("create", "", "jobs", namespace, detail="of a kind that is filled in when it starts")
        yield from copying_intents(source, namespace)

    def manifests(self, namespace: str, label: str) -> list[Json]:
        return [self._equipped(self.group.job)]

    def job_set(self, step: Step) -> JobSet:
        return JobSet(step, self.metrics, self.group, Courier.of(step, self, has_many_jobs=True))

    def _ref(self, step: Step, index: int) -> ObjectRef:
        job = self.group.job
        parts = [job["apiVersion"], job["kind"], dig(job, "metadata", "namespace") or step.namespace]
        version, kind, namespace = map(str, render(parts, {**step.scope, "index": index}))
        return ObjectRef(version, kind, namespace, job_name(self.name, step.label, index))

    def _launch(self, step: Step, index: int) -> None:
        ref = self._ref(step, index)
        manifest = with_text_where_expected(render(self.group.job, {**step.scope, "index": index}))
        try:
            manifest = self._equipped(manifest)
        except ValueError as error:
            raise StepError("InvalidTemplate", str(error)) from error
        self.job_set(step).launch(ref, as_job(manifest, ref.name))

    def start(self, step: Step) -> None:
        count = self.group.count
        if courier := self.job_set(step).courier:
            courier.find_sources()
        self.job_set(step).enlist(count, (self._ref(step, index) for index in range(count)))
        self._follow(step)

    def on_outcome(self, step: Step, outcome: Outcome) -> None:
        passed_over = []
        if outcome.is_of(ApplyObjects):
            passed_over = self.job_set(step).on_created(outcome)
        else:
            self.job_set(step).on_outcome(outcome)
        self._follow(step)
        for job in [] if step.concluded else passed_over:
            self._launch(step, index_of(job.name))

    def on_sighting(self, step: Step, sighting: Sighting) -> None:
        if self.job_set(step).on_sighting(sighting):
            self._follow(step)

    def on_timer(self, step: Step, name: str) -> None:
        self.job_set(step).on_timer(name)
        self._follow(step)

    def _follow(self, step: Step) -> None:
        body = self.group
        if not step.concluded:
            self.job_set(step).publish(judge(step.node.jobs, body.count, body.tolerate.failed_jobs))
        if not step.concluded:
            self.establish_at(step, 1 if body.interval else min(body.count, body.parallelism or body.count))
            self._launch_what_is_due(step)

    def _launch_what_is_due(self, step: Step) -> None:
        body, launched, jobs = self.group, step.memory(Launched), step.node.jobs
        allowed = min(
            body.count,
            jobs["successful"] + jobs["failed"] + (body.parallelism or body.count),
            launched.count + _MOST_BEING_CREATED - self.job_set(step).being_created,
        )
        while launched.count < allowed and INTERVAL not in step.node.control.timers:
            self._launch(step, launched.count)
            launched.count += 1
            if body.interval and launched.count < body.count:
                step.set_timer(INTERVAL, step.now + body.interval)

    def wind_down(self, step: Step) -> None:
        self.job_set(step).stop()

"""A workload of many jobs: it creates them and reads their output in batches, and polls sparingly."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict

from pydantic import Field

from workflows_app.core.artifacts.courier import Courier
from workflows_app.core.base.records import Stored
from workflows_app.core.checkers.classifier import JobClass
from workflows_app.core.checkers.registry import Conditions
from workflows_app.core.expressions import ExpressionError
from workflows_app.core.jobs.measures import Samples, is_per_job, measure
from workflows_app.core.jobs.workload import BATCH, Workload
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json, ObjectRef
from workflows_app.core.model.effects import ApplyObjects, Collect, Interest, Look
from workflows_app.core.model.signals import Outcome, Sighting
from workflows_app.core.model.state import JobState, StepError, Verdict
from workflows_app.core.schema.targets import requiring
from workflows_app.core.steps.step import Step
from workflows_app.core.steps.template import Metric

# A poll reads every open job, so while the watch is plainly alive only one in this many is made.
_POLLS_WHILE_WATCHED = 6


class ReadOutputs(Collect, stored_as="ReadOutputs"):
    """Gives `outputs`: for each object its `ref` and its `stdout`."""


class Notes(Stored, stored_as="Notes"):
    batches: dict[str, list[ObjectRef]] = Field(default_factory=dict)  # being created, by the effect's tag
    heard: bool = False  # from the watch, since the last poll was due
    skipped_polls: int = 0
    held_up: tuple[str, str] | None = None  # a job that cannot start, and why


class JobSet(Workload):
    def __init__(
        self,
        step: Step,
        metrics: Mapping[str, Metric],
        conditions: Conditions | None = None,
        courier: Courier | None = None,
    ) -> None:
        super().__init__(step, conditions, courier=courier)
        self._metrics, self._notes, self._samples = metrics, step.memory(Notes), step.memory(Samples)

    def enlist(self, total: int, refs: Iterable[ObjectRef]) -> None:
        """Jobs are pending from now on, however much later they are created."""
        step, limits = self._step, self._step.plan.tuning.limits
        if total > limits.nodes:
            raise StepError("TooManyJobs", f"{total:,} jobs are more than {limits.describe('nodes')}.")
        self._samples.values = {name: [] for name, metric in self._metrics.items() if is_per_job(metric)}
        subjects = {(job.api_version, job.kind, job.namespace) for job in map(step.add_job, refs)}
        own = requiring({marks.STEP: step.label})
        for version, kind, namespace in sorted(subjects):
            step.watch(Interest(api_version=version, kind=kind, namespace=namespace, requirements=own))

    def launch(self, ref: ObjectRef, manifest: Json) -> None:
        request = self._step.latest_request(ApplyObjects)
        if request and isinstance(request.effect, ApplyObjects) and len(request.effect.manifests) < BATCH:
            request.effect.manifests.append(manifest)
            self._notes.batches[request.tag].append(ref)
        else:
            self._notes.batches[ref.name] = [ref]
            self.progress.creating += 1
            effect = ApplyObjects(manifests=[manifest], namespace=self._step.namespace, as_jobs=True)
            self._step.request(effect, tag=ref.name)

    @property
    def being_created(self) -> int:
        return sum(map(len, self._notes.batches.values()))

    def on_created(self, outcome: Outcome) -> list[JobState]:
        """Gives the jobs that the batch did not get to, since it ends at the first refusal."""
        batch = self._notes.batches.pop(outcome.tag)
        if outcome.failure and "refused" not in outcome.result:
            result = {**outcome.result, "refused": [asdict(ref) for ref in batch]}
            outcome = outcome.model_copy(update={"result": result})
        super().on_outcome(outcome)
        jobs = map(self._step.job, batch)
        return [job for job in jobs if job and not job.uid and job.job_class is JobClass.PENDING]

    def on_outcome(self, outcome: Outcome) -> None:
        if outcome.is_of(ReadOutputs):
            self.progress.collecting -= 1
            self._take_samples(outcome)
        elif outcome.is_of(Look):
            self._notes.heard = False
        else:
            super().on_outcome(outcome)

    def on_sighting(self, sighting: Sighting) -> JobState | None:
        notes, job = self._notes, super().on_sighting(sighting)
        notes.heard = True
        if job and job.reason and job.job_class is JobClass.PENDING:
            notes.held_up = (job.name, job.message)
        elif job and notes.held_up and notes.held_up[0] == job.name:
            notes.held_up = None
        return job

    def poll(self) -> Look | None:
        notes = self._notes
        notes.skipped_polls = (notes.skipped_polls + 1) % _POLLS_WHILE_WATCHED if notes.heard else 0
        notes.heard = False
        return None if notes.skipped_polls else super().poll()

    def collect(self, job: JobState) -> None:
        step = self._step
        ran_as_planned = job.job_class is JobClass.SUCCESSFUL or (
            job.job_class is JobClass.STOPPED and step.concluded and step.node.control.ending
        )
        if self._notes.held_up and self._notes.held_up[0] == job.name:
            self._notes.held_up = None
        measured = ran_as_planned and bool(self._samples.values)
        self.collect_in_batch(job, ReadOutputs if measured else Collect, replies=measured)

    def _take_samples(self, outcome: Outcome) -> None:
        samples = self._samples
        if failure := outcome.failure:
            for name in samples.values:
                samples.problems.setdefault(name, ("MetricMissing", f"metric {name}: {failure.message}"))
        for output in outcome.result.get("outputs", []):
            job = self._step.job(ObjectRef(**output["ref"]))
            assert job
            scope = {**self._step.scope, "stdout": output["stdout"], "exitCode": job.exit_code}
            scope |= self.courier.results_in(output) if self.courier else {}
            for name, values in samples.values.items():
                try:
                    values.append(measure(name, self._metrics[name], scope))
                except (StepError, ExpressionError) as error:
                    # One that was stopped may not have got as far as printing it.
                    if job.job_class is JobClass.SUCCESSFUL:
                        reason = error.reason if isinstance(error, StepError) else "ExpressionError"
                        samples.problems.setdefault(name, (reason, f"{job.ref}: {error}"))

    def publish(self, verdict: Verdict) -> None:
        """Concludes the step, or says how far it has got."""
        if verdict.phase.is_final:
            cause = "".join(f" {failure.rstrip('.')}." for failure in self.progress.failures[:1])
            self._step.conclude(verdict.phase, verdict.reason, verdict.message + cause)
        else:
            held_up = self._notes.held_up
            cause = f" Waiting for {held_up[0]}: {held_up[1]}" if held_up else ""
            self._step.report(verdict.reason, verdict.message + cause)

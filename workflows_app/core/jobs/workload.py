"""Follows the jobs that a node runs as cluster objects: their creation, classes, logs and stop."""

from collections.abc import Callable
from dataclasses import replace

from pydantic import Field

from workflows_app.core.artifacts.courier import Courier
from workflows_app.core.artifacts.effects import MountArtifacts
from workflows_app.core.base.durations import format_duration
from workflows_app.core.base.records import Stored
from workflows_app.core.checkers import pods
from workflows_app.core.checkers.apps import REPLICA_FAILURE
from workflows_app.core.checkers.basics import NO_READY_CONDITION
from workflows_app.core.checkers.classifier import Classification, JobClass, classify, has_stopped, is_pod
from workflows_app.core.checkers.registry import Conditions
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.model.effects import ApplyObjects, Collect, Interest, Keeping, Known, Look, StopJobs
from workflows_app.core.model.signals import CANCELLED, Failure, Outcome, Sighting
from workflows_app.core.model.state import JobState
from workflows_app.core.steps.step import Step

STUCK, GIVE_UP = "stuck", "give-up-stopping"
BATCH = 50
# Beyond the grace period, for pods on a node that no longer answers. Cleanup still confirms them gone.
STOP_MARGIN_SECONDS = 30


class Progress(Stored, stored_as="Progress"):
    creating: int = 0  # effects under way
    collecting: int = 0
    started: bool = False
    longest_grace: float = 0
    failures: list[str] = Field(default_factory=list)  # the first few, for messages


def known(job: JobState) -> Known:
    return Known(ref=job.ref, uid=job.uid)


class Workload:
    def __init__(
        self,
        step: Step,
        conditions: Conditions | None = None,
        awaits_output: Callable[[JobState], bool] = lambda job: False,
        courier: Courier | None = None,
    ) -> None:
        self._step, self._conditions, self._awaits_output = step, conditions or Conditions(), awaits_output
        self.progress, self.courier = step.memory(Progress), courier
        self._artifacts_read = courier.read if courier else []

    def create(
        self,
        manifests: list[Json],
        as_jobs: bool = True,
        hold_results: bool = True,
        keeping: Keeping | None = None,
    ) -> None:
        self.progress.creating += 1
        effect = ApplyObjects(
            manifests=manifests,
            namespace=self._step.namespace,
            as_jobs=as_jobs,
            hold_results=hold_results,
            keeping=keeping or Keeping(),
        )
        self._step.request(effect)

    def adopt(self, job: JobState, live: Json) -> None:
        job.uid, job.namespace = live["metadata"]["uid"], live["metadata"].get("namespace", "")
        grace = dig(live, "spec", "terminationGracePeriodSeconds") or dig(
            live, "spec", "template", "spec", "terminationGracePeriodSeconds"
        )
        self.progress.longest_grace = max(self.progress.longest_grace, grace or 0)
        if (job.api_version, job.kind) == ("batch/v1", "Job"):
            # A Job's own status does not tell why its pod cannot start.
            self._step.watch(Interest(api_version="v1", kind="Pod", namespace=job.namespace, owner=job.uid))

    def on_outcome(self, outcome: Outcome) -> None:
        step = self._step
        if outcome.is_of(ApplyObjects):
            self.progress.creating -= 1
            for live in outcome.result.get("objects", []):
                if (job := step.job(ObjectRef.of(live))) and not job.uid:
                    self.adopt(job, live)
                    self.on_sighting(Sighting(object=live))
            if outcome.failure and outcome.failure.reason != CANCELLED:
                self._refuse(outcome.failure, outcome.result.get("refused"))
            if step.concluded:
                self.stop()
        elif outcome.is_of(Collect):
            self.progress.collecting -= 1
        elif outcome.is_of(StopJobs):
            if outcome.failure:
                self._give_up_stopping()
            else:
                step.poll_now()
        elif outcome.is_of(MountArtifacts) and (failure := outcome.failure) and not step.concluded:
            job = step.workspace.job(step.node.number, outcome.tag)
            if job and job.job_class in (JobClass.PENDING, JobClass.RUNNING) and failure.reason != CANCELLED:
                self._end(job, Classification(JobClass.FAILED, failure.reason, failure.message), True)

    def _refuse(self, failure: Failure, refused: list[Json] | None) -> None:
        """Without a list of what was refused, the effect failed as a whole."""
        step = self._step
        jobs = step.open_jobs() if refused is None else [step.job(ObjectRef(**ref)) for ref in refused]
        for job in jobs:
            if job and not job.uid and not job.job_class.is_final:
                step.move_job(job, JobClass.FAILED, failure.reason, failure.message)
                self._note_failure(failure.message)

    def _note_failure(self, message: str) -> None:
        if len(self.progress.failures) < 3:
            self.progress.failures.append(message)

    def on_sighting(self, sighting: Sighting) -> JobState | None:
        """Gives the job whose state it bears on, if any."""
        live = sighting.object
        job = self._step.job(ObjectRef.of(live))
        if job is None:
            return self._on_pod_of_job(sighting) if is_pod(live) else None
        if not job.uid and dig(live, "metadata", "labels", marks.STEP) == self._step.label:
            self.adopt(job, live)
        if job.job_class.is_final or job.uid != live["metadata"].get("uid"):
            return None
        if job.job_class is JobClass.TERMINATING:
            if sighting.deleted or has_stopped(live):
                job.exit_code = dig(pods.main_state(live), "terminated", "exitCode")
                self._end(job, Classification(JobClass.STOPPED, "Stopped", exit_code=job.exit_code))
            return job
        seen = classify(live, sighting.deleted, self._conditions, self._step.scope)
        self.progress.started |= seen.job_class in (JobClass.RUNNING, JobClass.SUCCESSFUL)
        if seen.job_class.is_final:
            self._end(job, seen)
        elif seen.job_class is JobClass.RUNNING or job.job_class is JobClass.PENDING:
            if job.reason in pods.STUCK_REASONS and not is_pod(live):
                seen = replace(seen, reason=job.reason, message=job.message)
            self._step.move_job(job, seen.job_class, seen.reason, seen.message)
            if self.courier and is_pod(live):
                self.courier.on_pod(job, live)
            self._fail_if_stuck(job)
        return job

    def _on_pod_of_job(self, sighting: Sighting) -> JobState | None:
        pod, owner = sighting.object, marks.controller_of(sighting.object)
        if not owner or sighting.deleted:
            return None
        job = self._step.job(
            ObjectRef(owner["apiVersion"], owner["kind"], ObjectRef.of(pod).namespace, owner["name"])
        )
        if not job or job.uid != owner["uid"] or job.job_class not in (JobClass.PENDING, JobClass.RUNNING):
            return None
        if self.courier:
            self.courier.on_pod(job, pod)
        waiting, cut_short = pods.why_waiting(pod), pods.disruption(pod)
        is_counted = dig(pod, "status", "phase") == "Succeeded" and not pod["metadata"].get(
            "deletionTimestamp"
        )
        if cut_short and is_counted:
            # The Job takes it for a success, and does not run it again.
            message = f"its pod {ObjectRef.of(pod).name} was cut short: {cut_short.message}"
            self._end(job, Classification(JobClass.FAILED, cut_short.reason, message), still_alive=True)
        elif waiting.reason:
            job.reason, job.message = waiting.reason, waiting.message
            self._fail_if_stuck(job)
        elif pods.main_state(pod).keys() & {"running", "terminated"}:
            self.progress.started, job.stuck_since = True, None
            self._step.move_job(job, JobClass.RUNNING, message="its pod is running")
        return job

    def _fail_if_stuck(self, job: JobState) -> None:
        step, tuning = self._step, self._step.plan.tuning
        if job.reason in pods.STUCK_REASONS or job.reason == REPLICA_FAILURE:
            grace, advice = tuning.stuck_grace, ""
        elif job.reason == NO_READY_CONDITION:
            grace, advice = (
                tuning.ready_condition_grace,
                "; say with successWhen what success means for this kind",
            )
        else:
            return
        job.stuck_since = job.stuck_since or step.now
        due = job.stuck_since + grace
        if due <= step.now:
            message = f"after {format_duration(grace)}, {job.message}{advice}"
            self._end(job, Classification(JobClass.FAILED, job.reason, message), still_alive=True)
        else:
            step.set_timer(STUCK, min(due, step.node.control.timers.get(STUCK, due)))

    def _end(self, job: JobState, seen: Classification, still_alive: bool = False) -> None:
        step = self._step
        step.move_job(job, seen.job_class, seen.reason, seen.message)
        job.exit_code = seen.exit_code
        if seen.job_class is JobClass.FAILED:
            self._note_failure(f"{job.ref}: {seen.message}")
        if still_alive:
            step.request(StopJobs(objects=[known(job)]), replies=False)
        if self.courier and seen.job_class is not JobClass.STOPPED:
            self.courier.on_end(job, still_alive)
        self.collect(job)

    def collect(self, job: JobState) -> None:
        """Called once for each created job, when it has ended."""
        if self._awaits_output(job):
            self.progress.collecting += 1
            self._step.request(Collect(objects=[known(job)], artifacts=self._artifacts_read), tag=job.name)
        else:
            self.collect_in_batch(job, Collect, replies=False)

    def collect_in_batch(self, job: JobState, kind: type[Collect], replies: bool) -> None:
        last = self._step.latest_request(kind)
        batch = last.effect if last and last.replies == replies else None
        if isinstance(batch, Collect) and len(batch.objects) < BATCH:
            batch.objects.append(known(job))
        else:
            self.progress.collecting += replies
            artifacts = self._artifacts_read if replies else []
            self._step.request(kind(objects=[known(job)], artifacts=artifacts), replies=replies)

    def on_timer(self, name: str) -> None:
        if name == STUCK:
            for job in self._step.open_jobs():
                self._fail_if_stuck(job)
        elif name == GIVE_UP:
            self._give_up_stopping()

    def _give_up_stopping(self) -> None:
        for job in self._step.open_jobs():
            if job.job_class is JobClass.TERMINATING:
                self._step.move_job(job, JobClass.STOPPED, "Stopped", "its end was not seen")

    def poll(self) -> Look | None:
        created = [known(job) for job in self._step.open_jobs() if job.uid]
        return Look(objects=created, with_pods=self.courier is not None) if created else None

    def stop(self) -> None:
        step, alive = self._step, []
        for job in step.open_jobs():
            if job.uid and job.job_class is not JobClass.TERMINATING:
                step.move_job(job, JobClass.TERMINATING, "Stopping")
                alive.append(known(job))
                if self.courier:
                    self.courier.on_end(job, is_alive=True)
            elif not job.uid and not self.progress.creating:
                step.move_job(job, JobClass.STOPPED, "NeverCreated")
        for start in range(0, len(alive), BATCH * 4):
            step.request(StopJobs(objects=alive[start : start + BATCH * 4]))
        # Also for jobs that were terminating already: a verdict clears the node's timers.
        if terminating := step.node.jobs[JobClass.TERMINATING]:
            allowance = self.progress.longest_grace + STOP_MARGIN_SECONDS + terminating / 10
            step.set_timer(GIVE_UP, step.now + allowance)

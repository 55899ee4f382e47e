"""A QueueJob of workloads. Each is one job, and its pods are followed only to see enough of them come up."""

from collections import Counter
from dataclasses import replace

from pydantic import Field

from workflows_app.core.base.durations import format_duration
from workflows_app.core.base.records import Record, Stored
from workflows_app.core.checkers import pods
from workflows_app.core.checkers.base import Status, true_condition
from workflows_app.core.checkers.basics import NO_READY_CONDITION
from workflows_app.core.checkers.classifier import Classification, JobClass, classify, is_pod
from workflows_app.core.checkers.registry import group_and_kind, is_built_in
from workflows_app.core.jobs.job_set import JobSet
from workflows_app.core.jobs.verdicts import judge
from workflows_app.core.jobs.workload import STUCK
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.model.effects import Effect, Interest, Survey
from workflows_app.core.model.signals import Outcome, Sighting
from workflows_app.core.model.state import JobState, Phase, StepError
from workflows_app.core.queues.body import QueueJobBody
from workflows_app.core.queues.effects import Maker, Wanted
from workflows_app.core.queues.pod_sources import PodSource
from workflows_app.core.queues.room import POD_SET, TICKET
from workflows_app.core.queues.turn import COMING_UP, Queued, Stage
from workflows_app.core.schema.targets import Requirement, Target
from workflows_app.core.steps.object_checks import version_of
from workflows_app.core.steps.step import Step


class Sign(Record):
    """The latest that was seen of a pod."""

    workload: int
    version: int
    is_up: bool
    why_not: str = ""
    reason: str = ""
    stuck_since: float | None = None


class Muster(Stored, stored_as="Muster"):
    signs: dict[str, Sign] = Field(default_factory=dict)  # of this round, by the pod's name
    is_whole: bool = False  # enough have come up in this round


def _is_up(pod: Json) -> bool:
    if pods.check_pod(pod).status is Status.SUCCESS and pods.runs_once(pod):
        return True
    at_work = "running" in pods.main_state(pod) if pods.runs_once(pod) else true_condition(pod, "Ready")
    return bool(at_work) and not pod["metadata"].get("deletionTimestamp")


def _maker(workload: ObjectRef, source: PodSource) -> Maker:
    return "unknown" if source.path is None else "built-in" if is_built_in(workload.group) else "custom"


class WorkloadGang(Queued):
    def __init__(self, step: Step, body: QueueJobBody, job_set: JobSet) -> None:
        super().__init__(step, body, job_set)
        self._muster, self._workloads = step.memory(Muster), body.workloads
        try:
            self._sources = [workload.sources() for workload in body.workloads]
            self._needed = body.pods_needed()
        except ValueError as error:
            raise StepError("InvalidTemplate", str(error)) from error
        self._labels = [f"{step.label}-{index}" for index in range(len(body.workloads))]
        self._refs = [
            replace(ObjectRef.of(each.manifest), namespace=step.namespace) for each in body.workloads
        ]

    def _job(self, index: int) -> JobState:
        job = self._step.job(self._refs[index])
        assert job
        return job

    def _open(self) -> list[int]:
        return [index for index in range(len(self._refs)) if not self._job(index).job_class.is_final]

    def _pod_sets(self, index: int) -> list[tuple[str, PodSource]]:
        first = sum(map(len, self._sources[:index]))
        numbered = enumerate(self._sources[index], first)
        return [(marks.derived_name(self._refs[index].name, str(at)), source) for at, source in numbered]

    def _visible(self, index: int) -> int:
        return sum(source.replicas for source in self._sources[index] if source.path is not None)

    def start(self) -> None:
        step, size = self._step, sum(source.replicas for sources in self._sources for source in sources)
        self._job_set.enlist(size, self._refs)
        own = Requirement(key=marks.WORKLOAD, operator="In", values=self._labels)
        step.watch(Interest(api_version="v1", kind="Pod", namespace=step.namespace, requirements=[own]))
        self._join()

    def _wanted(self) -> list[Wanted]:
        return [
            Wanted(
                name=name,
                replicas=source.replicas,
                pod=self._workloads[index].sample(source, self._step.namespace),
                maker=_maker(self._refs[index], source),
            )
            for index in self._open()
            for name, source in self._pod_sets(index)
            if source.replicas
        ]

    def _on_admitted(self) -> None:
        for index in self._open():
            labels = {TICKET: self._ticket, marks.WORKLOAD: self._labels[index]}
            of_pods = [(source, {POD_SET: name}) for name, source in self._pod_sets(index)]
            # Each by itself, since each may need fitting to its namespace's Pod Security level.
            self._job_set.create([self._workloads[index].labelled(labels, of_pods)])

    def _on_created(self, outcome: Outcome) -> None:
        self._job_set.progress.creating -= 1
        for live in outcome.result.get("objects", []):
            self.on_sighting(Sighting(object=live))
        if outcome.failure:
            self._on_refused(outcome.failure)

    # What is seen

    def on_sighting(self, sighting: Sighting) -> None:
        live = sighting.object
        labels, ref = live["metadata"].get("labels") or {}, ObjectRef.of(live)
        is_current = labels.get(TICKET) == self._ticket and labels.get(marks.WORKLOAD) in self._labels
        if self._turn.stage not in (Stage.ADMITTED, Stage.YIELDING):
            return
        if is_current and is_pod(live) and self._is_running:
            self._on_pod(self._labels.index(labels[marks.WORKLOAD]), sighting)
        if not (job := self._step.job(ref)):
            return
        if is_current and not job.uid:
            job.uid, job.namespace, job.reason, job.message = live["metadata"]["uid"], ref.namespace, "", ""
        if job.uid == live["metadata"]["uid"] and self._is_running and not job.job_class.is_final:
            self._on_workload(next(at for at in self._open() if self._job(at) is job), sighting)

    def _on_workload(self, index: int, sighting: Sighting) -> None:
        workload, job, live = self._workloads[index], self._job(index), sighting.object
        seen = classify(live, sighting.deleted, workload.conditions, self._step.scope)
        if not workload.finishes and (sighting.deleted or live["metadata"].get("deletionTimestamp")):
            seen = Classification(JobClass.FAILED, "Deleted", "it was deleted from outside")
        if seen.job_class is JobClass.FAILED or (seen.job_class is JobClass.SUCCESSFUL and workload.finishes):
            self._end(index, seen)
        elif not self._visible(index):
            self._step.move_job(job, JobClass.RUNNING)
        else:
            job.message = "" if seen.reason == NO_READY_CONDITION else seen.message

    def _on_pod(self, index: int, sighting: Sighting) -> None:
        step, pod, signs = self._step, sighting.object, self._muster.signs
        name, version, job = pod["metadata"]["name"], version_of(pod), self._job(index)
        before = signs.get(name)
        if job.job_class.is_final or (before and 0 < version < before.version):
            return
        check, phase = pods.check_pod(pod), dig(pod, "status", "phase")
        sign = signs[name] = Sign(workload=index, version=version, is_up=_is_up(pod))
        if not sign.is_up:
            sign.why_not, sign.reason = f"pod {name}: {check.message or 'it is ending'}", check.reason
        if sign.reason in pods.STUCK_REASONS:
            sign.stuck_since = (before and before.stuck_since) or step.now
        if phase == "Failed" or (sighting.deleted and phase != "Succeeded"):
            del signs[name]
        is_counted = phase == "Succeeded" and not pod["metadata"].get("deletionTimestamp")
        is_of_a_job = group_and_kind(self._workloads[index].manifest) == ("batch", "Job")
        if is_counted and is_of_a_job and check.status is Status.FAILURE:
            # The Job takes it for a success, and does not run it again.
            why = f"its pod {name} was cut short: {check.message}"
            self._end(index, Classification(JobClass.FAILED, check.reason, why))
        elif sign.is_up:
            step.move_job(job, JobClass.RUNNING)

    def _end(self, index: int, seen: Classification) -> None:
        step, job, has_failed = self._step, self._job(index), seen.job_class is JobClass.FAILED
        if has_failed and seen.reason != "Deleted" and self._goes_again_after(str(job.ref), seen.message):
            return
        step.move_job(job, seen.job_class, seen.reason, seen.message)
        job.exit_code = seen.exit_code
        if job.uid:
            self._job_set.collect(job)
        if has_failed:
            self._job_set.progress.failures.append(f"{job.ref}: {seen.message}")
        if has_failed and not self._workloads[index].finishes:
            step.fail("AtLeastOneJobHasFailed", f"{job.ref}: {seen.message.rstrip('.')}.")

    def _count_pods(self, tag: str) -> None:
        step, own = self._step, {TICKET: self._ticket}
        target = Target(api_version="v1", kind="Pod", namespace=step.namespace, selector=own)
        step.request(Survey(target=target), tag=f"{tag}/{self._ticket}")

    def poll(self) -> Effect | None:
        if not self._is_running:
            return None
        if not self._muster.is_whole:
            self._count_pods("so-far")
        return super().poll()

    def on_outcome(self, outcome: Outcome) -> None:
        if not outcome.is_of(Survey):
            super().on_outcome(outcome)
        elif self._is_running and outcome.tag.partition("/")[2] == self._ticket:
            self._on_counted(outcome)

    def _on_counted(self, outcome: Outcome) -> None:
        muster, is_last = self._muster, outcome.tag.startswith(COMING_UP)
        if outcome.failure:
            self._fail(outcome.failure)
            return
        listed = {pod["metadata"]["name"] for pod in outcome.result["objects"]}
        muster.signs = {
            name: sign
            for name, sign in muster.signs.items()
            if name in listed or sign.version > outcome.result["version"]
        }
        for pod in outcome.result["objects"]:
            self.on_sighting(Sighting(object=pod))
        if is_last and self._is_running and not muster.is_whole and (up := self._up()) < self._needed:
            self._on_too_few(up, self._needed, self._hold_up())

    def on_timer(self, name: str) -> None:
        if name == COMING_UP:
            # A silent watch must not send back a job that has come up.
            self._count_pods(COMING_UP)
        elif name != STUCK:
            super().on_timer(name)

    # What follows from it

    def _up_by_workload(self) -> list[int]:
        """One that has ended has had its pods, whether or not they were seen."""
        seen, going = (
            Counter(sign.workload for sign in self._muster.signs.values() if sign.is_up),
            self._open(),
        )
        return [
            min(seen[index], self._visible(index)) if index in going else self._visible(index)
            for index in range(len(self._refs))
        ]

    def _up(self) -> int:
        return sum(self._up_by_workload())

    def _hold_up(self) -> str:
        """The most telling reason why a pod is not up."""
        short = [index for index, up in enumerate(self._up_by_workload()) if up < self._visible(index)]
        signs = [sign for sign in self._muster.signs.values() if sign.workload in short and not sign.is_up]
        if signs:
            return max(signs, key=lambda sign: bool(sign.reason)).why_not
        jobs = (self._job(index) for index in short)
        return next(
            (f"{job.ref}: {job.message or 'its controller has yet to make a pod'}" for job in jobs), ""
        )

    def _fail_what_is_stuck(self) -> None:
        """A service that has come up is left alone: what troubles it then may be the experiment itself."""
        step, grace = self._step, self._step.plan.tuning.stuck_grace
        for sign in list(self._muster.signs.values()):
            if (
                sign.stuck_since is None
                or not self._is_running
                or self._job(sign.workload).job_class.is_final
            ):
                continue
            if self._muster.is_whole and not self._workloads[sign.workload].finishes:
                continue
            if (due := sign.stuck_since + grace) <= step.now:
                why = f"after {format_duration(grace)}, {sign.why_not}"
                self._end(sign.workload, Classification(JobClass.FAILED, sign.reason, why))
            else:
                step.set_timer(STUCK, min(due, step.node.control.timers.get(STUCK, due)))

    def _judge(self) -> None:
        step, muster, up = self._step, self._muster, self._up()
        finishing = sum(workload.finishes for workload in self._workloads)
        ended = {name: step.node.jobs[name] for name in (JobClass.SUCCESSFUL.value, JobClass.FAILED.value)}
        verdict = judge(ended, finishing, self._body.tolerate.failed_jobs)
        muster.is_whole |= up >= self._needed and not self._job_set.progress.creating
        if verdict.phase is Phase.FAILED or (verdict.phase is Phase.SUCCEEDED and muster.is_whole):
            self._job_set.publish(verdict)
        elif muster.is_whole:
            self._job_set.progress.started = True
            step.clear_timer(COMING_UP)
            step.establish()
            lasts = "" if finishing else " It holds its quota until it is ended or aborted."
            step.report("AtLeastOneJobIsRunning", f"Its workloads are running, with {up} pods up.{lasts}")
        else:
            cause = f" Waiting for {why.rstrip('.')}." if (why := self._hold_up()) else ""
            step.report(
                "AtLeastOneJobIsNotScheduled", f"{up} of the {self._needed} pods it needs are up.{cause}"
            )

    def stop(self) -> None:
        """They are deleted when the quota is returned."""
        for job in self._step.open_jobs():
            if job.uid:
                self._step.move_job(job, JobClass.TERMINATING, "Stopping")

    def _on_released(self) -> None:
        self._muster.signs, self._muster.is_whole = {}, False
        for job in self._step.open_jobs():
            job.uid = ""
            self._step.move_job(
                job, JobClass.PENDING, "Requeued", "it was taken back, and waits for its turn"
            )

    def advance(self) -> None:
        step = self._step
        if self._is_running:
            self._fail_what_is_stuck()
        if self._is_running:
            self._judge()
        self._return_quota_if_due([], has_workloads=True)
        if step.concluded and self._turn.stage is Stage.OUTSIDE:
            for job in step.open_jobs():
                was_created = job.uid or job.reason == "Requeued"
                step.move_job(job, JobClass.STOPPED, "Stopped" if was_created else "NeverCreated")

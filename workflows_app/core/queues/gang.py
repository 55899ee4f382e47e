"""A QueueJob of pod sets, whose pods pullcord makes and replaces itself."""

from collections import Counter

from workflows_app.core.base.durations import format_duration
from workflows_app.core.checkers.classifier import Classification, JobClass, classify
from workflows_app.core.checkers.registry import Conditions
from workflows_app.core.jobs.naming import as_job, index_of, job_name, successor_of
from workflows_app.core.jobs.verdicts import judge
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.model.signals import Outcome, Sighting
from workflows_app.core.model.state import JobState
from workflows_app.core.queues.effects import RemovePods, Wanted
from workflows_app.core.queues.namespace_quota import is_quota_refusal
from workflows_app.core.queues.room import POD_SET, TICKET
from workflows_app.core.queues.turn import COMING_UP, Queued, Stage

SCHEDULING = "scheduling-grace"


class Gang(Queued):
    def _ref(self, name: str) -> ObjectRef:
        return ObjectRef("v1", "Pod", self._step.namespace, name)

    def _pod(self, name: str) -> Json:
        pod_set = self._body.pod_set_at(index_of(name))
        manifest = {**pod_set.template, "apiVersion": "v1", "kind": "Pod"}
        pod = as_job(manifest, name, {TICKET: self._ticket, POD_SET: pod_set.name})
        pod["metadata"]["namespace"] = self._step.namespace
        return pod

    def start(self) -> None:
        body, label = self._body, self._step.label
        names = (job_name(body.pod_set_at(index).name, label, index) for index in range(body.size))
        self._job_set.enlist(body.size, map(self._ref, names))
        self._join()

    def _judge(self) -> None:
        self._job_set.publish(judge(self._step.node.jobs, self._body.size, self._body.tolerate.failed_jobs))

    def _join(self) -> None:
        self._judge()
        if not self._step.concluded:
            super()._join()

    def _wanted(self) -> list[Wanted]:
        pods = [(self._body.pod_set_at(index_of(job.name)).name, job.name) for job in self._step.open_jobs()]
        replicas = Counter(pod_set for pod_set, _ in pods)
        return [
            Wanted(name=pod_set, replicas=replicas[pod_set], pod=self._pod(name))
            for pod_set, name in dict(pods).items()
        ]

    def on_outcome(self, outcome: Outcome) -> None:
        if outcome.is_of(RemovePods):
            self._launch_replacement(outcome.tag)
        else:
            super().on_outcome(outcome)

    def _on_admitted(self) -> None:
        self._launch(self._step.open_jobs())

    def _launch(self, jobs: list[JobState]) -> None:
        for job in jobs:
            self._turn.unscheduled.add(job.name)
            self._job_set.launch(job.ref, self._pod(job.name))
        if not self._body.counts_pods:
            self._step.set_timer(SCHEDULING, self._step.now + self._turn.grace)

    def _on_created(self, outcome: Outcome) -> None:
        failure = outcome.failure
        no_quota = failure is not None and is_quota_refusal(failure.message)
        self._job_set.on_created(outcome.model_copy(update={"failure": None}) if no_quota else outcome)
        for pod in outcome.result.get("objects", []):
            self._note_if_scheduled(pod)
        if failure:
            self._on_refused(failure)
        if self._turn.stage is Stage.YIELDING:
            self.stop()

    def _note_if_scheduled(self, pod: Json) -> None:
        if dig(pod, "spec", "nodeName"):
            self._turn.unscheduled.discard(pod["metadata"]["name"])

    def on_sighting(self, sighting: Sighting) -> None:
        step, pod = self._step, sighting.object
        job = step.job(ObjectRef.of(pod))
        if job is None:
            return
        self._note_if_scheduled(pod)
        if job.job_class is JobClass.STOPPED and not job.uid:
            # Surplus: a stalled worker created it after it had been given up.
            job.uid = pod["metadata"]["uid"]
            step.request(RemovePods(names=[job.name]), replies=False)
        elif not (job.uid == pod["metadata"]["uid"] and self._intercepts(job, sighting)):
            self._job_set.on_sighting(sighting)

    def _intercepts(self, job: JobState, sighting: Sighting) -> bool:
        """The cases in which a queued job's pod is classified unlike any other."""
        pod = sighting.object
        if job.job_class.is_final or self._step.concluded:
            return False
        going = sighting.deleted or dig(pod, "metadata", "deletionTimestamp")
        seen = classify(pod, sighting.deleted, Conditions(), {})
        if job.job_class is JobClass.TERMINATING:
            untouched = not going and dig(pod, "spec", "activeDeadlineSeconds") != 1
            if untouched and seen.job_class is JobClass.SUCCESSFUL:
                # It finished before the stop reached it, and must not run again.
                self._step.move_job(job, JobClass.RUNNING)
            return False
        vanished = bool(going) and seen.reason in ("Deleted", "Evicted")
        if vanished:
            self._replace(job, seen)
        return vanished or (
            seen.job_class is JobClass.FAILED and self._goes_again_after(str(job.ref), seen.message)
        )

    def _replace(self, job: JobState, seen: Classification) -> None:
        successor = self._step.add_job(self._ref(successor_of(job.name)))
        self._step.move_job(
            job, JobClass.STOPPED, "Replaced", f"{seen.message}; {successor.name} replaces it"
        )
        self._turn.unscheduled.discard(job.name)
        # The reservation covers only one of the two at a time.
        self._step.request(RemovePods(names=[job.name]), tag=successor.name)

    def _launch_replacement(self, name: str) -> None:
        job = self._step.job(self._ref(name))
        if self._is_running and job and job.job_class is JobClass.PENDING:
            self._launch([job])

    @property
    def _begun(self) -> int:
        return sum(self._step.node.jobs[name] for name in ("running", "successful", "failed"))

    def on_timer(self, name: str) -> None:
        if name == SCHEDULING:
            late = [job for job in self._step.open_jobs() if job.name in self._turn.unscheduled]
            if late:
                waited, why = format_duration(self._turn.grace), late[0].message.rstrip(".") or "not created"
                message = f"{len(late)} of its pods found no node within {waited} ({late[0].name}: {why})"
                self._set_back("NotAllScheduled", message)
        elif name == COMING_UP:
            late = [job for job in self._step.open_jobs() if job.job_class is JobClass.PENDING]
            causes = (f"{job.name}: {job.message}" for job in late if job.message)
            self._on_too_few(self._begun, self._body.pods_needed(), next(causes, ""))
        else:
            super().on_timer(name)

    def stop(self) -> None:
        self._step.clear_timer(SCHEDULING)
        self._job_set.stop()

    def _to_run_again(self) -> list[str]:
        jobs = (self._step.job(self._ref(name)) for name in self._turn.interrupted)
        return [job.name for job in jobs if job and job.job_class is JobClass.STOPPED]

    def _on_released(self) -> None:
        for name in self._to_run_again():
            self._step.add_job(self._ref(successor_of(name)))

    def advance(self) -> None:
        step = self._step
        if self._is_running:
            self._judge()
        if self._begun >= self._body.pods_needed():
            step.clear_timer(COMING_UP)
            if self._job_set.progress.started:
                step.establish()
        if not any(step.node.jobs[job_class] for job_class in JobClass if not job_class.is_final):
            self._return_quota_if_due(self._to_run_again())

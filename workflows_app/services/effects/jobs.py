"""Stopping jobs, and keeping what they printed."""

from contextlib import suppress
from dataclasses import asdict
from functools import partial

from workflows_app.cluster.concurrency import attempt_each, request_each
from workflows_app.cluster.errors import ClusterError, Conflict, Forbidden, Invalid, NotFound
from workflows_app.cluster.lookup import read_any_version
from workflows_app.cluster.write import patch
from workflows_app.config.engine import ENGINE
from workflows_app.core.artifacts import helpers
from workflows_app.core.checkers import pods
from workflows_app.core.checkers.classifier import is_pod
from workflows_app.core.jobs.job_set import ReadOutputs
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.kube.pod_specs import pod_template_in
from workflows_app.core.model.effects import Collect, Known, StopJobs
from workflows_app.models import ManagedResource
from workflows_app.services.artifacts import reading
from workflows_app.services.handlers.context import Context
from workflows_app.services.handlers.endings import Again
from workflows_app.services.handlers.registry import performs
from workflows_app.services.keeper import evidence, removal
from workflows_app.services.store import resources


def still_there(context: Context, objects: list[Known]) -> list[tuple[ManagedResource, Json]]:
    uids = {wanted.ref.identity: wanted.uid for wanted in objects}
    entries = resources.of_run(context.run.id, list(uids))
    # One by one: a list for each batch of a large group would read the whole group each time.
    found = request_each(partial(read_any_version, context.cluster), [entry.ref for entry in entries])
    return [
        (entry, live)
        for entry, live in zip(entries, found, strict=True)
        if live and live["metadata"]["uid"] == uids[entry.identity]
    ]


def end_containers(context: Context, pod: Json) -> bool:
    """A deadline that has passed makes the kubelet send SIGTERM; unlike a deletion it leaves the logs."""
    if not dig(pod, "status", "startTime"):
        return False
    if not pods.has_ended(pod):
        body = {"metadata": {"uid": pod["metadata"]["uid"]}, "spec": {"activeDeadlineSeconds": 1}}
        try:
            patch(context.cluster, ObjectRef.of(pod), body, style="merge")
        except Forbidden:
            return False
        except (NotFound, Conflict):
            pass
    return True


def end_main_container(context: Context, pod: Json) -> bool:
    """When its image changes, the kubelet stops it as for a deadline, and leaves the pod's others running."""
    inert = {"name": pods.main_container(pod), "image": ENGINE.INERT_IMAGE}
    if not any(inert.items() <= each.items() for each in pod["spec"]["containers"]):
        body = {"metadata": {"uid": pod["metadata"]["uid"]}, "spec": {"containers": [inert]}}
        try:
            patch(context.cluster, ObjectRef.of(pod), body, style="strategic")
        except (Forbidden, Invalid, NotFound, Conflict):
            return False
    return True


def _keeps_artifacts(live: Json) -> bool:
    containers = dig(pod_template_in(live), "spec", "containers") or []
    return any(dig(each, "name") == helpers.OUTBOUND for each in containers)


def _spare_its_files(context: Context, live: Json) -> bool:
    """Whether the rest of the stop is left to the effect that keeps them."""
    found = evidence.pods_of(context.cluster, live) if _keeps_artifacts(live) else []
    holders = [pod for pod in found if helpers.holds_files(pod)]
    for pod in holders:
        if helpers.is_running(pod, pods.main_container(pod)):
            end_main_container(context, pod)
    return bool(holders)


@performs(StopJobs)
def stop_jobs(context: Context, effect: StopJobs) -> None:
    jobs = still_there(context, effect.objects)
    spared = request_each(lambda job: _spare_its_files(context, job[1]), jobs)
    stop(context, [job for job, is_spared in zip(jobs, spared, strict=True) if not is_spared])


def stop(context: Context, jobs: list[tuple[ManagedResource, Json]]) -> None:
    ended = request_each(lambda job: is_pod(job[1]) and end_containers(context, job[1]), jobs)
    others = [job for job, done in zip(jobs, ended, strict=True) if not done]
    evidence.save(context, others, with_events=True)
    request_each(lambda job: removal.remove(context.cluster, job[1]), others)


def _has_live_sidecars(pod: Json) -> bool:
    return any("terminated" not in status.get("state", {}) for status in pods.container_statuses(pod))


def _let_go(context: Context, jobs: list[tuple[ManagedResource, Json]]) -> None:
    def let_go(live: Json) -> None:
        if is_pod(live) and _has_live_sidecars(live) and not _keeps_artifacts(live):
            end_containers(context, live)
        # Cleanup lifts it in any case.
        with suppress(ClusterError):
            removal.lift_result_finalizer(context.cluster, live)

    attempt_each(let_go, [live for _, live in jobs])


def _await_artifacts(context: Context, effect: Collect) -> None:
    for job in effect.objects if effect.artifacts else ():
        if not reading.are_recorded(context.run, context.row.node, job.ref.name, effect.artifacts):
            raise Again(0.1)


def _texts_of(context: Context, effect: Collect, pod: str) -> Json:
    return reading.texts_of(context.run, context.row.node, pod, effect.artifacts) if effect.artifacts else {}


@performs(Collect)
def collect(context: Context, effect: Collect) -> Json:
    _await_artifacts(context, effect)
    jobs = still_there(context, effect.objects)
    outputs = evidence.save(context, jobs, with_events=context.row.replies, needed=context.row.replies)
    _let_go(context, jobs)
    stdout = {"stdout": next(iter(outputs.values()))} if outputs else {}
    return stdout | _texts_of(context, effect, effect.objects[0].ref.name)


def _speaking_pod(context: Context, live: Json) -> str:
    """Of a job's pods, the newest one that succeeded; failing that, the newest."""
    candidates = [
        (
            dig(pod, "status", "phase") == "Succeeded",
            pod["metadata"]["creationTimestamp"],
            ObjectRef.of(pod).name,
        )
        for pod in evidence.pods_of(context.cluster, live)
    ]
    return max(candidates)[2] if candidates else ""


@performs(ReadOutputs)
def read_outputs(context: Context, effect: ReadOutputs) -> Json:
    _await_artifacts(context, effect)
    jobs = still_there(context, effect.objects)
    by_pod = evidence.save(context, jobs, with_events=False, needed=True)
    speakers = request_each(partial(_speaking_pod, context), [live for _, live in jobs])
    _let_go(context, jobs)
    by_job = {entry.identity: pod for (entry, _), pod in zip(jobs, speakers, strict=True)}
    spoken = [(wanted.ref, by_job.get(wanted.ref.identity, "")) for wanted in effect.objects]
    return {
        "outputs": [
            {"ref": asdict(ref), "stdout": by_pod.get(pod, ""), **_texts_of(context, effect, pod)}
            for ref, pod in spoken
        ]
    }

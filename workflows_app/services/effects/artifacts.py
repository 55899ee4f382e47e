"""Keeping the artifacts of a job, and mounting those of earlier steps."""

import posixpath
import time
from contextlib import suppress
from itertools import groupby

from workflows_app.cluster.errors import ClusterError, CommandInterrupted, Unavailable
from workflows_app.cluster.read import get
from workflows_app.config.artifacts import ARTIFACTS
from workflows_app.core.artifacts import helpers
from workflows_app.core.artifacts.effects import KeepArtifacts, MountArtifacts, Source
from workflows_app.core.checkers.pods import main_container
from workflows_app.core.jobs.workload import STOP_MARGIN_SECONDS
from workflows_app.core.kube.objects import Json, ObjectRef
from workflows_app.models import ArtifactFile
from workflows_app.services.artifacts import copying, reading
from workflows_app.services.artifacts.archive import Archive
from workflows_app.services.artifacts.keeping import Keeping, TimeIsUp
from workflows_app.services.effects import jobs
from workflows_app.services.handlers.context import Context
from workflows_app.services.handlers.endings import Again, EffectFailed, called_off
from workflows_app.services.handlers.registry import performs
from workflows_app.services.keeper import evidence
from workflows_app.services.store.refusals import StoreFailed


def _is_still_writing(context: Context, effect: KeepArtifacts, pod: Json) -> bool:
    """A container that is told to stop may write its result as it goes."""
    if helpers.end_of(pod, main_container(pod)):
        return False
    grace = pod["spec"].get("terminationGracePeriodSeconds", 0) + STOP_MARGIN_SECONDS
    if context.run.abort:  # a long grace period must leave time for the copy
        grace = min(grace, ARTIFACTS.ABORT_TIMEOUT / 2)
    return time.time() < effect.asked_at + grace and jobs.end_main_container(context, pod)


def _keep(context: Context, effect: KeepArtifacts, keeping: Keeping, pods: list[Json]) -> None:
    """Fills `pods` with those that it is about."""
    found = jobs.still_there(context, [effect.job])
    everyone = [pod for _, live in found for pod in evidence.pods_of(context.cluster, live)]
    if not everyone:
        keeping.give_up_on_all([], "its pod was deleted before the copy")
    pods += [
        pod
        for pod in everyone
        if helpers.has_started(pod) and (effect.stops or helpers.end_of(pod, main_container(pod)))
    ]
    for pod in pods:
        if helpers.holds_files(pod) and _is_still_writing(context, effect, pod):
            keeping.check()
            raise Again(0.2)
        keeping.keep_all_of(pod)
        if not effect.stops and helpers.is_running(pod, helpers.OUTBOUND):
            copying.release(context.cluster, ObjectRef.of(pod), helpers.OUTBOUND, keeping.check)
    if effect.stops:
        jobs.stop(context, found)


@performs(KeepArtifacts)
def keep_artifacts(context: Context, effect: KeepArtifacts) -> None:
    keeping, pods = Keeping(context, effect), list[Json]()
    try:
        try:
            _keep(context, effect, keeping, pods)
        except (Unavailable, CommandInterrupted) as error:
            try:
                keeping.check()
            except TimeIsUp as late:
                raise TimeIsUp(f"{late}; {error}") from error
            raise Again(1) from error
    except (TimeIsUp, ClusterError) as error:
        keeping.give_up_on_all(pods, str(error).rstrip("."))
        # The run's cleanup deletes them in any case.
        with suppress(ClusterError):
            for pod in pods:
                jobs.end_containers(context, pod)
            jobs.stop(context, jobs.still_there(context, [effect.job] if effect.stops else []))
    if complaint := keeping.complaint(pods):
        raise EffectFailed("ArtifactNotKept", complaint)


def _archive_of(context: Context, sources: list[Source]) -> Archive:
    folders, first = {source.node: source.folder for source in sources}, sources[0]
    rows = list(
        ArtifactFile.objects.filter(run=context.run, node__in=folders, name=first.name).order_by("pk")
    )
    if not (files := [row for row in rows if not row.problem]):
        because = f": {rows[0].problem}" if rows else ""
        raise EffectFailed("ArtifactMissing", f"{first.step} kept no file of {first.name}{because}")
    return Archive(((posixpath.join(folders[row.node], row.path), row) for row in files), time.time())


@performs(MountArtifacts)
def mount_artifacts(context: Context, effect: MountArtifacts) -> None:
    def check() -> None:
        if context.cancelled():
            raise called_off()

    if reading.being_copied(context.run).filter(node__in={each.node for each in effect.sources}).exists():
        raise Again(0.2, "Waiting for the artifacts that it mounts to be copied.")
    cluster, ref = context.cluster, effect.pod.ref
    with copying.slot():
        pod = get(cluster, ref)
        if (
            not pod
            or pod["metadata"]["uid"] != effect.pod.uid
            or not helpers.is_running(pod, helpers.INBOUND)
        ):
            return
        try:
            for mount, sources in groupby(effect.sources, lambda source: source.mount):
                copying.copy_in(cluster, ref, mount, _archive_of(context, list(sources)), check)
            copying.release(cluster, ref, helpers.INBOUND, check)
        except CommandInterrupted as error:
            raise Unavailable(str(error)) from error
        except StoreFailed as error:
            raise EffectFailed("ArtifactNotMounted", str(error)) from error

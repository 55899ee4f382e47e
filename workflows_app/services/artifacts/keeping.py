"""Keeps the artifacts of one job's pods, within a bounded time, and records what became of each."""

import posixpath
import time
from contextlib import nullcontext
from dataclasses import asdict
from typing import IO

from django.db.models import QuerySet

from workflows_app.cluster.errors import ClusterError, CommandInterrupted, Unavailable
from workflows_app.config.artifacts import ARTIFACTS
from workflows_app.config.limits import LIMITS
from workflows_app.core.artifacts import helpers
from workflows_app.core.artifacts.effects import KeepArtifacts
from workflows_app.core.artifacts.fields import Artifact
from workflows_app.core.base.durations import format_duration
from workflows_app.core.checkers import pods
from workflows_app.core.jobs.naming import index_of
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.models import ArtifactFile, Run
from workflows_app.services.artifacts import copying, store
from workflows_app.services.artifacts.unpacking import Entry, PastTheLimit, Unpacking
from workflows_app.services.handlers.context import Context
from workflows_app.services.handlers.endings import Again
from workflows_app.services.store.refusals import StoreFailed
from workflows_app.services.store.transactions import writing_run

_LOOK_SECONDS = 0.25


class TimeIsUp(Exception):
    pass


class Keeping:
    def __init__(self, context: Context, effect: KeepArtifacts) -> None:
        self._context, self._effect = context, effect
        self._abort, self._forced, self._looked_at = context.run.abort, context.run.forced, time.monotonic()

    @property
    def _rows(self) -> QuerySet[ArtifactFile]:
        return ArtifactFile.objects.filter(
            run=self._context.run, node=self._context.row.node, job=self._effect.job.ref.name
        )

    def check(self) -> None:
        """Cheap to ask often."""
        if time.monotonic() > self._looked_at + _LOOK_SECONDS:
            self._abort, self._forced = Run.objects.values_list("abort", "forced").get(
                pk=self._context.run.pk
            )
            self._looked_at = time.monotonic()
            if self._context.cancelled():
                raise Again(0)
        asked_at, now = self._effect.asked_at, time.time()
        if self._forced:
            raise TimeIsUp("a forced abort cut the copy short")
        if self._abort and now > max(asked_at, self._abort["requested_at"]) + ARTIFACTS.ABORT_TIMEOUT:
            limit = format_duration(ARTIFACTS.ABORT_TIMEOUT)
            raise TimeIsUp(f"an abort waits only {limit} for a copy (PULLCORD_ARTIFACT_ABORT_TIMEOUT)")
        if now > asked_at + ARTIFACTS.TIMEOUT:
            limit = format_duration(ARTIFACTS.TIMEOUT)
            raise TimeIsUp(f"it was not copied within {limit} (PULLCORD_ARTIFACT_TIMEOUT)")

    def _due(self, pod: str) -> list[Artifact]:
        """A step waits for those that its expressions read, so they go first."""
        done = set(self._rows.filter(pod=pod).values_list("name", flat=True))
        due = [each for each in self._effect.artifacts if each.name not in done]
        return sorted(due, key=lambda each: each.name not in self._effect.awaited)

    def _give_up(self, pod: str, why: str) -> None:
        for artifact in self._due(pod):
            self._record(pod, artifact, [Entry("", problem=why)])

    def give_up_on_all(self, seen: list[Json], why: str) -> None:
        for pod in seen:
            self._give_up(ObjectRef.of(pod).name, why)
        if self._effect.has_run and not self._rows.exists():
            self._give_up(self._effect.job.ref.name, why)

    def keep_all_of(self, pod: Json) -> None:
        ref = ObjectRef.of(pod)
        if helpers.end_of(pod, helpers.OUTBOUND) or pods.has_ended(pod):
            self._give_up(ref.name, "its pod was ended before the copy")
        for artifact in self._due(ref.name):
            self.check()
            if not helpers.is_running(pod, helpers.OUTBOUND):
                if (held := pods.why_waiting(pod)).reason in pods.STUCK_REASONS:
                    return self._give_up(ref.name, held.message)
                raise Again(0.2)
            with nullcontext() if artifact.name in self._effect.awaited else copying.slot(bool(self._abort)):
                self._record(ref.name, artifact, self._copy(ref, artifact))
        return None

    def _save(self, content: IO[bytes]) -> store.Saved:
        self.check()  # many small files may have arrived at once
        return store.save(self._context.run.pk, content)

    def _copy(self, pod: ObjectRef, artifact: Artifact) -> list[Entry]:
        root = posixpath.basename(artifact.path.rstrip("/"))
        unpacking = Unpacking(root, LIMITS, self._save)
        try:
            problem = copying.copy_out(self._context.cluster, pod, artifact, unpacking, self.check)
        except (Unavailable, CommandInterrupted, Again):
            store.discard([entry.key for entry in unpacking.entries if entry.key])
            raise
        except (PastTheLimit, TimeIsUp, StoreFailed, ClusterError) as error:
            problem = str(error).rstrip(".")
        return [*unpacking.entries, *([Entry("", problem=problem)] if problem else [])]

    def _folder_of(self, pod: str) -> str:
        if not self._effect.is_one_of_many:
            return ""
        return str(index_of(pod)) if self._effect.job.ref.kind == "Pod" else pod

    def _record(self, pod: str, artifact: Artifact, entries: list[Entry]) -> None:
        context, effect, rows = self._context, self._effect, []
        owner = {"node": context.row.node, "step": effect.step, "job": effect.job.ref.name, "pod": pod}
        for entry in sorted(entries, key=lambda entry: (bool(entry.problem), entry.path)):
            path = "/".join(filter(None, (self._folder_of(pod), entry.path)))
            masked = {"path": context.redactor.text(path), "problem": context.redactor.text(entry.problem)}
            rows.append(ArtifactFile(run=context.run, name=artifact.name, **owner, **asdict(entry) | masked))
        with writing_run(context.run.id):
            # Another worker may have been faster.
            if is_first := not self._rows.filter(pod=pod, name=artifact.name).exists():
                ArtifactFile.objects.bulk_create(rows, batch_size=500)
        if not is_first:
            store.discard([entry.key for entry in entries if entry.key])

    def complaint(self, seen: list[Json]) -> str:
        """A container that failed or was stopped may well not have got as far as its result."""
        finished = [ObjectRef.of(pod).name for pod in seen if _has_succeeded(pod)]
        lost = self._rows.exclude(problem="")
        excused = lost.filter(problem=copying.NOT_WRITTEN).exclude(pod__in=finished)
        if (first := lost.exclude(pk__in=excused).order_by("pk").first()) is None:
            return ""
        subject = "/".join(filter(None, (first.name, first.path)))
        return f"The artifact {subject} of pod {first.pod} was not kept in full: {first.problem}."


def _has_succeeded(pod: Json) -> bool:
    return bool(dig(helpers.end_of(pod, pods.main_container(pod)), "exitCode") == 0)

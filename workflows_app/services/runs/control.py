"""What people do to a run. Each order is stored before it is acknowledged."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from django.db.models import Q

from workflows_app.core.model.signals import Answer
from workflows_app.core.model.state import Abort, AbortSource, Stage
from workflows_app.core.templates.approval import AWAITING_APPROVAL
from workflows_app.models import ArtifactFile, DeletedRun, Presence, Run
from workflows_app.services.artifacts import store
from workflows_app.services.process import live
from workflows_app.services.process.driver import Driver
from workflows_app.services.store import events, inbox
from workflows_app.services.store.presence import announce_presence
from workflows_app.services.store.refusals import Missing, WrongState
from workflows_app.services.store.representations import show_run
from workflows_app.services.store.transactions import writing, writing_run

_ORDER_FIELDS = ("abort", "forced", "hold_released", "paused")
_DELETIONS_KEPT_SECONDS = 600


@contextmanager
def _order(run_id: UUID, action: str, by: str, **details: str) -> Iterator[Run]:
    with writing_run(run_id) as run:
        before, shown = [getattr(run, name) for name in _ORDER_FIELDS], show_run(run)
        yield run
        if before != [getattr(run, name) for name in _ORDER_FIELDS]:
            run.orders += 1
            order = {"action": action, "by": by, **details}
            events.record(run, [("order", order)], [*_ORDER_FIELDS, "orders"], shown)
            inbox.wake(run_id, urgent=True)


def abort(run_id: UUID, by: str, reason: str = "", force: bool = False, source: AbortSource = "user") -> Run:
    """A repeat changes nothing. On a run that only holds objects for debugging, it ends the hold."""
    with _order(run_id, "force" if force else "abort", by, reason=reason) as run:
        if not run.active:
            raise WrongState(f"The run has already ended as {run.phase}, and holds nothing.")
        if run.abort is None and run.finished_at is None:
            asked = Abort(by=by, reason=reason, source=source, requested_at=time.time())
            run.abort = asked.model_dump()
        run.hold_released, run.paused, run.forced = True, False, run.forced or force
    return run


def set_paused(run_id: UUID, by: str, paused: bool) -> Run:
    with _order(run_id, "pause" if paused else "resume", by) as run:
        if run.mirrored:
            raise WrongState("Chaos Mesh runs this workflow, so it can only be aborted from here.")
        if run.abort or Stage(run.stage).is_ending:
            raise WrongState(f"The run is {run.phase}, so it cannot be {'paused' if paused else 'resumed'}.")
        run.paused = paused
    return run


def answer(run_id: UUID, number: int, by: str, approved: bool, comment: str = "") -> Run:
    with writing_run(run_id) as run:
        shown = run.nodes.filter(number=number).values_list("shown", flat=True).first()
        if shown is None:
            raise Missing(f"The run has no node {number}.")
        queued = run.signals.filter(node=number).exists()
        if shown["reason"] != AWAITING_APPROVAL or queued or (run.abort and not shown["onExit"]):
            raise WrongState(f"{shown['template']} is not waiting for approval.")
        order = {"action": "approve" if approved else "reject", "by": by, "node": number, "reason": comment}
        events.record(run, [("order", order)])
        inbox.deliver(run_id, [(number, Answer(approved=approved, by=by, comment=comment))])
    return run


def note_rerun(run_id: UUID, by: str, new_id: UUID) -> None:
    with suppress(Run.DoesNotExist), writing_run(run_id) as run:
        events.record(run, [("order", {"action": "rerun", "by": by, "run": str(new_id)})])


def delete(run_id: UUID) -> None:
    # First, so that a store that fails leaves the run, by which its files are found again.
    if ArtifactFile.objects.filter(run=run_id, run__active=False).exists():
        store.delete_all(run_id)
    with writing_run(run_id) as run:
        if run.active:
            why = "holds objects in the cluster" if run.finished_at else "has not finished"
            raise WrongState(f"The run {why}: abort it first.")
        DeletedRun.objects.filter(at__lt=time.time() - _DELETIONS_KEPT_SECONDS).delete()
        run.delete()
        DeletedRun.objects.create(id=run_id, home_namespace=run.home_namespace, at=time.time())
    live.announce(live.group_of(run_id))
    live.announce(live.RUNS)


def is_left_undriven(run_id: UUID) -> bool:
    """Waits until a driver shows that it is alive, by renewing its presence, or the last one's runs out."""
    known: dict[str, float] | None = None
    with live.listening(live.group_of(run_id)) as news:
        while (run := Run.objects.get(pk=run_id)).active:
            drivers = Presence.objects.filter(Q(pk=run.owner) | Q(cluster=run.cluster, serves_all=True))
            present = dict(drivers.filter(expires_at__gte=time.time()).values_list("pk", "expires_at"))
            if not present:
                return True
            if known and any(known.get(driver) != expiry for driver, expiry in present.items()):
                break
            known = present
            news.wait(0.2)
    return False


def take_over(driver: Driver, run: Run) -> None:
    """Makes this one-shot process the driver of a run that has none."""
    if driver.cluster_id != run.cluster:
        raise WrongState(
            f"The run belongs to another cluster than that of the context {driver.cluster.context}."
        )
    if not run.mirrored:
        announce_presence(driver)
        with writing():
            Run.objects.filter(pk=run.pk, owner=run.owner).update(owner=driver.owner)

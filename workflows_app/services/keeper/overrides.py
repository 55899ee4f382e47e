"""What a person can do about a cleanup that is blocked."""

from uuid import UUID

from workflows_app.core.model.effects import Lane
from workflows_app.models import Change, ManagedResource, Run, Settlement
from workflows_app.services.process import broker
from workflows_app.services.store import events
from workflows_app.services.store.receipt import publish_progress
from workflows_app.services.store.refusals import WrongState
from workflows_app.services.store.revision_cache import redactor_of
from workflows_app.services.store.transactions import after_commit, writing_run

_STUCK = (Settlement.BLOCKED, Settlement.UNVERIFIED)


def _try_now(run: Run) -> None:
    run.changes.update(retry_at=0)
    run.effects.filter(lane=Lane.URGENT).update(not_before=0)
    after_commit(broker.send_perform, run.id, Lane.URGENT)


def retry(run_id: UUID, by: str) -> Run:
    """Cleanup keeps trying by itself; this only ends the present wait."""
    with writing_run(run_id) as run:
        if not run.active:
            raise WrongState("The run's cleanup is over.")
        events.record(run, [("order", {"action": "retry", "by": by})])
        _try_now(run)
    return run


def abandon(run_id: UUID, by: str, kind: str, name: str, namespace: str | None, reason: str) -> Run:
    """Gives up on an entry. Its object stays as it is, and the receipt stays unverified."""
    wanted = {"kind__iexact": kind, "name": name, "outcome__in": _STUCK} | (
        {"namespace": namespace} if namespace else {}
    )
    with writing_run(run_id) as run:
        entries = [
            *ManagedResource.objects.filter(tracker__run=run, **wanted),
            *Change.objects.filter(run=run, **wanted),
        ]
        if not entries:
            raise WrongState(f"The receipt has no blocked or unverified entry for {kind} {name}.")
        reason = redactor_of(run.revision_id).text(reason)
        because = f": {reason}" if reason else ""
        for entry in entries:
            entry.outcome, entry.message = (
                Settlement.ABANDONED,
                f"Abandoned by {by}{because}. {entry.message}",
            )
            entry.save(update_fields=["outcome", "message"])
        order = {"action": "abandon", "by": by, "reason": reason, "object": f"{kind}/{name}"}
        events.record(run, [("order", order)])
        _try_now(run)
    publish_progress(run_id)
    return Run.objects.get(pk=run_id)

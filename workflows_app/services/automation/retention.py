"""Drops old runs, but none whose record somebody may still need in order to clean up."""

import logging
from contextlib import suppress

from django.db.models import Exists, OuterRef, QuerySet

from workflows_app.config.server import SERVER
from workflows_app.core.model.state import CleanupState
from workflows_app.models import (
    UNSETTLED,
    Change,
    Delivery,
    Exploration,
    ManagedResource,
    Revision,
    Run,
    Settlement,
)
from workflows_app.services.process import shutdown
from workflows_app.services.runs import control
from workflows_app.services.store.refusals import StoreFailed
from workflows_app.services.store.transactions import writing
from workflows_app.services.workflows.schedules import STARTED_BY_A_SLOT

log = logging.getLogger(__name__)
_DELIVERIES_SECONDS = 7 * 24 * 3600
_UNFINISHED = (*UNSETTLED, Settlement.ABANDONED)


def _droppable(before: float) -> QuerySet[Run]:
    own = ManagedResource.objects.filter(tracker__run=OuterRef("pk"))
    changes = Change.objects.filter(run=OuterRef("pk"))
    deleted_since = ManagedResource.objects.filter(
        identity=OuterRef("identity"),
        outcome=Settlement.DELETED,
        tracker__cluster=OuterRef("tracker__cluster"),
        tracker__run__finished_at__gte=OuterRef("tracker__run__finished_at"),
    )
    kept_by_workflows = ManagedResource.objects.filter(tracker__run=None)
    # Drift repair goes by these: the last run of a workflow that keeps objects, and what was done to those.
    same_workflow = {"revision__workflow": OuterRef("revision__workflow"), "cluster": OuterRef("cluster")}
    return Run.objects.filter(
        ~Exists(own.filter(outcome__in=_UNFINISHED)),
        ~Exists(own.filter(~Exists(deleted_since), outcome=Settlement.KEPT)),
        ~Exists(changes.filter(outcome__in=(*_UNFINISHED, Settlement.KEPT))),
        ~Exists(
            changes.filter(
                outcome=Settlement.IRREVERSIBLE, uid__in=kept_by_workflows.exclude(uid="").values("uid")
            )
        ),
        ~Exists(kept_by_workflows.filter(tracker__workflow=OuterRef("revision__workflow")))
        | Exists(Run.objects.filter(created_at__gt=OuterRef("created_at"), **same_workflow)),
        active=False,
        cleanup_state=CleanupState.COMPLETE,
        finished_at__lt=before,
    )


def drop_old(now: float) -> None:
    stale = now - _DELIVERIES_SECONDS
    with writing():
        # One that has been due for so long is for a webhook that is no longer configured.
        Delivery.objects.filter(created_at__lt=stale).exclude(due_at__gte=stale).delete()
    if SERVER.RUN_RETENTION is None:
        return
    with writing():  # one goes when its runs have gone
        ended = Exploration.objects.filter(active=False, updated_at__lt=now - SERVER.RUN_RETENTION)
        ended.filter(~Exists(Run.objects.filter(exploration=OuterRef("pk")))).delete()
    old = _droppable(now - SERVER.RUN_RETENTION).order_by("finished_at")
    for run_id, revision_id, created_at in list(old.values_list("pk", "revision_id", "created_at")):
        if shutdown.begun.is_set():
            return
        with writing():
            # The revision that was used last stays the workflow's head.
            if not Run.objects.filter(STARTED_BY_A_SLOT, pk=run_id).exists():
                Revision.objects.filter(pk=revision_id, stored_at__lt=created_at).update(stored_at=created_at)
        try:
            with suppress(Run.DoesNotExist):
                control.delete(run_id)
        except StoreFailed as error:
            log.warning("the run %s stays for now: %s", run_id, error)

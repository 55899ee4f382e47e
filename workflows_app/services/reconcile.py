"""Takes a run's lease, asks `core` what follows, and commits it. It never talks to the cluster."""

import time
from functools import partial
from uuid import UUID

from django.db.models import F, Q

from workflows_app.core.engine.decide import decide
from workflows_app.core.engine.signals import SIGNAL
from workflows_app.core.engine.state import RUN_ITSELF, RunState, Stage
from workflows_app.models import Run, SignalRow
from workflows_app.services import alarms, broker, leases, runtime
from workflows_app.services.commit import commit
from workflows_app.services.database import locked_run, writing
from workflows_app.services.plans import plan_of
from workflows_app.services.snapshot import StoredRun

# A pass takes no more, so that an abort never waits long behind it.
SIGNALS_PER_PASS = 300


def _claim(run_id: UUID) -> Run | None:
    now = time.time()
    due = Q(dirty=True) | Q(wake_at__lte=now)
    free = Run.objects.filter(due, runtime.current().drives(), pk=run_id, active=True, lease_until__lt=now)
    with writing():
        # It stays due until a decision is committed, so a pass that dies is repeated when its lease expires.
        if free.update(
            dirty=False, wake_at=now, lease_token=F("lease_token") + 1, lease_until=leases.expiry()
        ):
            return Run.objects.get(pk=run_id)
    return None


def state_of(run: Run) -> RunState:
    return RunState.model_validate(
        {**{name: getattr(run, name) for name in RunState.model_fields}, "id": str(run.id)}
    )


def _pass(claimed: Run) -> Run | None:
    signals = SignalRow.objects.filter(run_id=claimed.id).order_by("pk")
    if claimed.stage == Stage.REVERTING:
        signals = signals.filter(node=RUN_ITSELF)
    rows = list(signals.values_list("pk", "node", "payload")[:SIGNALS_PER_PASS])
    inbox = [(pk, node, SIGNAL.validate_python(payload)) for pk, node, payload in rows]
    stored, before = StoredRun(claimed.id), state_of(claimed)
    decision = decide(plan_of(claimed.revision_id), before, stored, inbox, time.time())
    with writing():
        run = locked_run(claimed.id)
        if run.lease_token != claimed.lease_token:
            return None
        run.lease_until = 0
        if run.orders != claimed.orders:
            run.dirty = True
            run.save(update_fields=["dirty", "lease_until"])
        else:
            left_waiting = claimed.stage == Stage.REVERTING and decision.run.stage is not Stage.REVERTING
            run.dirty = run.dirty or len(rows) == SIGNALS_PER_PASS or left_waiting
            commit(run, before, decision, stored)
    return run


def reconcile(run_id: UUID) -> None:
    """Safe twice, late, or after a crash."""
    claimed = _claim(run_id)
    if claimed is None:
        return
    with leases.holding(run_id, claimed.lease_token):
        run = _pass(claimed)
    if run and run.active and run.dirty:
        broker.send_reconcile(run_id, urgent=run.abort is not None)
    elif run and run.wake_at:
        alarms.set_alarm(run.wake_at, run_id, partial(broker.send_reconcile, run_id))

"""Claims a run's effects one by one, carries each out, and tells the run how it went."""

import logging
import time
from contextlib import nullcontext
from functools import partial
from random import Random
from traceback import format_exception
from uuid import UUID

from django.db import Error as DatabaseError

from workflows_app.cluster.errors import ClusterError, Unavailable
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.effects import CatchLateArrivals, Lane
from workflows_app.core.model.signals import Delay, Failure, Signal, unknown
from workflows_app.core.model.state import Stage
from workflows_app.core.schema.backoff import Backoff
from workflows_app.models import EffectRow
from workflows_app.services.handlers.context import Context
from workflows_app.services.handlers.endings import Again, EffectFailed
from workflows_app.services.handlers.registry import HANDLERS
from workflows_app.services.keeper import doubts
from workflows_app.services.process import alarms, broker, shutdown
from workflows_app.services.process.driver import Driver
from workflows_app.services.process.failures import persist
from workflows_app.services.store import inbox, leases, outbox
from workflows_app.services.store.transactions import after_commit, writing_run

log = logging.getLogger(__name__)
_OUTAGE_BACKOFF = Backoff(duration=0.2, cap=5)
# For so long, the next effect is spared a trip through the broker. Then other runs get their turn.
_TURN_SECONDS = 0.25
OUTCOME_UNKNOWN = Failure(
    reason="OutcomeUnknown",
    message="its worker stopped before the outcome was stored, so it may or may not have happened",
)


def _is_worth_waiting_for(context: Context, repeatable: bool) -> bool:
    """An ending run moves on to its cleanup, which shows an absent cluster as unverified entries."""
    row = context.row
    if row.lane == Lane.OBSERVE or not repeatable:
        return False
    return row.lane == Lane.FORWARD or row.claims < (3 if Stage(context.run.stage).is_ending else 20)


def _carry_out(context: Context) -> tuple[Json | None, Failure | None] | Again:
    if context.row.kind not in HANDLERS:
        log.error("the effect %s is unknown, and was not carried out", context.row.kind)
        context.row.replies = True  # so that its step fails, though nothing waits for it
        return None, unknown("effect", context.row.kind)
    kind, handler = HANDLERS[context.row.kind]
    # A write that winds down does no harm by landing late.
    forward = context.row.lane == Lane.FORWARD
    try:
        with doubts.noted(context.run.cluster, context.row) if forward else nullcontext():
            return handler(context, kind.model_validate(context.row.payload)), None
    except Again as again:
        return again
    except EffectFailed as error:
        return error.result, Failure(reason=error.reason, message=str(error))
    except ClusterError as error:
        if isinstance(error, Unavailable) and _is_worth_waiting_for(context, kind.repeatable):
            return Again(
                _OUTAGE_BACKOFF.delay(context.row.claims - 1, Random()), f"Waiting for the cluster: {error}"
            )
        failure = Failure(reason=error.reason, message=str(error))
    except DatabaseError:
        raise
    except Exception as error:
        trace = context.redactor.text("".join(format_exception(error)))
        log.error("the effect %s failed: %s", context.row.kind, trace)
        failure = Failure(reason="InternalError", message=f"{type(error).__name__}: {error}")
    # The run takes this effect's outcome as the cluster's confirmation.
    return Again(5, failure.message) if kind.must_succeed else (None, failure)


def _settle(context: Context, ending: tuple[Json | None, Failure | None] | Again, ended_at: float) -> bool:
    """Whether another effect waits in its lane."""
    row, run_id = context.row, context.run.id
    with writing_run(run_id) as run:
        signals: list[Signal] = [*context.signals]
        if isinstance(ending, Again) and context.lease.put_off(due := time.time() + ending.delay):
            wake_up = partial(broker.send_perform, run_id, row.lane)
            after_commit(alarms.set_alarm, due, (run_id, row.lane), wake_up)
            signals += [Delay(message=ending.message)] if ending.message else []
        elif context.lease.delete_row():
            result, failure = (None, outbox.NOT_CARRIED_OUT) if isinstance(ending, Again) else ending
            signals.append(outcome := outbox.outcome_of(row, result, failure))
            outcome.span = context.began_at, ended_at
        else:
            if not run.active and row.lane == Lane.FORWARD:
                outbox.post_after_run(run, CatchLateArrivals())
            return False
        replies = [(row.node, signal) for signal in signals if row.replies]
        if replies and context.sightings_follow:
            inbox.deliver_with_the_next(run, replies)
        elif replies:
            inbox.deliver(run_id, replies, urgent=row.lane == Lane.URGENT)
        return outbox.has_more(run_id, row.lane)


def perform(driver: Driver, run_id: UUID, lane: str) -> None:
    until = time.monotonic() + _TURN_SECONDS
    while claimed := outbox.claim(driver, run_id, lane):
        context = Context(driver, *claimed)
        with leases.holding(context.lease):
            # A call's outcome cannot be had again, so it is worth waiting for the database.
            if not persist(partial(_settle, context, _carry_out(context), time.time())):
                return
        if time.monotonic() > until or shutdown.begun.is_set():
            broker.send_perform(run_id, lane)
            return


def release_expired_claim(effect_id: int, run_id: UUID) -> None:
    with writing_run(run_id):
        row = EffectRow.objects.filter(pk=effect_id, claimed_until__lt=time.time()).first()
        if row is None:
            return
        if row.lane == Lane.FORWARD:
            doubts.about_all_of(row)
        repeatable = row.kind not in HANDLERS or HANDLERS[row.kind][0].repeatable
        if repeatable and not row.cancelled:
            EffectRow.objects.filter(pk=row.pk).update(claimed_until=None)
            after_commit(broker.send_perform, run_id, row.lane)
            return
        row.delete()
        failure = outbox.NOT_CARRIED_OUT if repeatable else OUTCOME_UNKNOWN
        inbox.deliver(run_id, [(row.node, outbox.outcome_of(row, None, failure))])

"""The effects that decisions have asked for, until a worker has carried them out."""

import time
from collections import Counter
from functools import partial
from typing import Any
from uuid import UUID

from workflows_app.config.engine import ENGINE
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.effects import Effect, Lane
from workflows_app.core.model.signals import CANCELLED, Failure, Outcome
from workflows_app.core.model.state import RUN_ITSELF, Stage
from workflows_app.core.steps.workspace import Decision, Request
from workflows_app.models import EffectRow, Run
from workflows_app.services.process import alarms, broker
from workflows_app.services.process.driver import Driver
from workflows_app.services.store import leases
from workflows_app.services.store.sql import EFFECTS, OF_DRIVEN_RUNS, SIGNALS
from workflows_app.services.store.transactions import after_commit, writing_run

NOT_CARRIED_OUT = Failure(reason=CANCELLED, message="It was called off.")
# For the next step's pod, over saving the logs of the last: both need the same interpreter.
_HEAD_START_SECONDS = 0.01
_WAITING = "run_id = %s AND lane = %s AND claimed_until IS NULL AND not_before <= %s"
_CLAIMED = "run_id = %s AND lane = %s AND claimed_until IS NOT NULL"


def outcome_of(row: EffectRow, result: Json | None = None, failure: Failure | None = None) -> Outcome:
    return Outcome(effect=row.kind, tag=row.tag, awaited=row.awaited, result=result or {}, failure=failure)


def _store(run: Run, requests: list[Request], paths: dict[int, str]) -> None:
    EFFECTS.insert(
        {
            "run_id": run.id,
            "node": request.node,
            "node_path": paths.get(request.node, ""),
            "kind": request.effect.stored_as,
            "lane": request.effect.lane.value,
            "payload": request.effect,
            "tag": request.tag,
            "awaited": request.awaited,
            "replies": request.replies,
            "on_exit": request.on_exit,
        }
        for request in requests
    )
    lanes = Counter(request.effect.lane for request in requests)
    for lane in (Lane.URGENT, Lane.FORWARD, Lane.OBSERVE, Lane.WIND_DOWN, Lane.TRAILING):
        # Whoever has claimed one goes on to the next.
        busy = EFFECTS.count(_CLAIMED, run.id, lane.value) if lanes[lane] > 1 else 0
        for turn in range(min(lanes[lane], ENGINE.EFFECTS_PER_RUN - busy)):
            send = partial(broker.send_perform, run.id, lane)
            if lane is Lane.WIND_DOWN and lanes[Lane.FORWARD]:
                send = partial(alarms.set_alarm, time.time() + _HEAD_START_SECONDS, (run.id, turn), send)
            after_commit(send)


def _cancel(run: Run, nodes: set[int]) -> bool:
    if not EFFECTS.exists("run_id = %s AND lane = %s", run.id, Lane.FORWARD.value):
        return False
    forward = EffectRow.objects.filter(run_id=run.id, lane=Lane.FORWARD).defer("payload")
    if len(nodes) < 500 and RUN_ITSELF not in nodes:
        forward = forward.filter(node__in=nodes)
    rows = [row for row in forward if row.node in nodes or (RUN_ITSELF in nodes and not row.on_exit)]
    waiting = [row for row in rows if row.claimed_until is None]
    for start in range(0, len(waiting), 500):
        EffectRow.objects.filter(pk__in=[row.pk for row in waiting[start : start + 500]]).delete()
    EffectRow.objects.filter(pk__in=[row.pk for row in rows if row.claimed_until]).update(cancelled=True)
    SIGNALS.insert(
        {"run_id": run.id, "node": row.node, "payload": outcome_of(row, None, NOT_CARRIED_OUT)}
        for row in waiting
    )
    return bool(waiting)


def post(run: Run, decision: Decision) -> bool:
    """Whether it left signals in the run's inbox."""
    if decision.requests:
        _store(run, decision.requests, {number: node.path for number, node in decision.nodes.items()})
    return bool(decision.cancelled) and _cancel(run, decision.cancelled)


def post_after_run(run: Run, effect: Effect) -> None:
    _store(run, [Request(RUN_ITSELF, effect, replies=False)], {})


def claim(driver: Driver, run_id: UUID, lane: str) -> tuple[Run, EffectRow] | None:
    mine = driver.key  # it may ask the cluster, so not under the lock
    with writing_run(run_id) as run:
        if (run.owner, run.cluster) != mine:
            return None
        only_exits = lane == Lane.FORWARD and (run.abort or Stage(run.stage).is_ending)
        oldest = f"{_WAITING} {'AND on_exit' if only_exits else ''} ORDER BY id LIMIT 1"
        rows = EFFECTS.rows(oldest, run_id, lane, time.time())
        if not rows or EFFECTS.count(_CLAIMED, run_id, lane) >= ENGINE.EFFECTS_PER_RUN:
            return None
        (row,) = rows
        row.claims, row.claimed_until = row.claims + 1, leases.expiry()
        EFFECTS.update({"claims": row.claims, "claimed_until": row.claimed_until}, "id = %s", row.pk)
    return run, row


def has_more(run_id: UUID, lane: str) -> bool:
    return EFFECTS.exists(_WAITING, run_id, lane, time.time())


def waiting(driver: Driver, until: float) -> list[list[Any]]:
    """The runs, lanes and times of the effects that are due by then."""
    where = f"claimed_until IS NULL AND not_before <= %s AND {OF_DRIVEN_RUNS} GROUP BY 1, 2, 3"
    return EFFECTS.values(("run_id", "lane", "not_before"), where, until, *driver.key)


def expired(driver: Driver) -> list[list[Any]]:
    """The ids and runs of the effects whose worker has gone silent."""
    return EFFECTS.values(
        ("id", "run_id"), f"claimed_until < %s AND {OF_DRIVEN_RUNS}", time.time(), *driver.key
    )

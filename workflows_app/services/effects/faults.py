"""Drawing a fault's targets, injecting it, and taking it back."""

import time
from functools import partial
from typing import Any

from workflows_app.cluster.read import get
from workflows_app.config.engine import ENGINE, SAFETY
from workflows_app.core.faults import safety
from workflows_app.core.faults.eviction import Eviction
from workflows_app.core.faults.indirect import IndirectFault
from workflows_app.core.faults.injection import CheckFault, Draw, DrawTargets, FaultEffect, Inject
from workflows_app.core.faults.records import ANNOTATION_PREFIX, FaultRecord
from workflows_app.core.faults.watchdog import Watchdog
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.effects import Known
from workflows_app.models import Change, Settlement
from workflows_app.services.faults import availability, indirect, targets
from workflows_app.services.faults.injectors import container_kill
from workflows_app.services.faults.injectors.attempt import Attempt
from workflows_app.services.faults.injectors.injector import Injector
from workflows_app.services.faults.injectors.registry import (
    INJECTORS,
    RATHER_DELEGATED,
    injector_for,
    pins_its_writes,
    reverse,
    reverse_without_plugin,
)
from workflows_app.services.faults.standing import standing_of
from workflows_app.services.faults.watchdog import posting, removal
from workflows_app.services.handlers.context import Context
from workflows_app.services.handlers.endings import Again, EffectFailed
from workflows_app.services.handlers.registry import Undone, performs, undoes
from workflows_app.services.keeper import doubts, recovery, undo
from workflows_app.services.keeper.apply import Dispatch
from workflows_app.services.keeper.ledger import Ledger

_UNDO_POLL_SECONDS = 0.25


def _injector(context: Context, effect: FaultEffect) -> Injector[Any]:
    recorded = context.run.changes.filter(node=context.row.node, undo_kind=FaultRecord.stored_as)
    if effect.kind in RATHER_DELEGATED and (begun := recorded.first()):
        return INJECTORS[begun.undo["method"]]  # though Chaos Mesh may have come or gone since
    if injector := injector_for(effect.kind, effect.body, context.cluster):
        return injector
    raise EffectFailed("NotSupported", f"Nothing here can inject this {effect.kind}.")


def _bounds(context: Context, effect: FaultEffect) -> safety.Bounds:
    own = frozenset({effect.namespace, context.run.namespace} - {context.run.home_namespace})
    return safety.Bounds(context.plan.spec.safety, SAFETY, effect.namespace, own)


def _refuse(reason: str, objections: list[str]) -> None:
    if objections:
        raise EffectFailed(reason, f"Nothing was touched: {'; '.join(objections)}.")


@performs(DrawTargets)
def draw_targets(context: Context, effect: DrawTargets) -> Json:
    fault, bounds = effect.fault, _bounds(context, effect)
    needs = _injector(context, effect).needs(fault, effect.kind, effect.namespace)
    # Before the run, a template that depends on items or on other steps could not be checked.
    _refuse("SafetyLimit", list(safety.scope_objections(fault, bounds)))
    _refuse("NotSupported", list(availability.obstacles(context.driver, needs)))
    budget = targets.Budget(context.driver, fault, bounds, context)
    if isinstance(fault, IndirectFault):
        drawn = indirect.choice_for(context.cluster, fault, bounds).draw(budget, effect.seed)
        budget.reserve(drawn.at_stake)
        recovery.note(context, drawn.objects + drawn.pods)
        draw = Draw(targets=list(map(Known.of, drawn.objects)), pods=list(map(Known.of, drawn.pods)))
        return draw.model_dump(mode="json")
    selected, peers = targets.draw(context.cluster, fault, needs, effect.namespace, effect.seed)
    if selected:
        budget.survey()
        budget.reserve(selected)
        recovery.note(context, selected)
    return Draw(targets=list(map(Known.of, selected)), peers=list(map(Known.of, peers))).model_dump(
        mode="json"
    )


@performs(Inject)
def inject(context: Context, effect: Inject) -> Json:
    injector, fault = _injector(context, effect), effect.fault
    guard = partial(posting.guard, context, ANNOTATION_PREFIX + effect.fault_id)
    attempt = Attempt(
        context, effect, injector.name, Ledger(context), lambda made: Dispatch(context, made).run(), guard
    )
    try:
        carriers = injector.prove(attempt, fault, injector.inject(attempt, fault))
    except (Again, EffectFailed):
        is_over = fault.one_shot and time.time() > effect.expires_at
        done = [each for each in attempt.ledger.recorded() if each.is_settled] if is_over else []
        if not done:
            raise
        hit = [f"{each.namespace}/{each.name}" for each in done]
        return {"carriers": [], "hit": hit, "evidence": attempt.evidence or {"podsHit": len(hit)}}
    known = [Known.of(carrier).model_dump(mode="json") for carrier in carriers]
    return {"carriers": known, "warnings": attempt.warnings, "evidence": attempt.evidence}


@performs(CheckFault)
def check_fault(context: Context, effect: CheckFault) -> Json:
    needs = _injector(context, effect).needs(effect.fault, effect.kind, effect.namespace)
    return standing_of(context, effect, needs, _bounds(context, effect)).model_dump(mode="json")


@undoes(FaultRecord)
def undo_fault(context: Context, change: Change, record: FaultRecord) -> Undone:
    if pins_its_writes(record):
        doubts.fence(context.cluster, change)
    waited = undo.seconds_since_first_try(change)
    if record.undo_patch and record.method not in INJECTORS:
        outcome, message = reverse_without_plugin(context.cluster, change.ref, record)
    else:
        outcome, message = reverse(context.cluster, change.ref, record, waited)
    if outcome != "pending":
        return Undone(Settlement(outcome), message)
    # A dead node must not keep the rest of the run from ending. Blocked entries are tried again.
    if waited > ENGINE.UNDO_TIMEOUT:
        return Undone(Settlement.BLOCKED, message)
    raise Again(_UNDO_POLL_SECONDS, message)


@undoes(Eviction)
def undo_eviction(context: Context, change: Change, record: Eviction) -> Undone:
    pod = get(context.cluster, change.ref)
    if pod and pod["metadata"]["uid"] == change.uid and not pod["metadata"].get("deletionTimestamp"):
        return Undone(Settlement.RESTORED, "It had not been evicted.")
    return Undone(Settlement.IRREVERSIBLE, record.message)


@undoes(Watchdog)
def dismiss_watchdog(context: Context, change: Change, record: Watchdog) -> Undone:
    if record.is_posted:
        change.doubted_at = 0  # each of its writes was answered, or has found its object
    outcome, message = removal.remove(context.cluster, change.ref, record.home)
    refused = f" The cluster refused it, so the change had none: {record.refusal}" if record.refusal else ""
    return Undone(Settlement(outcome), message + refused)


@undoes(container_kill.KillContainers)
def undo_kill(context: Context, change: Change, record: container_kill.KillContainers) -> Undone:
    return Undone(Settlement.IRREVERSIBLE, container_kill.MAY_HAVE_KILLED.message)

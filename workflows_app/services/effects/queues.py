"""Joining a queue, waiting in it, and giving its quota back."""

import time
from contextlib import suppress
from functools import partial

from django.db.models import QuerySet

from workflows_app.cluster.concurrency import raise_first, request_each
from workflows_app.cluster.errors import ClusterError, Forbidden, Invalid, Unavailable
from workflows_app.cluster.lookup import read_many
from workflows_app.cluster.read import list_objects
from workflows_app.cluster.write import apply
from workflows_app.config.engine import ENGINE
from workflows_app.core.base.moments import parse_moment
from workflows_app.core.checkers import pods
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.state import Stage
from workflows_app.core.queues.admission import EntryState
from workflows_app.core.queues.demand import pod_demand
from workflows_app.core.queues.effects import (
    AwaitStanding,
    JoinQueue,
    RemovePods,
    ReturnQuota,
    Standing,
    Wanted,
)
from workflows_app.core.queues.eligibility import constraints_of
from workflows_app.core.queues.namespace_quota import is_quota_refusal, shortage
from workflows_app.core.queues.room import Claim, Shape, holds_resources
from workflows_app.models import ManagedResource, QueueEntry
from workflows_app.services.handlers import pod_security
from workflows_app.services.handlers.context import Context
from workflows_app.services.handlers.endings import Again, EffectFailed, called_off
from workflows_app.services.handlers.registry import performs
from workflows_app.services.keeper import evidence, removal
from workflows_app.services.keeper.ownership import stands_for
from workflows_app.services.queues import policies, workloads
from workflows_app.services.queues.admission import admit_waiting
from workflows_app.services.store.refusals import Missing
from workflows_app.services.store.transactions import writing, writing_alone

# Nothing tells of room that other workloads free, so a pass is repeated this often while any job waits.
_RECONSIDER_SECONDS = 2
_LONGEST_SILENCE_SECONDS = 5
_TRIES_FOR_ACCOUNT, _TRIES_FOR_PHASE = 30, 15


def _entry(context: Context) -> QuerySet[QueueEntry]:
    return QueueEntry.objects.filter(run=context.run, node=context.row.node)


def _wait_for_namespace(context: Context, why: str) -> Again:
    return Again(
        min(_LONGEST_SILENCE_SECONDS, 0.1 * context.row.claims), f"Waiting for its namespace: {why}."
    )


def _as_admitted(context: Context, wanted: Wanted) -> Json:
    """A dry run adds what the cluster would, such as default requests and overhead, and finds bad pods."""
    send = partial(apply, context.cluster, dry_run=True)
    try:
        return pod_security.fitting_if_refused(context.cluster, wanted.pod, send)
    except (Forbidden, Invalid) as error:
        too_early = 'serviceaccount "default" not found' in str(error)
        if is_quota_refusal(str(error)) or (too_early and context.row.claims < _TRIES_FOR_ACCOUNT):
            raise _wait_for_namespace(context, str(error)) from error
        if wanted.maker == "custom" and (isinstance(error, Invalid) or "not found" in str(error)):
            return wanted.pod
        raise EffectFailed(error.reason, f"Pod set {wanted.name} was refused: {error}") from error


def _shape(context: Context, wanted: Wanted) -> Shape:
    spec = (wanted.pod if wanted.maker == "unknown" else _as_admitted(context, wanted))["spec"]
    return Shape(
        name=wanted.name,
        replicas=wanted.replicas,
        request=pod_demand(spec),
        constraints=constraints_of(spec),
        is_renewed=wanted.maker != "pullcord",
    )


def _check_namespace_quotas(context: Context, claim: Claim, namespace: str) -> None:
    try:
        quotas = list_objects(context.cluster, "v1", "ResourceQuota", namespace).items
    except Forbidden:
        return
    if too_large := shortage(claim.demand, quotas, beside_others=False):
        raise EffectFailed("NeverFits", f"It can never fit its namespace: {too_large}.")
    if short := shortage(claim.demand, quotas, beside_others=True):
        raise _wait_for_namespace(context, short)


@performs(JoinQueue)
def join_queue(context: Context, effect: JoinQueue) -> Json:
    claim = Claim(ticket=effect.ticket, shapes=[_shape(context, wanted) for wanted in effect.pod_sets])
    for namespace in {wanted.pod["metadata"]["namespace"] for wanted in effect.pod_sets}:
        _check_namespace_quotas(context, claim, namespace)
    row, now = context.row, time.time()
    afresh = {**claim.model_dump(), **Standing().model_dump(), "asked_at": now, "considered_at": 0}
    with writing_alone():
        # A worker that stalled past its lease must not queue a job that has left since.
        if not context.lease.is_held():
            raise called_off()
        try:
            policies.require(effect.queue)
        except Missing as error:
            raise EffectFailed("NoSuchQueue", str(error)) from error
        if _entry(context).exists():
            _entry(context).exclude(ticket=effect.ticket).update(**afresh)
        else:
            QueueEntry.objects.create(
                run=context.run,
                node=row.node,
                template=context.run.nodes.values_list("template", flat=True).get(number=row.node),
                queue=effect.queue,
                priority=effect.priority,
                queued_at=now,
                **afresh,
            )
    return {"grace": ENGINE.SCHEDULING_GRACE}


@performs(AwaitStanding)
def await_standing(context: Context, effect: AwaitStanding) -> Json | None:
    entry, now, trouble = _entry(context).filter(ticket=effect.ticket), time.time(), ""
    waiting = entry.filter(state=EntryState.WAITING)
    with writing():
        waiting.update(asked_at=now)
    if waiting.filter(considered_at__lt=now - _RECONSIDER_SECONDS).exists():
        try:
            admit_waiting(context.cluster, context.run.cluster)
        except Unavailable as error:
            trouble = f"Waiting for the cluster: {error}"
    stored = entry.values(*Standing.model_fields).first()
    if stored is None or stored["state"] in (EntryState.LEAVING, EntryState.RESTING):
        return None
    standing = Standing.model_validate(stored)
    if standing != effect.known:
        return standing.model_dump(mode="json")
    is_admitted = standing.state is EntryState.ADMITTED
    raise Again(_LONGEST_SILENCE_SECONDS if is_admitted else min(1 + standing.place / 4, 5), trouble)


def _is_overdue(pod: Json) -> bool:
    due = pod["metadata"].get("deletionTimestamp")
    return bool(due) and time.time() > parse_moment(due) + ENGINE.BLOCKED_AFTER


def _clear(context: Context, names: list[str], others_too: bool) -> bool:
    """Waits while pods run. False if one is stuck, as on a node that no longer answers."""
    listed = ManagedResource.objects.filter(tracker__run=context.run, node=context.row.node, kind="Pod")
    entries = list(listed if others_too else listed.filter(name__in=names))
    found = read_many(context.cluster, [entry.ref for entry in entries])
    raise_first(found.values())
    present = [
        (entry, pod)
        for entry in entries
        if isinstance(pod := found[entry.ref], dict) and stands_for(entry, pod)
    ]
    named, patient = set(names), context.row.claims < _TRIES_FOR_PHASE

    def must_go(pod: Json) -> bool:
        # A pod's phase follows its main container by a moment, and an ended pod may be wanted for debugging.
        about_to_end = patient and "terminated" in pods.main_state(pod)
        return pod["metadata"]["name"] in named or (holds_resources(pod) and not about_to_end)

    going = [(entry, pod) for entry, pod in present if must_go(pod)]
    evidence.save(context, [pair for pair in going if not pair[0].logs_saved], with_events=False)
    request_each(lambda pair: removal.remove(context.cluster, pair[1]), going)
    running = [pod for _, pod in present if holds_resources(pod)]
    if not all(map(_is_overdue, running)):
        raise Again(min(1.0, 0.05 * context.row.claims))
    return not running


def _clear_across_outages(context: Context, effect: RemovePods) -> bool:
    try:
        if isinstance(effect, ReturnQuota) and effect.has_workloads:
            return workloads.take_back(context, effect.for_good)
        return _clear(context, effect.names, others_too=isinstance(effect, ReturnQuota))
    except Unavailable as error:
        # An ending run moves on to its cleanup, which shows what is unknown.
        if Stage(context.run.stage).is_ending:
            return False
        raise Again(_RECONSIDER_SECONDS, f"Waiting for the cluster: {error}") from error


@performs(RemovePods)
def remove_pods(context: Context, effect: RemovePods) -> None:
    _clear_across_outages(context, effect)


@performs(ReturnQuota)
def return_quota(context: Context, effect: ReturnQuota) -> None:
    entry = _entry(context) if effect.for_good else _entry(context).filter(ticket=effect.ticket)
    holding = entry.filter(state__in=[state for state in EntryState if state.holds_quota])
    with writing_alone():
        entry.filter(state=EntryState.WAITING).update(state=EntryState.RESTING, place=0)
        held = holding.update(state=EntryState.LEAVING)
    if held and not _clear_across_outages(context, effect):
        if effect.for_good or Stage(context.run.stage).is_ending:
            return  # The quota comes back when the run's cleanup has seen the pods gone.
        raise Again(_RECONSIDER_SECONDS, "Waiting for its pods to end before it is queued again.")
    with writing_alone():
        if effect.for_good:
            entry.delete()
        else:
            entry.update(state=EntryState.RESTING)
    # The waiting jobs ask again by themselves.
    with suppress(ClusterError):
        admit_waiting(context.cluster, context.run.cluster)

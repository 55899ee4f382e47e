"""Reverting and cleaning up."""

from django.db.models import Q

from workflows_app.core.faults.watchdog import Watchdog
from workflows_app.core.model.effects import AwaitRecovery, Clean, Collect, Lane, Prune, Revert
from workflows_app.core.model.state import RUN_ITSELF, Stage
from workflows_app.models import UNSETTLED, Change, EffectRow, ManagedResource, Run, Settlement
from workflows_app.services.artifacts.reading import being_copied
from workflows_app.services.faults.watchdog import posting
from workflows_app.services.handlers.context import Context
from workflows_app.services.handlers.endings import Again, EffectFailed
from workflows_app.services.handlers.registry import performs
from workflows_app.services.keeper import (
    cleanup,
    collection,
    doubts,
    lifetimes,
    losses,
    namespace_renewal,
    note_renewal,
    recovery,
    undo,
)
from workflows_app.services.store import receipt
from workflows_app.services.store.transactions import writing_run

_SOON = 0.05
_TRIES_IN_AN_OUTAGE = 6  # about half a minute


def _again(context: Context, troubled: bool = False) -> Again:
    """Quickly at first, since most deletions take a moment."""
    return Again(min(5.0 if troubled else 1.0, _SOON * 1.25 ** min(context.row.claims - 1, 30)))


@performs(Revert)
def revert(context: Context, effect: Revert) -> None:
    # What is only being watched fails no step. The run's cleanup goes on with it.
    changes = Change.objects.filter(run=context.run).exclude(message=doubts.WATCHING)
    under_way = EffectRow.objects.filter(run=context.run, lane=Lane.FORWARD, claimed_until__isnull=False)
    if context.row.node != RUN_ITSELF:
        changes, under_way = changes.filter(node=context.row.node), under_way.filter(node=context.row.node)
    watchdogs = changes.filter(undo_kind=Watchdog.stored_as, outcome=Settlement.PENDING)
    changes = changes.exclude(undo_kind=Watchdog.stored_as)
    # Asked first: an effect that lands in between has left a change that this pass must see.
    more_may_come = under_way.exists()
    due = Q(outcome=Settlement.PENDING)
    # A short outage does not fail a step. An ending run moves on, and its cleanup tries again.
    patient = not Stage(context.run.stage).is_ending
    unanswered = Q(outcome=Settlement.UNVERIFIED, tries__lt=_TRIES_IN_AN_OUTAGE if patient else 0)
    if undo.revert(context, changes.filter(due | unanswered)) or more_may_come:
        raise Again(_SOON)
    if waiting := changes.filter(unanswered).first():
        raise Again(0.5, f"Waiting for the cluster: {waiting.message}")
    if context.row.node == RUN_ITSELF and collection.has_succeeded(context.run):
        context.signals += losses.of_namespaces(
            context.cluster, Run.objects.filter(pk=context.run.pk)
        ).values()
        context.signals += losses.of_patches(changes)
    # One that resists fails no step. The run's cleanup goes on with it, and takes all at the run's end.
    if context.row.node != RUN_ITSELF:
        undo.revert(context, watchdogs.exclude(pk__in=posting.on_duty(context.run)))
    if stuck := changes.filter(outcome__in=UNSETTLED).first():
        raise EffectFailed("RestoreFailed", f"{stuck.ref} could not be restored yet: {stuck.message}")


def _others_are_under_way(context: Context) -> bool:
    others = EffectRow.objects.filter(run=context.run, node_path__startswith=context.row.node_path)
    with writing_run(context.run.id):
        # Cleaning does their work too.
        others.filter(
            claimed_until=None, replies=False, kind__in=(Collect.stored_as, Prune.stored_as)
        ).delete()
    return (
        others.exclude(pk=context.row.pk)
        .exclude(lane__in=(Lane.OBSERVE, Lane.TRAILING))
        .filter(claimed_until__isnull=False)
        .exists()
    )


@performs(Clean)
def clean(context: Context, effect: Clean) -> None:
    if _others_are_under_way(context):
        raise Again(_SOON)
    path = context.row.node_path
    changes = Change.objects.filter(run=context.run, node_path__startswith=path, outcome__in=UNSETTLED)
    changes = changes.exclude(pk__in=posting.on_duty(context.run))
    entries = ManagedResource.objects.filter(tracker__run=context.run, outcome__in=UNSETTLED)
    if effect.namespace:
        is_the_namespace = entries.filter(kind="Namespace", api_version="v1", name=effect.namespace)
        entries = entries.filter(namespace=effect.namespace) | is_the_namespace
    if context.row.node == RUN_ITSELF and not context.run.tracker.collected:
        collection.collect_after(context)
    lifetimes.stop_repairing(entries)
    undo.revert(context, changes)
    if changes.filter(outcome=Settlement.PENDING).exists():
        raise Again(_SOON)
    # Only now, so that no copy holds up an undo.
    if being_copied(context.run).filter(node_path__startswith=path).exists():
        raise _again(context)
    if effect.keep_objects:
        cleanup.hold(context, list(entries))
        namespace_renewal.renew(context.cluster, entries, beyond=context.plan.spec.keep_on_failure or 0)
        note_renewal.renew_adoptions(context.cluster, entries, beyond=context.plan.spec.keep_on_failure or 0)
        entries = entries.none()
    else:
        cleanup.delete_pass(context, list(entries.order_by("-pk")))
    outcomes = {
        *changes.values_list("outcome", flat=True),
        *entries.values_list("outcome", flat=True).distinct(),
    }
    receipt.publish_progress(context.run.id)
    troubled = Settlement.PENDING not in outcomes
    # A step's stuck namespace must not hold up an ending run, whose own cleanup takes it over.
    if outcomes and not (troubled and effect.namespace and Stage(context.run.stage).is_ending):
        raise _again(context, troubled)


@performs(AwaitRecovery)
def await_recovery(context: Context, effect: AwaitRecovery) -> None:
    if recovery.look(context):
        raise _again(context)


@performs(Prune)
def prune(context: Context, effect: Prune) -> None:
    if being_copied(context.run).filter(node_path__startswith=effect.under).exists():
        raise _again(context)
    entries = ManagedResource.objects.filter(
        tracker__run=context.run,
        node_path__startswith=effect.under,
        runs_once=True,
        outcome=Settlement.PENDING,
    )
    cleanup.delete_pass(context, list(entries.order_by("-pk")))
    if entries.exists():
        raise _again(context)

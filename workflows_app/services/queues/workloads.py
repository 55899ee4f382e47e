"""Takes a QueueJob's workloads out of the cluster, with the care of a cleanup."""

from workflows_app.cluster.lookup import read_many
from workflows_app.core.checkers.base import Status
from workflows_app.core.checkers.registry import Conditions, runs_once
from workflows_app.core.model.state import Stage
from workflows_app.core.queues.room import holds_resources
from workflows_app.models import UNSETTLED, ManagedResource, Settlement
from workflows_app.services.handlers.context import Context
from workflows_app.services.handlers.endings import Again
from workflows_app.services.keeper import cleanup, evidence

_TRIES_IN_AN_ENDING = 45  # about half a minute; the run's cleanup goes on with what is left


def _failed_and_idle(context: Context, entries: list[ManagedResource]) -> list[ManagedResource]:
    found = read_many(context.cluster, [entry.ref for entry in entries])
    return [
        entry
        for entry in entries
        if isinstance(live := found[entry.ref], dict)
        and runs_once(live)
        and Conditions().check(live, {}).status is Status.FAILURE
        and not any(map(holds_resources, evidence.pods_of(context.cluster, live)))
    ]


def take_back(context: Context, for_good: bool) -> bool:
    """Waits while they are being deleted. False if one is stuck."""
    own = ManagedResource.objects.filter(tracker__run=context.run, node=context.row.node, ephemeral=False)
    left = own.filter(outcome__in=UNSETTLED)
    if for_good and context.plan.spec.keep_on_failure:
        kept = _failed_and_idle(context, list(left.filter(deleting_since=None)))
        left = left.exclude(pk__in=[entry.pk for entry in kept])
    cleanup.delete_pass(context, list(left.order_by("-pk")))
    is_patient = not Stage(context.run.stage).is_ending or context.row.claims < _TRIES_IN_AN_ENDING
    if is_patient and left.filter(outcome=Settlement.PENDING).exists():
        raise Again(min(1.0, 0.05 * context.row.claims))
    return not left.exists()

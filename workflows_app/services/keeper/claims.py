"""Puts a StatefulSet's volume claims on the receipt. Those that it made go once it has gone."""

from contextlib import suppress
from dataclasses import asdict

from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.errors import ClusterError, Forbidden
from workflows_app.cluster.read import list_objects
from workflows_app.core.kube import claim_templates
from workflows_app.core.kube.objects import Json, ObjectRef
from workflows_app.models import ManagedResource, Settlement
from workflows_app.services.store.transactions import writing, writing_alone


def _claims_in(cluster: Cluster, namespace: str) -> list[Json]:
    return list_objects(cluster, *claim_templates.CLAIM, namespace, bare=True).items


def _why_they_stay(live: Json) -> str:
    if claim_templates.are_retained(live):
        return f"{ObjectRef.of(live)} has whenDeleted: Retain."
    return "" if claim_templates.tracker_of(live) else f"{ObjectRef.of(live)} does not mark its claims."


def going_with(cluster: Cluster, live: Json) -> list[ObjectRef]:
    """What would be deleted after the object, as things are now."""
    if not claim_templates.templates_of(live) or _why_they_stay(live):
        return []
    ref, tracker = ObjectRef.of(live), claim_templates.tracker_of(live)
    claims = _claims_in(cluster, ref.namespace)
    return [ObjectRef.of(claim) for claim in claims if claim_templates.was_made_by(claim, ref.name, tracker)]


def _enlist(of: ManagedResource, claims: list[Json], outcome: Settlement, message: str = "") -> None:
    """A claim that the run lists already keeps its entry. One that was made anew gets a new one."""
    with writing_alone():
        for claim in claims:
            ref, origin = ObjectRef.of(claim), {"node": of.node, "node_path": of.node_path}
            state = {"uid": claim["metadata"]["uid"], "outcome": outcome, "message": message}
            listed = ManagedResource.objects.filter(tracker_id=of.tracker_id, identity=ref.identity)
            listed.filter(outcome=Settlement.DELETED).exclude(uid=state["uid"]).delete()
            ManagedResource.objects.get_or_create(
                tracker_id=of.tracker_id, identity=ref.identity, defaults=asdict(ref) | origin | state
            )


def _leave(cluster: Cluster, entry: ManagedResource, live: Json, why: str) -> None:
    if ManagedResource.objects.filter(
        tracker_id=entry.tracker_id, ephemeral=True, name=entry.namespace
    ).exists():
        return  # they go with the namespace
    used = [
        claim for claim in _claims_in(cluster, entry.namespace) if claim_templates.is_used_by(claim, live)
    ]
    _enlist(entry, used, Settlement.KEPT, why)


def keep_with(cluster: Cluster, entry: ManagedResource, live: Json) -> None:
    if claim_templates.templates_of(live) and entry.adoption is None:
        with suppress(ClusterError):  # they stay, listed or not
            _leave(cluster, entry, live, f"It stays with {entry.ref}.")


def before_deleting(cluster: Cluster, entry: ManagedResource, live: Json) -> None:
    """Stores what only the StatefulSet knows of its claims."""
    if not claim_templates.templates_of(live):
        return
    if why := _why_they_stay(live):
        with suppress(Forbidden):
            _leave(cluster, entry, live, why)
        return
    entry.mark = claim_templates.tracker_of(live)
    with writing():
        entry.save(update_fields=["mark", "uid"])


def follow(cluster: Cluster, entry: ManagedResource) -> bool:
    """For a StatefulSet that is gone, and so makes no more. Gives whether some are still being deleted."""
    tracker = entry.mark or str(entry.tracker_id)
    claims = _claims_in(cluster, entry.namespace)
    made = [claim for claim in claims if claim_templates.was_made_by(claim, entry.name, tracker)]
    _enlist(entry, made, Settlement.PENDING)
    listed = ManagedResource.objects.filter(tracker_id=entry.tracker_id, outcome=Settlement.PENDING)
    return listed.filter(identity__in=[ObjectRef.of(claim).identity for claim in made]).exists()

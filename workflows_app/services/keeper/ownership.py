"""Whose an object is. A label alone never decides it."""

from uuid import UUID

from django.db.models import QuerySet

from workflows_app.core import marks
from workflows_app.core.objects import Json, dig
from workflows_app.models import ManagedResource
from workflows_app.models.keeper import UNSETTLED
from workflows_app.services.database import installation_id


def was_made_for(tracker: UUID, live: Json) -> bool:
    named = dig(live, "metadata", "annotations", marks.TRACKER)
    return named == str(tracker) and marks.is_ours(live, installation_id())


def stands_for(entry: ManagedResource, live: Json) -> bool:
    """By UID; or, where a crash came between creating the object and recording its UID, by its marks."""
    return bool(live["metadata"]["uid"] == entry.uid) if entry.uid else was_made_for(entry.tracker_id, live)


def listed_elsewhere(cluster: str, entries: list[ManagedResource]) -> QuerySet[ManagedResource]:
    """The unsettled entries that other trackers have for the same names."""
    others = ManagedResource.objects.filter(
        identity__in=[entry.identity for entry in entries], outcome__in=UNSETTLED, tracker__cluster=cluster
    )
    return others.exclude(tracker_id=entries[0].tracker_id)

"""Everything that a run did to the cluster, written down before it is done."""

import uuid
from enum import StrEnum

from django.db import models

from workflows_app.core.objects import ObjectRef
from workflows_app.models.runs import Run
from workflows_app.models.sealing import SealedJSONField


class Settlement(StrEnum):
    PENDING = "pending"
    DELETED = "deleted"
    RESTORED = "restored"
    KEPT = "kept"
    IRREVERSIBLE = "irreversible"
    REPLACED = "replaced"
    BLOCKED = "blocked"
    UNVERIFIED = "unverified"


UNSETTLED = (Settlement.PENDING, Settlement.BLOCKED, Settlement.UNVERIFIED)


class ReceiptEntry(models.Model):
    node = models.PositiveIntegerField()
    node_path = models.TextField()
    api_version = models.TextField()
    kind = models.TextField()
    namespace = models.TextField()
    name = models.TextField()
    uid = models.CharField(max_length=64, default="")
    outcome = models.CharField(max_length=16, default=Settlement.PENDING.value)
    message = models.TextField(default="")

    class Meta:
        abstract = True

    @property
    def ref(self) -> ObjectRef:
        return ObjectRef(self.api_version, self.kind, self.namespace, self.name)

    @property
    def is_settled(self) -> bool:
        return self.outcome not in UNSETTLED


class ResourceTracker(models.Model):
    """Lists objects that share a lifetime."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    cluster = models.CharField(max_length=128)
    run = models.OneToOneField(Run, models.CASCADE, related_name="tracker")


class ManagedResource(ReceiptEntry):
    """An object that pullcord created, or was about to: until it has a UID it is only an intent."""

    tracker = models.ForeignKey(ResourceTracker, models.CASCADE, related_name="resources", db_index=False)
    identity = models.TextField(db_index=True)
    runs_once = models.BooleanField(default=False)
    ephemeral = models.BooleanField(default=False)  # a namespace that goes whatever it holds
    logs_saved = models.BooleanField(default=False)
    cluster_events = models.JSONField(default=list)
    deleting_since = models.FloatField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("tracker", "identity"), name="one_entry_per_object"),)


class Change(ReceiptEntry):
    """Something done to what pullcord did not create, with the way to undo it if there is one."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="changes")
    effect = models.BigIntegerField()
    undo_kind = models.CharField(max_length=64, default="")
    undo = SealedJSONField(default=dict)
    undoing_effect = models.BigIntegerField(null=True)
    tries = models.PositiveIntegerField(default=0)
    retry_at = models.FloatField(default=0)

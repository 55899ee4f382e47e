"""A run's outbox, inbox and watch list. Rows go once they are dealt with."""

from django.db import models

from workflows_app.models.runs import Run
from workflows_app.models.sealing import SealedJSONField


class EffectRow(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="effects", db_index=False)
    node = models.PositiveIntegerField()
    node_path = models.TextField(default="")
    kind = models.CharField(max_length=64)
    lane = models.CharField(max_length=16)
    payload = SealedJSONField()
    tag = models.TextField(default="")
    awaited = models.BooleanField(default=False)
    replies = models.BooleanField(default=True)
    on_exit = models.BooleanField(default=False)
    cancelled = models.BooleanField(default=False)
    not_before = models.FloatField(default=0)
    claims = models.PositiveIntegerField(default=0)  # also the fencing token
    claimed_until = models.FloatField(null=True)

    class Meta:
        indexes = (
            models.Index(fields=("run", "lane", "claimed_until")),
            models.Index(fields=("run", "node")),
        )


class SignalRow(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="signals")
    node = models.PositiveIntegerField()
    payload = SealedJSONField()


class InterestRow(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="interests", db_index=False)
    node = models.PositiveIntegerField()
    api_version = models.TextField()
    kind = models.TextField()
    namespace = models.TextField()
    key = models.TextField()  # a name, "owner/" and a UID, or empty with requirements
    requirements = models.JSONField(default=list)

    class Meta:
        indexes = (models.Index(fields=("kind", "namespace", "key")), models.Index(fields=("run", "node")))

import uuid

from django.db import models


class Installation(models.Model):
    """One row. Its id marks the objects that this database answers for."""

    uid = models.UUIDField(default=uuid.uuid4)
    key_fingerprint = models.CharField(max_length=64)
    halt = models.JSONField(null=True)  # who halted it, why and when


class Presence(models.Model):
    """A process that drives runs, for as long as it keeps renewing this."""

    id = models.CharField(primary_key=True, max_length=32)
    cluster = models.CharField(max_length=128)
    serves_all = models.BooleanField()
    expires_at = models.FloatField()


class Heartbeat(models.Model):
    """A long-running process: what it does, and what it cannot reach."""

    id = models.CharField(primary_key=True, max_length=32)
    roles = models.JSONField()
    broker_problem = models.TextField()
    cluster_problem = models.TextField()
    expires_at = models.FloatField()

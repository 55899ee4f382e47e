import uuid

from django.db import models

from workflows_app.core.access.principal import Principal
from workflows_app.models.sealing import SealedJSONField


class Exploration(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=63)
    home_namespace = models.CharField(max_length=63)
    live = models.BooleanField()
    submitted_by = models.CharField(max_length=128)
    submitter_roles = models.JSONField()
    idempotency_key = models.CharField(max_length=64, null=True, unique=True)
    request_digest = models.CharField(max_length=64, null=True)  # of the request that brought that key
    cluster = models.CharField(max_length=128)
    sandboxed = models.BooleanField()
    created_at = models.FloatField(db_index=True)
    updated_at = models.FloatField()

    application = SealedJSONField(null=True)  # the spec of the workflow that deploys and holds a copy
    course = SealedJSONField()  # a `core.explore.course.Course`
    shown = models.JSONField()  # a `core.explore.results.Results`
    abort = models.JSONField(null=True)

    active = models.BooleanField(default=True, db_index=True)  # it may still start or abort a run
    owner = models.CharField(max_length=32, default="")  # as for a run
    version = models.PositiveIntegerField(default=0)  # of two processes that decide at once, one is stored

    @property
    def is_ending(self) -> bool:
        """It was aborted, or has its verdict. Its runs may still be cleaning up."""
        return bool(self.abort or "phase" in self.shown)

    @property
    def submitter(self) -> Principal:
        return Principal(name=self.submitted_by, roles=self.submitter_roles)

from django.db import models

from workflows_app.models.sealing import SealedJSONField


class Workflow(models.Model):
    namespace = models.CharField(max_length=63)
    name = models.CharField(max_length=253)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("namespace", "name"), name="one_workflow_per_name"),)


class Revision(models.Model):
    """One distinct definition with its parameters. It never changes."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)
    spec = SealedJSONField()
    parameters = SealedJSONField()
    created_at = models.FloatField()
    stored_at = models.FloatField(default=0)  # when it was last made the workflow's head without a run
    removes = models.BooleanField(
        default=False
    )  # not the user's: its run deletes all that the workflow keeps

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("workflow", "number"), name="one_revision_per_number"),
            models.UniqueConstraint(fields=("workflow", "digest"), name="one_revision_per_content"),
        )

from django.db import models

from workflows_app.models.runs import Run


class ArtifactFile(models.Model):
    """A file that was kept, or why something was not. The rows of one pod's artifact are written together."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="artifacts", db_index=False)
    node = models.PositiveIntegerField()
    step = models.CharField(max_length=300)
    job = models.TextField()
    pod = models.TextField()
    name = models.CharField(max_length=253)
    path = models.TextField()  # within the artifact, where each job of a Group has a folder
    size = models.BigIntegerField(default=0)
    sha256 = models.CharField(max_length=64, default="")
    executable = models.BooleanField(default=False)
    key = models.CharField(max_length=100, default="")  # in the store; a link shares its target's
    problem = models.TextField(default="")

    class Meta:
        indexes = (models.Index(fields=("run", "node", "job"), name="artifacts_of_a_job"),)

from pydantic import Field

from workflows_app.core.fields import KubernetesJson, Name, Schema
from workflows_app.core.templates.base import Nature, Template
from workflows_app.core.templates.group import JobTolerance


class PodSet(Schema):
    name: Name
    replicas: int = Field(1, ge=0)
    template: KubernetesJson
    """A pod template."""


class QueueJobBody(Schema):
    queue: Name = "default"
    priority: int = 0
    pod_sets: list[PodSet] = Field(min_length=1)
    tolerate: JobTolerance = Field(default_factory=JobTolerance)


class QueueJob(Template):
    """Runs pods that are admitted all together or not at all."""

    nature = Nature.WORK

    queue_job: QueueJobBody

    def unsupported(self) -> list[str]:
        return ["QueueJob steps"]

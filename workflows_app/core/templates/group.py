from pydantic import Field

from workflows_app.core.checkers.registry import Conditions
from workflows_app.core.fields import Duration, Manifest, Schema
from workflows_app.core.templates.base import Nature, Template


class JobTolerance(Schema):
    failed_jobs: int = Field(0, ge=0)
    """How many jobs may fail without failing the step."""


class GroupBody(Conditions):
    count: int = Field(ge=0)
    job: Manifest
    """The manifest of each job, which pullcord names. `index` counts them from 0."""
    parallelism: int | None = Field(None, ge=1)
    """At most this many jobs at once."""
    interval: Duration | None = None
    """The time between one job's creation and the next."""
    tolerate: JobTolerance = Field(default_factory=JobTolerance)


class Group(Template):
    """Runs many copies of one job."""

    nature = Nature.WORK

    group: GroupBody

    def unsupported(self) -> list[str]:
        return ["Group steps"]

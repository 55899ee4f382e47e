"""The fields of a workflow apart from its templates."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from workflows_app.core.base.moments import zone_named
from workflows_app.core.kube.objects import Json
from workflows_app.core.schema.fields import CountOrPercent, Duration, Name, Schema
from workflows_app.core.schema.pod_selector import PodSelector
from workflows_app.core.schema.timetable import Timetable, zone_in

_DECLARED_NAME = r"^[A-Za-z_][-A-Za-z0-9_]*$"
ValueType = Literal["string", "integer", "number", "boolean", "list"]


class Input(Schema):
    name: str = Field(pattern=_DECLARED_NAME)
    """Read as `inputs.NAME`, in this template and in those below it."""
    type: ValueType | None = None
    """Without one, any value will do, also a mapping."""
    default: Any = None
    """Without one, the input is required."""
    enum: list[Any] | None = Field(None, min_length=1)
    description: str = ""


class Parameter(Schema):
    name: str = Field(pattern=_DECLARED_NAME)
    type: ValueType = "string"
    default: Any = None
    """Without one, the parameter is required."""
    enum: list[Any] | None = Field(None, min_length=1)
    description: str = ""
    secret: bool = False
    """The value is stored encrypted and never shown."""


class Cron(Schema):
    schedule: Timetable
    """Cron's five fields, `@daily` and the like, or `@every 6h`."""
    timezone: str = "UTC"
    """Such as Europe/Berlin."""
    concurrency_policy: Literal["Forbid", "Allow", "Replace"] = "Forbid"
    """What becomes of a slot while a run of the workflow has not finished."""
    starting_deadline_seconds: float | None = Field(None, gt=0)
    """A slot that is missed by more than this is left out."""

    @model_validator(mode="before")
    @classmethod
    def _takes_the_schedules_zone(cls, data: Any) -> Any:
        named = zone_in(str(data.get("schedule"))) if isinstance(data, dict) else None
        return {"timezone": named, **data} if named else data

    @model_validator(mode="after")
    def _knows_the_zone(self) -> Self:
        zone_named(self.timezone)
        if (named := zone_in(self.schedule)) and named != self.timezone:
            raise ValueError(f"the schedule is for {named}, but timezone is {self.timezone}; give only one")
        return self


class Safety(Schema):
    namespaces: list[str] = Field(default_factory=list)
    """Namespaces that the run may touch besides its own."""
    max_targets: int | None = Field(None, ge=1)
    """The most pods that may be under a fault at once."""
    min_healthy: CountOrPercent | None = None
    """How many ready pods a fault must leave alone."""
    healthy_selector: PodSelector | None = None
    """The pods that `minHealthy` counts; by default those of the fault's own selector."""


class GarbageCollection(Schema):
    mode: Literal["active", "passive"] = "active"
    revision_history_limit: int = Field(10, ge=0)


class WorkflowSpec(Schema):
    entry: Name = ""
    """The first template. Only a library of templates with inputs may have none."""
    parameters: list[Parameter] = Field(default_factory=list)
    timeout: Duration = 24 * 3600
    """The run fails after this long."""
    on_exit: Name | None = None
    """A template that runs at every end, abort included."""
    on_exit_timeout: Duration = 300
    ephemeral_namespace: bool = False
    """Run in a fresh namespace, deleted at the end."""
    keep_on_failure: Duration | None = None
    """How long a failed run's objects stay for debugging."""
    locks: list[Name] = Field(default_factory=list)
    """Names that only one run holds at a time; the others wait in order."""
    cron: Cron | None = None
    """When a server runs the workflow, once it is stored with `pullcord workflow apply`."""
    safety: Safety = Field(default_factory=Safety)
    gc: GarbageCollection = Field(default_factory=GarbageCollection)


@dataclass(frozen=True)
class Definition:
    """A loaded file, in pullcord's own dialect and with its `${{ }}` still in place."""

    name: str
    namespace: str | None
    spec: Json
    borrows_name: bool = False  # from an object in a file that holds no workflow
    # Only while it uses stored workflows: the file, line, column and written path for paths of `spec`.
    places: dict[str, tuple[str, int, int, str]] = field(default_factory=dict, compare=False, repr=False)

"""The fields of every template, and the hooks through which the engine asks it to decide."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from workflows_app.core.checkers.classifier import JobClass
from workflows_app.core.expressions import render
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.effects import Effect
from workflows_app.core.model.signals import Answer, Outcome, Sighting
from workflows_app.core.model.state import Children, NodeState, Phase
from workflows_app.core.schema.backoff import Backoff
from workflows_app.core.schema.fields import Duration, Expression, Name, Regex, Schema
from workflows_app.core.schema.intents import Intent
from workflows_app.core.schema.workflow import Input, WorkflowSpec
from workflows_app.core.steps.step import Step

Reference = tuple[tuple[str | int, ...], str]  # the path of a field, and the template it names
# A result's fields, each with its own: none for a number, a text or a list, and None where any may come.
Fields = dict[str, "Fields | None"]
# As a key, these stand for each one that the template declares.
EACH_OUTPUT, EACH_METRIC = "<output>", "<metric>"
COMMON_NAMES: Fields = {
    "phase": {},
    "startedAt": {},
    "finishedAt": {},
    "jobs": {job_class.value: {} for job_class in JobClass},
    "outputs": {EACH_OUTPUT: None},
    "metrics": {EACH_METRIC: {}},
}
DEFAULT_BACKOFF = Backoff.model_construct()


class Nature(Enum):
    """What a deadline means to a step."""

    LASTING = auto()  # it has done its job
    WORK = auto()  # it is stopped
    WAIT = auto()  # it has failed
    PARENT = auto()  # it ends its children


@dataclass(frozen=True)
class Presentation:
    """How a step type shows itself in the API, the reports and the dashboard."""

    icon: str = "M4 4h16v16H4z"  # an SVG path, stroked in a square of 24
    children: Children | None = None  # for a type that only holds other steps
    is_fault: bool = False
    has_objects: bool = False  # with logs and events to show, even where it has no job
    has_many_jobs: bool = False
    details: dict[str, str] = field(default_factory=dict)  # labels for those of its results that people see


class RetryPolicy(Schema):
    limit: int = Field(ge=0)
    """How many more attempts may follow the first."""
    backoff: Backoff = Field(default_factory=Backoff)


class Metric(Schema):
    value: Expression | None = None
    regex: Regex | None = None
    """Searched in `stdout`; the first group of the last match is the number."""
    unit: str | None = None
    better: Literal["higher", "lower"] | None = None
    max_regression: str | None = Field(None, pattern=r"^[0-9]+(\.[0-9]+)?%$")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.value is None) == (self.regex is None):
            raise ValueError("give either value or regex")
        if self.max_regression and not self.better:
            raise ValueError("maxRegression needs better: higher or lower")
        return self


class Template(Schema):
    nature: ClassVar[Nature]
    own_names: ClassVar[Fields] = COMMON_NAMES  # its results, as `lint` knows them
    presentation: ClassVar[Presentation] = Presentation()  # its summary is its docstring

    name: Name
    template_type: str
    inputs: list[Input] = Field(default_factory=list)
    """The arguments that it takes. It then runs only through `use`."""
    deadline: Duration | None = None
    """The planned end, counted from the step's start."""
    timeout: Duration | None = None
    """The step fails if it has not finished by then."""
    when: Expression | None = None
    """If false, the step is skipped."""
    retry: RetryPolicy | None = None
    allow_failure: bool = False
    """The step shows Failed, but its parent does not count it."""
    continue_on_failure: bool = False
    """The other children, branches or instances go on after one fails."""
    for_each: list[Any] | Expression | None = None
    """A list, or an expression that gives one: one instance for each `item`."""
    for_each_parallelism: int = Field(1, ge=1)
    as_: str | None = Field(None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """Binds the item to this name for all descendants."""
    background: bool = False
    """Later steps start once this one is established; it is ended when they are done."""
    allow_early_end: bool = False
    system: bool = False
    """Background, and the run is aborted if it ends by itself."""
    ephemeral_namespace: bool = False
    """Each instance runs in a fresh namespace."""
    outputs: dict[str, Expression] = Field(default_factory=dict)
    metrics: dict[str, Metric] = Field(default_factory=dict)
    expect: list[Expression] = Field(default_factory=list)
    """Expressions that must hold at the end."""

    # What the loader and the checks before a run ask

    def references(self) -> list[Reference]:
        return []

    @classmethod
    def results_of(cls, source: Json) -> Fields:
        """For a type whose results depend on how the template is written."""
        return cls.own_names

    def needs_end(self) -> bool:
        """Whether it lasts until something else ends it."""
        return self.nature is Nature.LASTING and self.planned_seconds is None

    def needs_containers(self) -> bool:
        """Whether it is meaningless on a simulated node."""
        return False

    def obstacles(self, spec: WorkflowSpec, namespace: str) -> Iterator[str]:
        """Why a run with this step is refused, whoever starts it."""
        return iter(())

    def foreseen_effects(self, namespace: str) -> Iterator[Effect]:
        """So that confinement can refuse a run before it starts. Each real effect is checked again."""
        return iter(())

    def intents(self, namespace: str) -> Iterator[Intent]:
        """What `pullcord plan` lists, and the permissions that are checked before a run."""
        return iter(())

    @classmethod
    def intents_as_written(cls, source: Json, namespace: str) -> Iterator[Intent]:
        """Those that hold even where the template depends on items or on other steps."""
        return iter(())

    @classmethod
    def may_define_kinds(cls, source: Json, is_known: bool) -> bool:
        """Whether later steps may use kinds that the cluster lacks. `is_known`: it has given `intents`."""
        return False

    @classmethod
    def inner_templates(cls, source: Json) -> list[Json]:
        """Templates that are written inside this one."""
        return []

    @classmethod
    def render_source(cls, source: Json, scope: Mapping[str, Any]) -> Json:
        """Expressions stay as written: a value must never become part of one."""
        expressions = {
            key: source[key] for key in ("outputs", "expect", "conditionalBranches") if key in source
        }
        return {**render({key: source[key] for key in source.keys() - expressions}, scope), **expressions}

    @property
    def planned_seconds(self) -> float | None:
        return self.deadline

    def manifests(self, namespace: str, label: str) -> list[Json]:
        """What people are shown that the step with this label asks the cluster for."""
        return []

    # The decision

    def start(self, step: Step) -> None:
        raise NotImplementedError

    def on_outcome(self, step: Step, outcome: Outcome) -> None: ...

    def on_sighting(self, step: Step, sighting: Sighting) -> None: ...

    def on_answer(self, step: Step, answer: Answer) -> None: ...

    def on_timer(self, step: Step, name: str) -> None: ...

    def on_child_established(self, step: Step, child: NodeState) -> None: ...

    def on_child_finished(self, step: Step, child: NodeState) -> None: ...

    @property
    def poll_backoff(self) -> Backoff:
        return DEFAULT_BACKOFF

    def poll(self, step: Step) -> Effect | None:
        """The effect that finds out what a watch may have missed."""
        return None

    def last_look(self, step: Step) -> Effect | None:
        """The effect that finds out what a fault has just done to its jobs, before `end`."""
        return None

    def end(self, step: Step) -> None:
        """Its deadline or an ancestor's has come, or the steps beside this background step are done."""
        waiting = step.node.message
        if self.nature is Nature.WAIT:
            step.fail("Timeout", f"Its time was up. {waiting}".strip())
        elif not step.node.control.established:
            step.fail("NeverStarted", f"Its time was up before it had started. {waiting}".strip())
        elif self.nature is Nature.WORK:
            step.conclude(Phase.STOPPED, "EndedAsPlanned")
        else:
            step.conclude(Phase.SUCCEEDED, "EndedAsPlanned")

    def wind_down(self, step: Step) -> None:
        """Called once, when the step has its verdict, to stop what it started."""


class Usage(Template):
    """Runs a copy of another template. The loader puts that copy in its place."""

    template_type: str = ""
    use: str
    """A template of this file, or `./FILE#TEMPLATE`, or `workflow:NAME#TEMPLATE` for a stored workflow."""
    with_: dict[str, Any] = Field(default_factory=dict)
    """A value for each of its inputs."""


def earliest(*durations: float | None) -> float | None:
    return min((seconds for seconds in durations if seconds is not None), default=None)

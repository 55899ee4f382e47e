"""What is stored about a run, as the decisions see it."""

from enum import StrEnum
from typing import Literal, NamedTuple

from pydantic import Field

from workflows_app.core.base.records import Record
from workflows_app.core.checkers.classifier import JobClass, no_jobs
from workflows_app.core.kube.objects import Json, ObjectRef

# Effects and signals that belong to the run itself carry this in place of a node's id.
RUN_ITSELF = 0


class Phase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    TERMINATING = "Terminating"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    STOPPED = "Stopped"
    ABORTED = "Aborted"
    SKIPPED = "Skipped"

    @property
    def is_final(self) -> bool:
        return self not in OPEN_PHASES


OPEN_PHASES = (Phase.PENDING, Phase.RUNNING, Phase.TERMINATING)


class Stage(StrEnum):
    NEW = "new"
    PREPARING = "preparing"
    RUNNING = "running"
    REVERTING = "reverting"
    STOPPING = "stopping"
    EXITING = "exiting"
    RESTORING = "restoring"
    HOLDING = "holding"
    CLEANING = "cleaning"
    DONE = "done"

    @property
    def is_ending(self) -> bool:
        return self not in (Stage.NEW, Stage.PREPARING, Stage.RUNNING)


class CleanupState(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    HELD = "held"
    BLOCKED = "blocked"
    COMPLETE = "complete"


class Verdict(NamedTuple):
    phase: Phase
    reason: str
    message: str = ""


class StepError(Exception):
    """Fails the node whose decision raised it."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


# What a node's children are to it. The nodes around items and attempts are the engine's own wrappers.
Children = Literal["together", "inOrder", "items", "attempts", "firings"]
WRAPPING: tuple[Children, ...] = ("items", "attempts")
AbortSource = Literal["user", "statusCheck", "system", "halt", "signal", "load"]


class Abort(Record):
    by: str
    reason: str
    source: AbortSource
    requested_at: float

    @property
    def is_automatic(self) -> bool:
        return self.source in ("statusCheck", "system", "load")


class Doubt(Record):
    """A warning: it weakens a pass, and fails a strict run."""

    node: int
    step: str
    reason: str
    message: str


class FaultWindow(Record):
    """When a fault was at work, for the checks that ought to have seen it."""

    step: str
    namespace: str
    lasts: bool  # a kill does not: its window is its aftermath
    requested_at: float
    injected_at: float | None = None
    until: float | None = None


class RunControl(Record):
    verdict: Verdict | None = None
    nodes: int = 0
    root: int | None = None
    exit_root: int | None = None
    due_at: float | None = None  # the end of the present stage: a timeout, or the hold
    has_parked: bool = False
    awaits_locks: bool = False
    faults: dict[int, FaultWindow] = Field(default_factory=dict)  # by node: the open and the latest ones
    installed: list[str] = Field(default_factory=list)  # Apply steps whose objects were kept at submission
    rollback: bool = False


class RunState(Record):
    id: str
    name: str
    namespace: str
    seed: int
    baseline: Json | None = None
    phase: Phase = Phase.PENDING
    reason: str = ""
    message: str = ""
    stage: Stage = Stage.NEW
    started_at: float | None = None
    finished_at: float | None = None
    jobs: dict[str, int] = Field(default_factory=no_jobs)
    cleanup_state: CleanupState = CleanupState.PENDING
    control: RunControl = Field(default_factory=RunControl)
    warnings: list[Doubt] = Field(default_factory=list)
    # Set by people.
    strict: bool = False
    abort: Abort | None = None
    paused: bool = False
    forced: bool = False
    hold_released: bool = False


class NodeControl(Record):
    background: bool = False
    system: bool = False
    tolerated: bool = False
    wrapped: bool = False  # an instance of a forEach or an attempt of a retry
    launched: bool = False
    deadline_at: float | None = None
    prepared: bool = False  # its template is rendered and valid
    active: bool = False  # its template's `start` has been called
    established: bool = False
    ending: bool = False  # its planned end has come
    told_to_end: bool = False  # by its parent
    verdict: Verdict | None = None
    cause: str = ""  # the step whose failure the verdict repeats
    own_namespace: bool = False
    assessed: bool = False
    open_children: int = 0
    awaited: int = 0
    watching: bool = False
    polls: int = 0
    after_last_poll: str = ""  # the timer, or the end, that waits for it
    timers: dict[str, float] = Field(default_factory=dict)


class NodeState(Record):
    number: int
    parent: int | None
    path: str  # the numbers from the root down to this node, each followed by "/"
    position: int = 0
    depends_on: list[int] = Field(default_factory=list)  # in a DAG: the siblings that it waits for
    template: str
    type: str
    namespace: str
    on_exit: bool = False
    attempt: int = 1
    items: Json = Field(default_factory=dict)
    phase: Phase = Phase.PENDING
    reason: str = ""
    message: str = ""
    started_at: float | None = None
    finished_at: float | None = None
    wake_at: float | None = None
    parked: bool = False  # launched while the run was paused
    jobs: dict[str, int] = Field(default_factory=no_jobs)
    results: Json = Field(default_factory=dict)
    outputs: Json = Field(default_factory=dict)
    metrics: Json = Field(default_factory=dict)
    records: list[Json] = Field(default_factory=list)
    rendered: Json | None = None  # only where the template holds ${{ }}
    memory: Json = Field(default_factory=dict)
    control: NodeControl = Field(default_factory=NodeControl)

    @property
    def lineage(self) -> list[int]:
        """This node, then its ancestors from the closest."""
        return [int(part) for part in reversed(self.path.split("/")[:-1])]


class JobState(Record):
    node: int
    key: str
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str = ""
    job_class: JobClass = JobClass.PENDING
    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    stuck_since: float | None = None

    @property
    def ref(self) -> ObjectRef:
        return ObjectRef(self.api_version, self.kind, self.namespace, self.name)

"""The public shape of what is stored: for the API, its sockets, the event log and the CLI."""

from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema
from pydantic.alias_generators import to_camel

from workflows_app.core.base.moments import format_moment
from workflows_app.core.base.wording import counted
from workflows_app.core.checkers.classifier import JobClass
from workflows_app.core.kube.objects import Json
from workflows_app.core.kube.redaction import MASK, Redactor
from workflows_app.core.model.state import AbortSource, Children, CleanupState, NodeState, Phase, Stage
from workflows_app.core.templates.registry import TEMPLATE_TYPES, WRAPPER_TYPES, type_named
from workflows_app.models import Readiness, Run, Settlement
from workflows_app.services.store.revision_cache import is_deletion

Moment = Annotated[
    str,
    BeforeValidator(lambda value: value if isinstance(value, str) else format_moment(value)),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
AbortStage = Literal["requested", "reverting", "stopping", "cleaning", "done"]
Action = Literal["abort", "force", "pause", "resume", "rerun", "delete"]

_ABORT_STAGES: dict[str, AbortStage] = {
    Stage.REVERTING: "reverting",
    Stage.STOPPING: "stopping",
    Stage.EXITING: "stopping",
    Stage.RESTORING: "cleaning",
    Stage.CLEANING: "cleaning",
    Stage.HOLDING: "done",
    Stage.DONE: "done",
}


class View(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        from_attributes=True,
        defer_build=True,
        use_attribute_docstrings=True,
    )

    @classmethod
    def show(cls, source: object) -> Json:
        return cls.model_validate(source, by_alias=False, by_name=True).model_dump(mode="json")


class JobCounts(View):
    pending: int
    running: int
    successful: int
    failed: int
    terminating: int
    stopped: int


class AbortView(View):
    by: str
    reason: str
    source: AbortSource
    requested_at: Moment
    stage: AbortStage
    force: bool


class CleanupView(View):
    state: CleanupState
    remaining: int
    total: int
    held_until: Moment | None


class WarningView(View):
    node: int
    step: str
    reason: str
    message: str


class CauseView(View):
    node: int
    step: str
    """The template's name, with its item if it is in a loop."""
    message: str


class RunView(View):
    id: str
    name: str
    namespace: str
    revision: int
    phase: Phase
    reason: str
    message: str
    cause: CauseView | None = None
    """The step that failed the run or aborted it. Null if no step did, as with a timeout of the whole run."""
    warnings: list[WarningView] = []
    """Doubts that did not fail the run, such as a fault that was in effect for less than planned."""
    strict: bool = False
    """Whether a warning fails the run."""
    paused: bool
    simulated: bool
    sandboxed: bool
    mirrored: bool = False
    """Chaos Mesh runs it; pullcord only shows it, and can abort it."""
    unattended: bool = False
    """It is unfinished, and no live process drives it. Only `listRuns` and `getRun` look for that."""
    submitted_by: str
    submitted_to: str
    """The namespace; it differs from `namespace` where the run has one of its own."""
    deletion: bool = False
    """It deletes its workflow, with all that this keeps, and cannot be run again."""
    exploration: UUID | None = None
    """The exploration that started it."""
    rerun_of: UUID | None = None
    """The run that it repeats."""
    parameters: dict[str, Any]
    created_at: Moment
    started_at: Moment | None
    finished_at: Moment | None
    jobs: JobCounts
    abort: AbortView | None
    cleanup: CleanupView
    actions: list[Action]
    """What can be done to the run now."""
    seq: int
    """The last event that this state includes."""


class MetricView(View):
    value: float
    unit: str | None
    better: Literal["higher", "lower"] | None
    max_regression: str | None
    minimum: float | None = None
    """This and the fields below describe a metric that was taken from several jobs."""
    median: float | None = None
    p95: float | None = None
    maximum: float | None = None
    sum: float | None = None
    count: int | None = None


class ProbeCounts(View):
    total: int
    failed: int
    longest_outage_seconds: float
    last_recovered_at: Moment | None
    longest_gap_seconds: float = 0
    """The most that its probes fell behind their schedule."""


class LoadFigures(View):
    requests: int
    errors: int
    error_rate: float | None
    dropped: int
    """Requests that were due, but that the generator could not send."""
    p50: float | None
    """In milliseconds, as the other percentiles are."""
    p95: float | None
    p99: float | None


class LoadWindow(LoadFigures):
    name: str
    kind: Literal["before", "fault", "after"]
    started_at: Moment
    finished_at: Moment
    recovery_seconds: float | None
    reason: str
    """Empty if it passed."""
    message: str


class LoadView(LoadFigures):
    recovery_seconds: float | None
    windows: list[LoadWindow]
    limits: dict[str, float]
    """By the names of the figures, and in their units."""
    limits_during: dict[str, float]


class LoadPoint(LoadFigures):
    """Over several seconds, the counts are sums, and the error rate and percentiles the worst second's."""

    at: Moment
    seconds: int


class LoadSeriesView(LoadView):
    node: int
    template: str
    points: list[LoadPoint]


class Detail(View):
    label: str
    value: str


class NodeView(View):
    id: int
    parent: int | None
    position: int
    depends_on: list[int] = []
    """In a DAG, the ids of the tasks that must end first."""
    template: str
    type: str
    """The `templateType`, or ForEach or Retry for the node around instances or attempts."""
    namespace: str
    phase: Phase
    reason: str
    message: str
    attempt: int
    items: dict[str, Any]
    background: bool
    on_exit: bool
    started_at: Moment | None
    finished_at: Moment | None
    deadline_at: Moment | None
    jobs: JobCounts
    exit_code: int | None
    outputs: dict[str, Any]
    metrics: dict[str, MetricView]
    probes: ProbeCounts | None
    injected_at: Moment | None = None
    """When a fault was seen to be in place on all its targets."""
    in_effect_seconds: float | None = None
    """Once a lasting fault has ended: for how long it was in place on a live target."""
    targets: list[str] | None = None
    """The pods that a fault hit, each as namespace/name."""
    evidence: dict[str, int | float] | None = None
    """What a fault was seen to do, as counts by name."""
    load: LoadView | None = None
    """A load's figures, once it has its verdict. `listLoads` has them while it runs."""
    details: list[Detail] = []
    """Further results, as its type words them."""


class StepTypeView(View):
    summary: str
    icon: str
    """An SVG path, to be stroked in a square of 24."""
    children: Children | None
    """What they are to it, if it only holds other steps."""
    is_fault: bool
    has_objects: bool
    """Whether it has logs and events even without jobs."""
    has_many_jobs: bool
    """Whether its manifests are the patterns that its jobs are made from."""


class StepTypesView(View):
    types: dict[str, StepTypeView]


class ProbeView(View):
    node: int
    at: Moment
    passed: bool
    value: float | None
    message: str


class JobView(View):
    model_config = ConfigDict(alias_generator=lambda name: "class" if name == "job_class" else to_camel(name))

    node: int
    api_version: str
    kind: str
    namespace: str
    name: str
    job_class: JobClass
    reason: str
    message: str
    exit_code: int | None


class EventView(View):
    seq: int
    type: str
    at: Moment
    data: dict[str, Any]


class EntryView(View):
    api_version: str
    kind: str
    namespace: str
    name: str
    node: int
    outcome: Settlement
    message: str


class ClusterEventView(View):
    type: str
    reason: str
    message: str
    object: str
    at: str | None


class ResourceView(EntryView):
    uid: str
    cluster_events: list[ClusterEventView]


class RecoveryView(View):
    state: Readiness
    message: str


class ReceiptEntryView(EntryView):
    recovery: RecoveryView | None = None
    """Whether the object, or the workload that it belongs to, is ready again after the run."""


class ReceiptView(View):
    verified: bool
    entries: list[ReceiptEntryView]
    recovery: RecoveryView | None = None
    """The worst of the entries' states, and a summary of all. It has no bearing on `verified`."""


class LogView(View):
    node: int
    template: str
    namespace: str
    pod: str
    container: str
    text: str


def _actions(run: Run) -> list[Action]:
    stage = Stage(run.stage)
    if run.mirrored:
        return ["delete"] if stage is Stage.DONE else [] if run.abort else ["abort"]
    may_repeat = run.finished_at and not (run.exploration or is_deletion(run.revision_id))
    again: list[Action] = ["rerun"] if may_repeat else []
    if stage is Stage.DONE:
        return [*again, "delete"]
    if not stage.is_ending and not run.abort:
        return ["abort", "resume" if run.paused else "pause"]
    actions: list[Action] = [] if run.hold_released else ["abort"]
    if stage is Stage.EXITING and not run.forced:
        actions.append("force")
    return [*actions, *again]


def show_run(run: Run) -> Json:
    same = {
        name: getattr(run, name) for name in RunView.model_fields.keys() - {"revision"} if hasattr(run, name)
    }
    abort = run.abort and {
        **run.abort,
        "stage": _ABORT_STAGES.get(run.stage, "requested"),
        "force": run.forced,
    }
    cleanup = {
        "state": run.cleanup_state,
        "remaining": run.cleanup_remaining,
        "total": run.cleanup_total,
        "held_until": run.control["due_at"] if run.stage == Stage.HOLDING else None,
    }
    return RunView.show(
        {
            **same,
            "id": str(run.id),
            "submitted_to": run.home_namespace,
            "revision": run.revision_number,
            "deletion": is_deletion(run.revision_id),
            "parameters": run.shown_parameters,
            "abort": abort,
            "cleanup": cleanup,
            "actions": _actions(run),
            "seq": run.last_seq,
        }
    )


def _shown_phase(node: NodeState) -> Phase:
    """To the engine, a group has begun as soon as it creates jobs; to people, when the first one runs."""
    has_none_running = type_named(node.type).presentation.has_many_jobs and node.jobs["pending"] == sum(
        node.jobs.values()
    )
    return Phase.PENDING if node.phase is Phase.RUNNING and has_none_running else node.phase


def show_node(node: NodeState, redactor: Redactor) -> Json:
    probes = node.results.get("probes")
    # A metric must be a number, so one that is a secret is listed among the details.
    secret = [
        name for name, metric in node.metrics.items() if any(map(redactor.is_secret_number, metric.values()))
    ]
    labels = type_named(node.type).presentation.details
    details = [
        (label, counted(value) if isinstance(value, dict) else str(value))
        for name, label in labels.items()
        if (value := node.results.get(name, {})) != {}
    ]
    details += [(name, MASK) for name in secret]
    has_judged_a_load = node.control.verdict and "windows" in node.results
    shown = NodeView.show(
        {
            **vars(node),
            "id": node.number,
            "phase": _shown_phase(node),
            "background": node.control.background,
            "deadline_at": node.control.deadline_at,
            "exit_code": node.results.get("exitCode"),
            "metrics": {
                name: MetricView.model_validate(
                    {"unit": None, "better": None, "maxRegression": None, **metric}
                )
                for name, metric in node.metrics.items()
                if name not in secret
            },
            "probes": probes and ProbeCounts.model_validate(probes),
            "injected_at": node.results.get("injectedAt"),
            "in_effect_seconds": node.results.get("inEffectSeconds"),
            "targets": node.results.get("targets"),
            "evidence": node.results.get("evidence"),
            "load": LoadView.model_validate(node.results) if has_judged_a_load else None,
            "details": [{"label": label, "value": value} for label, value in details],
        }
    )
    return redactor.record(shown)


def show_step_types() -> Json:
    types = {
        name: {**vars(model.presentation), "summary": (model.__doc__ or "").partition("\n")[0]}
        for name, model in (TEMPLATE_TYPES | WRAPPER_TYPES).items()
    }
    return StepTypesView.show({"types": types})

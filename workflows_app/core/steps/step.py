"""All that a template's decision can see and do."""

from random import Random
from typing import Any, Protocol, TypeVar

from workflows_app.core.base.records import Stored
from workflows_app.core.checkers.classifier import JobClass
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json, ObjectRef
from workflows_app.core.model.effects import Effect, Interest, Lane
from workflows_app.core.model.state import (
    Abort,
    AbortSource,
    Doubt,
    FaultWindow,
    JobState,
    NodeState,
    Phase,
    Verdict,
)
from workflows_app.core.steps.scope import own_results, scope_of
from workflows_app.core.steps.workspace import Request, Workspace

Memory = TypeVar("Memory", bound=Stored)
POLL, DEADLINE, TIMEOUT = "poll", "deadline", "timeout"
_MOST_WARNINGS = 100


class NodeTree(Protocol):
    """What a step may ask of the engine."""

    workspace: Workspace

    def reserve(self, count: int) -> None: ...
    def spawn(
        self, parent: NodeState, template: str, position: int, items: Json | None = None
    ) -> NodeState: ...
    def launch(self, node: NodeState) -> None: ...
    def end(self, node: NodeState) -> None: ...
    def skip(self, node: NodeState, reason: str, message: str) -> None: ...
    def establish(self, step: "Step") -> None: ...
    def conclude(self, step: "Step", verdict: Verdict, cause: str) -> None: ...
    def poll(self, step: "Step") -> None: ...
    def schedule_poll(self, step: "Step") -> None: ...


class Step:
    def __init__(self, tree: NodeTree, node: NodeState) -> None:
        self.node = node
        self.tree = tree
        self.workspace = tree.workspace
        self.run, self.plan, self.now = tree.workspace.run, tree.workspace.plan, tree.workspace.now
        self._memories: dict[str, Stored] = {}
        self._latest_requests: dict[type[Effect], Request] = {}

    # Its own state

    @property
    def namespace(self) -> str:
        return self.node.namespace

    @property
    def label(self) -> str:
        return marks.step_label(self.run.id, self.node.number)

    @property
    def concluded(self) -> bool:
        return self.node.control.verdict is not None

    @property
    def scope(self) -> dict[str, Any]:
        return scope_of(self.workspace, self.node)

    @property
    def scope_with_results(self) -> dict[str, Any]:
        return {**self.scope, **own_results(self.node, self.now)}

    @property
    def faults_near(self) -> dict[int, FaultWindow]:
        """By node. Instances that have a namespace each do not concern one another."""
        return {
            number: fault
            for number, fault in self.run.control.faults.items()
            if self.run.namespace in (fault.namespace, self.namespace) or fault.namespace == self.namespace
        }

    def random(self, purpose: object) -> Random:
        """The same draws however often a decision is repeated."""
        return Random(f"{self.run.seed}/{self.node.number}/{purpose}")

    def memory(self, kind: type[Memory]) -> Memory:
        """State that the template keeps between decisions. Changes to it are stored."""
        if kind.stored_as not in self._memories:
            self._memories[kind.stored_as] = kind.model_validate(self.node.memory.get(kind.stored_as, {}))
        memory = self._memories[kind.stored_as]
        assert isinstance(memory, kind)
        return memory

    def store(self) -> None:
        if self.node.phase.is_final:
            self.node.memory = {}
        else:
            self.node.memory |= {name: kept.model_dump(mode="json") for name, kept in self._memories.items()}
        self.node.wake_at = min(self.node.control.timers.values(), default=None)

    def report(self, reason: str, message: str) -> None:
        """Says what the node waits for."""
        if not self.concluded:
            self.node.reason, self.node.message = reason, message

    def warn(self, reason: str, message: str) -> None:
        """Once for each step and reason."""
        node, known = self.node, self.run.warnings
        is_new = not any((each.node, each.reason) == (node.number, reason) for each in known)
        if is_new and len(known) < _MOST_WARNINGS:
            known.append(Doubt(node=node.number, step=node.template, reason=reason, message=message))

    def note(self, kind: str, data: Json) -> None:
        self.workspace.decision.notes.append((kind, {"node": self.node.number, **data}))

    def establish(self) -> None:
        self.tree.establish(self)

    def conclude(self, phase: Phase, reason: str, message: str = "", cause: str = "") -> None:
        """The first verdict stands. The node finishes once all that it started has wound down."""
        self.tree.conclude(self, Verdict(phase, reason, message), cause)

    def fail(self, reason: str, message: str) -> None:
        self.conclude(Phase.FAILED, reason, message)

    def adopt_verdict(self, child: NodeState) -> None:
        cause = child.control.cause
        message = child.message if cause else f"{child.template}: {child.message}"
        self.conclude(child.phase, child.reason, message, cause or child.template)

    def abort_run(self, source: AbortSource, reason: str) -> None:
        if self.run.abort is None and not self.run.stage.is_ending:
            self.run.abort = Abort(by=self.node.template, reason=reason, source=source, requested_at=self.now)

    # Time

    def set_timer(self, name: str, at: float) -> None:
        self.node.control.timers[name] = at

    def clear_timer(self, name: str) -> None:
        self.node.control.timers.pop(name, None)

    # The world

    def request(self, effect: Effect, tag: str = "", replies: bool = True) -> None:
        awaited = replies and effect.lane not in (Lane.OBSERVE, Lane.TRAILING)
        self.node.control.awaited += awaited
        request = Request(self.node.number, effect, tag, awaited, replies, self.node.on_exit)
        self.workspace.decision.requests.append(request)
        self._latest_requests[type(effect)] = request

    def latest_request(self, kind: type[Effect]) -> Request | None:
        """Made in this same decision, so that its effect can still take on more work."""
        return self._latest_requests.get(kind)

    def watch(self, interest: Interest) -> None:
        """Sightings follow until the node finishes, with the template's `poll` as the safety net."""
        self.workspace.decision.interests.append((self.node.number, interest))
        if not self.node.control.watching:
            self.node.control.watching = True
            self.tree.schedule_poll(self)

    def poll_now(self) -> None:
        self.tree.poll(self)

    # Jobs

    def count_jobs(self, job_class: JobClass, change: int) -> None:
        self.run.jobs[job_class.value] += change
        for number in self.node.lineage:
            self.workspace.node(number).jobs[job_class.value] += change

    def _job_key(self, ref: ObjectRef) -> str:
        # A manifest does not say whether its kind is namespaced.
        return f"{ref.group}/{ref.kind}/{ref.namespace or self.namespace}/{ref.name}"

    def add_job(self, ref: ObjectRef, uid: str = "") -> JobState:
        self.count_jobs(JobClass.PENDING, 1)
        job = JobState(
            node=self.node.number,
            key=self._job_key(ref),
            api_version=ref.api_version,
            kind=ref.kind,
            namespace=ref.namespace,
            name=ref.name,
            uid=uid,
        )
        return self.workspace.add_job(job)

    def job(self, ref: ObjectRef) -> JobState | None:
        return self.workspace.job(self.node.number, self._job_key(ref))

    def open_jobs(self) -> list[JobState]:
        return self.workspace.open_jobs(self.node.number)

    def move_job(self, job: JobState, job_class: JobClass, reason: str = "", message: str = "") -> None:
        if job_class is not job.job_class:
            self.count_jobs(job.job_class, -1)
            self.count_jobs(job_class, 1)
        job.job_class, job.reason, job.message = job_class, reason, message

"""One decision's view of a run: it loads only what it touches, and collects what it changes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

from workflows_app.core.kube.objects import Json
from workflows_app.core.model.effects import Effect, Interest
from workflows_app.core.model.state import Children, JobState, NodeState, RunState
from workflows_app.core.model.tuning import Tuning


class PlanFacts(Protocol):
    """What a step may know of its workflow."""

    params: Json
    tuning: Tuning
    templates: dict[str, Json]

    @property
    def reads_stdout(self) -> bool: ...
    @property
    def artifacts_read(self) -> frozenset[str]: ...
    def children_of(self, node: NodeState) -> Children | None: ...


class Snapshot(Protocol):
    """The stored state, read-only. Every call returns fresh copies."""

    def node(self, number: int) -> NodeState: ...
    def open_children(self, parent: int) -> Iterable[NodeState]: ...
    def due_nodes(self, now: float) -> Iterable[NodeState]: ...
    def parked_nodes(self) -> Iterable[NodeState]: ...
    def finished_nodes(self, template: str, under: str, outside: str) -> Iterable[NodeState]: ...
    def job(self, node: int, key: str) -> JobState | None: ...
    def open_jobs(self, node: int) -> Iterable[JobState]: ...


@dataclass(frozen=True, slots=True)
class Request:
    node: int
    effect: Effect
    tag: str = ""
    awaited: bool = False
    replies: bool = True
    on_exit: bool = False


@dataclass
class Decision:
    run: RunState
    nodes: dict[int, NodeState] = field(default_factory=dict)  # all that were read; some are unchanged
    jobs: dict[tuple[int, str], JobState] = field(default_factory=dict)
    requests: list[Request] = field(default_factory=list)
    interests: list[tuple[int, Interest]] = field(default_factory=list)
    unwatched: set[int] = field(default_factory=set)
    cancelled: set[int] = field(default_factory=set)  # nodes whose waiting forward effects are dropped
    notes: list[tuple[str, Json]] = field(default_factory=list)  # events beyond changes of state
    consumed: list[int] = field(default_factory=list)
    defects: list[Exception] = field(default_factory=list)


class Workspace:
    def __init__(self, plan: PlanFacts, run: RunState, snapshot: Snapshot, now: float) -> None:
        self.plan, self.run, self.now = plan, run, now
        self.decision = Decision(run)
        self._snapshot = snapshot
        self._new_children: dict[int | None, list[NodeState]] = {}
        self._by_template: dict[str, list[NodeState]] = {}
        self._jobs_by_node: dict[int, list[JobState]] = {}

    def _hold(self, node: NodeState) -> NodeState:
        if node.number not in self.decision.nodes:
            self.decision.nodes[node.number] = node
            self._by_template.setdefault(node.template, []).append(node)
        return self.decision.nodes[node.number]

    def node(self, number: int) -> NodeState:
        return self.decision.nodes.get(number) or self._hold(self._snapshot.node(number))

    def add_node(self, node: NodeState) -> None:
        self._new_children.setdefault(node.parent, []).append(self._hold(node))

    def open_children(self, parent: int) -> list[NodeState]:
        children = [
            *map(self._hold, self._snapshot.open_children(parent)),
            *self._new_children.get(parent, []),
        ]
        return [child for child in children if not child.phase.is_final]

    def due_nodes(self) -> list[NodeState]:
        return list(map(self._hold, self._snapshot.due_nodes(self.now)))

    def parked_nodes(self) -> list[NodeState]:
        return list(map(self._hold, self._snapshot.parked_nodes()))

    def finished_nodes(self, template: str, under: str, outside: str) -> list[NodeState]:
        """Instances of a template within one subtree, leaving out another; the latest comes last."""
        for stored in self._snapshot.finished_nodes(template, under, outside):
            self._hold(stored)
        found = [
            node
            for node in self._by_template.get(template, [])
            if node.phase.is_final
            and node.path.startswith(under)
            and not (outside and node.path.startswith(outside))
        ]
        return sorted(found, key=lambda node: (node.finished_at, node.number))

    def add_job(self, job: JobState) -> JobState:
        if (job.node, job.key) not in self.decision.jobs:
            self.decision.jobs[job.node, job.key] = job
            self._jobs_by_node.setdefault(job.node, []).append(job)
        return self.decision.jobs[job.node, job.key]

    def job(self, node: int, key: str) -> JobState | None:
        job = self.decision.jobs.get((node, key)) or self._snapshot.job(node, key)
        return self.add_job(job) if job else None

    def open_jobs(self, node: int) -> list[JobState]:
        for stored in self._snapshot.open_jobs(node):
            self.add_job(stored)
        return [job for job in self._jobs_by_node.get(node, []) if not job.job_class.is_final]

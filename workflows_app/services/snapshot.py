"""The stored nodes and jobs of one run, read as a decision asks for them."""

from collections import Counter
from collections.abc import Iterable
from uuid import UUID

from django.db.models import QuerySet

from workflows_app.core.classifier import JobClass
from workflows_app.core.engine.state import OPEN_PHASES, JobState, NodeState
from workflows_app.core.objects import Json
from workflows_app.models import Job, Node

JOB_FIELDS = tuple(JobState.model_fields)
# News of a large group comes for runs of neighbouring jobs, and one query for each would dominate a pass.
_READ_AHEAD_AFTER, _READ_AHEAD = 5, 100


class StoredRun:
    """Remembers what it handed out, so that only what differs is written back."""

    def __init__(self, run_id: UUID) -> None:
        self._nodes, self._jobs = Node.objects.filter(run_id=run_id), Job.objects.filter(run_id=run_id)
        self.node_states: dict[int, Json] = {}
        self.node_views: dict[int, Json] = {}
        self.job_states: dict[tuple[int, str], Json] = {}
        self._job_queries: Counter[int] = Counter()  # by node

    def _load_nodes(self, nodes: QuerySet[Node]) -> list[NodeState]:
        loaded = []
        for state, shown in nodes.values_list("state", "shown"):
            node = NodeState.model_validate(state)
            self.node_states[node.number], self.node_views[node.number] = node.model_dump(mode="json"), shown
            loaded.append(node)
        return sorted(loaded, key=lambda node: node.number)

    def _read_jobs(self, jobs: QuerySet[Job]) -> list[Json]:
        rows: list[Json] = list(jobs.order_by("pk").values(*JOB_FIELDS))
        self.job_states |= {(row["node"], row["key"]): row for row in rows}
        return rows

    def node(self, number: int) -> NodeState:
        return self._load_nodes(self._nodes.filter(number=number))[0]

    def open_children(self, parent: int) -> Iterable[NodeState]:
        return self._load_nodes(self._nodes.filter(parent=parent, phase__in=OPEN_PHASES))

    def due_nodes(self, now: float) -> Iterable[NodeState]:
        return self._load_nodes(self._nodes.filter(wake_at__lte=now))

    def parked_nodes(self) -> Iterable[NodeState]:
        return self._load_nodes(self._nodes.filter(parked=True))

    def finished_nodes(self, template: str, under: str, outside: str) -> Iterable[NodeState]:
        nodes = self._nodes.filter(template=template, path__startswith=under).exclude(phase__in=OPEN_PHASES)
        return self._load_nodes(nodes.exclude(path__startswith=outside) if outside else nodes)

    def job(self, node: int, key: str) -> JobState | None:
        if (node, key) not in self.job_states:
            wanted = self._jobs.filter(node=node, key=key)
            self._job_queries[node] += 1
            if self._job_queries[node] > _READ_AHEAD_AFTER and (
                pk := wanted.values_list("pk", flat=True).first()
            ):
                wanted = self._jobs.filter(node=node, pk__range=(pk - _READ_AHEAD, pk + _READ_AHEAD))
            self._read_jobs(wanted)
        row = self.job_states.get((node, key))
        return JobState.model_validate(row) if row else None

    def open_jobs(self, node: int) -> Iterable[JobState]:
        open_classes = [job_class for job_class in JobClass if not job_class.is_final]
        rows = self._read_jobs(self._jobs.filter(node=node, job_class__in=open_classes))
        return [JobState.model_validate(row) for row in rows]

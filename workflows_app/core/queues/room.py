"""What the cluster's nodes have free, and whether a job's pods all fit there."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

from pydantic import Field

from workflows_app.core.base.records import Record
from workflows_app.core.checkers.base import condition
from workflows_app.core.checkers.pods import has_ended
from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.queues.demand import pod_demand
from workflows_app.core.queues.eligibility import may_run_on
from workflows_app.core.queues.quantities import Resources, format_quantity, parse_resources, times, total

# Labels by which admission knows the pods that a reservation already stands for.
TICKET, POD_SET = "pullcord.dev/ticket", "pullcord.dev/pod-set"
Free = dict[str, Resources]  # by node


class Shape(Record):
    """A pod set, as far as it matters to admission."""

    name: str
    replicas: int
    request: Resources
    constraints: Json = Field(default_factory=dict)
    is_renewed: bool = False  # a controller may replace a pod that has ended, so its room stays reserved


class Claim(Record):
    """All the pods of one job."""

    ticket: str
    shapes: list[Shape]

    @cached_property
    def demand(self) -> Resources:
        return total(times(shape.request, shape.replicas) for shape in self.shapes)


def holds_resources(pod: Json) -> bool:
    return not has_ended(pod)


def _capacity(free: Resources, request: Resources) -> int:
    return max(0, min(free.get(name, 0) // amount for name, amount in request.items()))


class Room:
    """One reading of the nodes and of the pods that are bound to them."""

    def __init__(self, nodes: Iterable[Json], pods: Iterable[Json]) -> None:
        self._nodes = {
            node["metadata"]["name"]: node
            for node in nodes
            if dig(condition(node, "Ready"), "status") == "True"
        }
        self._free: Free = {
            name: parse_resources(dig(node, "status", "allocatable")) for name, node in self._nodes.items()
        }
        self._bound: Counter[tuple[str, str]] = Counter()
        self._alive: Counter[tuple[str, str]] = Counter()
        self._taken: dict[str, list[tuple[str, Resources]]] = defaultdict(list)
        self._eligible: dict[tuple[str, str], list[str]] = {}
        for pod in pods:
            node, labels = pod["spec"].get("nodeName"), pod["metadata"].get("labels") or {}
            ticket = labels.get(TICKET, "")
            self._bound[ticket, labels.get(POD_SET, "")] += bool(node)
            self._alive[ticket, labels.get(POD_SET, "")] += bool(node) and holds_resources(pod)
            if node in self._nodes and holds_resources(pod):
                demand = pod_demand(pod["spec"])
                self._free[node] = total([self._free[node], times(demand, -1)])
                self._taken[ticket].append((node, demand))

    def _nodes_for(self, claim: Claim, shape: Shape) -> list[str]:
        key = (claim.ticket, shape.name)
        if key not in self._eligible:
            nodes = self._nodes.items()
            self._eligible[key] = [name for name, node in nodes if may_run_on(shape.constraints, node)]
        return self._eligible[key]

    def share_nodes(self, *claims: Claim) -> bool:
        usable = [
            {node for shape in claim.shapes for node in self._nodes_for(claim, shape)} for claim in claims
        ]
        return bool(set.intersection(*usable))

    def free(self, staying: Iterable[Claim], gone: Iterable[Claim] = ()) -> Free:
        """What is left once the staying jobs' pods are all bound, and the others' have ended."""
        free = dict(self._free)
        for claim in gone:
            for node, demand in self._taken[claim.ticket]:
                free[node] = total([free[node], demand])
        for claim in staying:
            self.place(claim, free)
        return free

    def place(self, claim: Claim, free: Free) -> str:
        """Takes room for the pods that are not bound yet. Gives what is short, if anything."""

        def hardest_first(shape: Shape) -> tuple[int, int]:
            nodes = self._nodes_for(claim, shape)
            return len(nodes), sum(_capacity(free[node], shape.request) for node in nodes)

        shortages = []
        for shape in sorted(claim.shapes, key=hardest_first):
            nodes = self._nodes_for(claim, shape)
            placed = self._alive if shape.is_renewed else self._bound
            left = max(0, shape.replicas - placed[claim.ticket, shape.name])
            for node in nodes:
                if count := min(left, _capacity(free[node], shape.request)):
                    free[node] = total([free[node], times(shape.request, -count)])
                    left -= count
            if left:
                shortages.append(_explain(shape, left, [free[node] for node in nodes]))
        return next(iter(shortages), "")


def _explain(shape: Shape, unplaced: int, nodes: list[Resources]) -> str:
    if not nodes:
        return f"no ready node matches the selectors and tolerations of pod set {shape.name}"
    most = {name: max(0, *(free.get(name, 0) for free in nodes)) for name in sorted(shape.request)}
    short = [
        f"each needs {name} {format_quantity(name, shape.request[name])}, "
        f"and the most that a node has free is {format_quantity(name, amount)}"
        for name, amount in most.items()
        if amount < shape.request[name]
    ]
    because = "; ".join(short) or "no node has all that each needs free at once"
    return f"no single node has room for {unplaced} of {shape.replicas} pods of {shape.name}: {because}"

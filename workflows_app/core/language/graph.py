"""Checks how templates refer to each other: missing names, cycles, size and endless steps."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from workflows_app.core.base.limits import Limits
from workflows_app.core.base.wording import did_you_mean
from workflows_app.core.language.source.nodes import Node
from workflows_app.core.language.source.problems import Report

_LONGEST_CYCLE_SHOWN = 12


@dataclass(frozen=True, slots=True)
class Link:
    target: str
    node: Node
    conditional: bool = False


@dataclass(slots=True)
class Vertex:
    node: Node
    links: list[Link] = field(default_factory=list)
    instances: int | None = None  # of a literal forEach
    binds: frozenset[str] = frozenset()  # the names that its forEach gives to it and its descendants
    inputs: tuple[str, ...] = ()
    has_end: bool = False
    needs_end: bool = False


def only_through_use(name: str) -> str:
    return f"{name!r:.80} has inputs, so name a template here that has `use: {name:.80}`"


class Graph:
    """Nothing here recurses or follows a path twice: a small file can describe an enormous tree."""

    def __init__(self, vertices: dict[str, Vertex], roots: list[Link], report: Report) -> None:
        self._vertices = vertices
        self._report = report
        self._roots = self._resolved(roots)
        self._links = {name: self._resolved(vertex.links) for name, vertex in vertices.items()}
        self._children_first = self._sorted()

    def check_size(self, limits: Limits) -> None:
        sizes: dict[str, int] = {}
        depths: dict[str, int] = {}
        for name in self._children_first:
            vertex, links = self._vertices[name], self._links[name]
            # Branches may exclude each other, so only the largest is certain to count.
            size = 1 + sum(sizes.get(link.target, 0) for link in links if not link.conditional)
            size += max((sizes.get(link.target, 0) for link in links if link.conditional), default=0)
            sizes[name] = size if vertex.instances is None else 1 + vertex.instances * size
            depths[name] = 1 + max((depths.get(link.target, 0) for link in links), default=0)
            if sizes[name] > limits.nodes:
                message = (
                    f"{name!r} expands to {sizes[name]:,} nodes, which is over {limits.describe('nodes')}"
                )
                return self._report.add(vertex.node, message)
            if depths[name] > limits.nesting:
                message = f"the nesting of templates under {name!r} is over {limits.describe('nesting')}"
                return self._report.add(vertex.node, message)
        if (total := sum(sizes[root.target] for root in self._roots)) > limits.nodes:
            message = f"the run expands to {total:,} nodes, which is over {limits.describe('nodes')}"
            self._report.add(self._roots[0].node, message)
        return None

    def check_ends(self) -> None:
        open_ended = {root.target for root in self._roots}
        for name in reversed(self._children_first):
            vertex = self._vertices[name]
            if name not in open_ended or vertex.has_end:
                continue
            if vertex.needs_end:
                remedy = "give it or a template around it a deadline, or make it background"
                self._report.add(vertex.node, f"{name!r} would never end; {remedy}")
            open_ended.update(link.target for link in self._links[name])

    def inherited_names(self) -> dict[str, frozenset[str]]:
        """For each template that can run, the names that loops around it bind on every path to it."""
        inherited: dict[str, frozenset[str]] = {root.target: frozenset() for root in self._roots}
        for name in reversed(self._children_first):
            if name in inherited:
                passed = inherited[name] | self._vertices[name].binds
                for link in self._links[name]:
                    inherited[link.target] = inherited.get(link.target, passed) & passed
        return inherited

    def inputs_in_scope(self) -> dict[str, frozenset[str]]:
        """For each template with inputs, and for those below one."""
        found = {name: frozenset(vertex.inputs) for name, vertex in self._vertices.items() if vertex.inputs}
        for name in reversed(self._children_first):
            for link in self._links[name] if name in found else ():
                found[link.target] = found.get(link.target, frozenset()) | found[name]
        return found

    def _resolved(self, links: list[Link]) -> list[Link]:
        sound = []
        for link in links:
            if link.target not in self._vertices:
                hint = did_you_mean(link.target, self._vertices)
                self._report.add(link.node, f"there is no template {link.target!r:.80}{hint}")
            elif self._vertices[link.target].inputs:
                self._report.add(link.node, only_through_use(link.target))
            else:
                sound.append(link)
        return sound

    def _sorted(self) -> list[str]:
        done: dict[str, None] = {}
        for start in (*(root.target for root in self._roots), *self._vertices):
            trail: dict[str, Iterator[Link]] = {} if start in done else {start: iter(self._links[start])}
            while trail:
                link = next(trail[next(reversed(trail))], None)
                if link is None:
                    done[trail.popitem()[0]] = None
                elif link.target in trail:
                    self._report_cycle(list(trail), link)
                elif link.target not in done:
                    trail[link.target] = iter(self._links[link.target])
        return list(done)

    def _report_cycle(self, trail: list[str], closing: Link) -> None:
        cycle = [*trail[trail.index(closing.target) :], closing.target]
        if len(cycle) > _LONGEST_CYCLE_SHOWN:
            cycle[_LONGEST_CYCLE_SHOWN - 3 : -2] = ["..."]
        self._report.add(closing.node, f"the templates form a cycle: {' -> '.join(cycle)}")

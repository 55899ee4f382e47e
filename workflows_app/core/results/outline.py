"""A run's nodes, as the API shows them, in the order of its plan."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from workflows_app.core.kube.objects import Json
from workflows_app.core.steps.template import Presentation
from workflows_app.core.templates.registry import type_named


def _item_of(node: Json) -> str:
    item = node["items"]["item"]
    return item if isinstance(item, str) else json.dumps(item, sort_keys=True, ensure_ascii=False)


def name_with_item(node: Json) -> str:
    return step_label(node["template"], [_item_of(node)] if "item" in node["items"] else [])


def name_among_siblings(node: Json, parent: Json | None) -> str:
    around, template = parent and type_named(parent["type"]).presentation.children, str(node["template"])
    if around == "items":
        return f"{template} [{_item_of(node)}]"
    return f"{template} (attempt {node['attempt']})" if around == "attempts" else template


@dataclass(frozen=True)
class Line:
    node: Json
    parent: Json | None = None
    depth: int = 0
    items: tuple[str, ...] = ()  # of every loop around it, from the outermost
    place: tuple[int, ...] = ()  # the same for all firings of a Schedule
    superseded: bool = False  # part of an attempt that was repeated

    @property
    def presentation(self) -> Presentation:
        return type_named(self.node["type"]).presentation

    def below(self, child: Json) -> "Line":
        kind = self.presentation.children
        items = (*self.items, _item_of(child)) if kind == "items" else self.items
        place = (*self.place, 0 if kind == "firings" else child["position"])
        repeated = kind == "attempts" and child["attempt"] < self.node["attempt"]
        return Line(child, self.node, self.depth + 1, items, place, self.superseded or repeated)


def outline(nodes: Iterable[Json]) -> Iterator[Line]:
    children = defaultdict(list)
    for node in sorted(nodes, key=lambda node: (node["position"], node["id"]), reverse=True):
        children[node["parent"]].append(node)
    stack = [Line(node, place=(node["position"],)) for node in children[None]]
    while stack:
        yield (line := stack.pop())
        stack += map(line.below, children[line.node["id"]])


def step_label(template: str, items: Iterable[str], occurrence: int = 1) -> str:
    """Enough to tell a step from all others of its run."""
    listed = ", ".join(items)
    return template + (f" [{listed}]" if listed else "") + (f" #{occurrence}" if occurrence > 1 else "")

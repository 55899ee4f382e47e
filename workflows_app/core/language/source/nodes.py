"""A file as it was written: scalars are still text, and everything knows its place."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

NULLS = frozenset({"", "~", "null", "Null", "NULL"})


@dataclass(slots=True, eq=False)
class Node:
    file: str
    line: int
    column: int
    # Where the node was written. An alias, or a conversion, may put it in other places too.
    parent: "Node | None" = field(default=None, repr=False, kw_only=True)
    key: str | int | None = field(default=None, kw_only=True)

    @property
    def path(self) -> str:
        if self.parent is None or self.key is None:
            return ""
        if isinstance(self.key, int):
            return f"{self.parent.path}[{self.key}]"
        if re.fullmatch(r"[\w-]{1,80}", self.key):
            return f"{self.parent.path}.{self.key}".removeprefix(".")
        return f"{self.parent.path}[{self.key[:80]!r}]"

    @property
    def is_null(self) -> bool:
        return isinstance(self, ScalarNode) and self.plain and self.text in NULLS

    def get(self, *path: str | int) -> "Node | None":
        """The node at `path`, unless it is absent or null."""
        node: Node | None = self
        for key in path:
            if isinstance(node, MapNode) and isinstance(key, str):
                node = node.values.get(key)
            elif isinstance(node, ListNode) and isinstance(key, int) and key < len(node.items):
                node = node.items[key]
            else:
                return None
        return None if node is None or node.is_null else node

    def text_at(self, *path: str | int) -> str | None:
        node = self.get(*path)
        return node.text if isinstance(node, ScalarNode) else None

    def items_at(self, *path: str | int) -> "list[Node]":
        node = self.get(*path)
        return node.items if isinstance(node, ListNode) else []

    def nearest(self, path: Sequence[str | int]) -> "Node":
        """The deepest node on `path`; for a block under a key, that key, whose line names the field."""
        node, shown = self, self
        for key in path:
            if isinstance(node, MapNode) and isinstance(key, str) and key in node.values:
                child = node.values[key]
                shown = child if isinstance(child, ScalarNode) else node.keys.get(key, child)
                node = child
            elif isinstance(node, ListNode) and isinstance(key, int) and key < len(node.items):
                node = shown = node.items[key]
        return shown

    @property
    def size(self) -> int:
        """About how many bytes it takes when it is written out."""
        if isinstance(self, MapNode):
            return 2 + sum(len(key) + 4 + value.size for key, value in self.values.items())
        if isinstance(self, ListNode):
            return 2 + sum(item.size for item in self.items)
        return len(self.text) + 3 if isinstance(self, ScalarNode) else 0

    def replaced(self, changes: "Mapping[tuple[str | int, ...], Node]") -> Self:
        """A copy with other nodes at these paths."""
        below: dict[str | int, dict[tuple[str | int, ...], Node]] = {}
        for path, new in changes.items():
            below.setdefault(path[0], {})[path[1:]] = new

        def changed(key: str | int, old: Node) -> Node:
            return (below[key].get(()) or old.replaced(below[key])) if key in below else old

        copy = replace(self)
        if isinstance(copy, MapNode):
            copy.values = {key: changed(key, value) for key, value in copy.values.items()}
            copy.keys = {key: node for key, node in copy.keys.items() if (key,) not in changes}
        elif isinstance(copy, ListNode):
            copy.items = [changed(at, item) for at, item in enumerate(copy.items)]
        return copy

    def build(self, value: "Buildable") -> "Node":
        """Nodes for `value` that take this node's place in messages."""
        if isinstance(value, Node):
            return value
        built: Node
        if isinstance(value, dict):
            built = MapNode(self.file, self.line, self.column, {k: self.build(v) for k, v in value.items()})
        elif isinstance(value, str):
            built = ScalarNode(self.file, self.line, self.column, value, plain=False)
        elif value is None or isinstance(value, int | float):
            built = ScalarNode(self.file, self.line, self.column, json.dumps(value), plain=True)
        else:
            built = ListNode(self.file, self.line, self.column, [self.build(item) for item in value])
        built.parent, built.key = self.parent, self.key
        return built


@dataclass(slots=True, eq=False)
class ScalarNode(Node):
    text: str
    plain: bool  # not quoted, so that its field decides whether it is text


@dataclass(slots=True, eq=False)
class ListNode(Node):
    items: list[Node] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class MapNode(Node):
    values: dict[str, Node] = field(default_factory=dict)
    keys: dict[str, Node] = field(default_factory=dict)

    def updated(self, **changes: "Buildable") -> Self:
        """A copy, since aliases may share this node."""
        return replace(self, values=self.values | {key: self.build(value) for key, value in changes.items()})

    def without(self, *keys: str) -> Self:
        return replace(self, values={key: value for key, value in self.values.items() if key not in keys})


Buildable = Node | str | float | Sequence["Buildable"] | dict[str, "Buildable"] | None

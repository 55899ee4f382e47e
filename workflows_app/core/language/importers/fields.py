"""Another tool's file as an importer reads it. Every field ends up either converted or listed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NoReturn

from workflows_app.core.expressions import escape
from workflows_app.core.kube.text_fields import Path, expects_text
from workflows_app.core.language.source.nodes import ListNode, MapNode, Node, ScalarNode
from workflows_app.core.language.source.problems import InvalidWorkflow, Problem
from workflows_app.core.language.source.scalars import as_kubectl_reads


class Fate(StrEnum):
    DIFFERS = "differs"  # converted, but it behaves otherwise
    DROPPED = "dropped"  # the experiment means the same without it
    UNCONVERTED = "unconverted"  # it does not, so the workflow is refused until a person has seen to it


@dataclass(frozen=True, slots=True, order=True)
class Note:
    problem: Problem
    fate: Fate


@dataclass(slots=True)
class _Account:
    # By path, because an alias puts one node in places that may fare differently.
    settled: set[Path] = field(default_factory=set)
    entered: set[Path] = field(default_factory=set)
    notes: set[Note] = field(default_factory=set)
    inner: list["Field"] = field(default_factory=list)


class Field:
    """A place in a document, which is false if nothing stands there.

    Reading it with `text`, `integer` or `data` counts it as converted. `peek` does not.
    """

    def __init__(self, document: Node, path: Path = (), account: _Account | None = None) -> None:
        self._document, self._path, self._account = document, path, account or _Account()
        self.node = document.get(*path)

    def __bool__(self) -> bool:
        return self.node is not None

    def __getitem__(self, key: str | int) -> "Field":
        return Field(self._document, (*self._path, key), self._account)

    def __iter__(self) -> Iterator["Field"]:
        if self and not isinstance(self.node, ListNode):
            self.reject("must be a list")
        return iter([self[at] for at in range(len(self._document.items_at(*self._path)))])

    def entries(self) -> dict[str, "Field"]:
        if self and not isinstance(self.node, MapNode):
            self.reject("must be a mapping")
        return {key: self[key] for key in self.node.values} if isinstance(self.node, MapNode) else {}

    def peek(self) -> str:
        return self.node.text if isinstance(self.node, ScalarNode) else ""

    def text(self, default: str = "") -> str:
        """Ready to stand in a workflow: a `${{` in it stays text."""
        if self and not isinstance(self.node, ScalarNode):
            self.reject("must be text")
        self.settle()
        return escape(self.peek()) or default

    def required(self) -> str:
        return self.text() or self.reject(f"the field {self._path[-1]!r} is required")

    def integer(self, default: int = 0) -> int:
        text = self.text().strip()
        if text and not (text.isascii() and text.isdigit() and len(text) < 16):
            self.reject(f"must be a whole number, not {text!r:.60}")
        return int(text) if text else default

    def flag(self, default: bool = False) -> bool:
        text = self.text()
        return as_kubectl_reads(text) is True if text else default

    def data(self) -> Any:
        """All that stands here, as kubectl would read it."""
        self.settle()
        return _data(self.node, self._document.text_at("kind"), self._path)

    def embedded(self, document: Node) -> "Field":
        """For a document that stands here as text. Its fields are accounted for like any other."""
        self.settle()
        self._account.inner.append(inner := Field(document))
        return inner

    def settle(self) -> None:
        """Counts it as converted: for what the workflow does without being told."""
        self._account.settled.add(self._path)
        self._account.entered.update(self._path[:depth] for depth in range(len(self._path)))

    def differs(self, message: str) -> None:
        self._note(Fate.DIFFERS, message)

    def drop(self, message: str) -> None:
        if self:
            self._note(Fate.DROPPED, message)
            self.settle()

    def refuse(self, message: str) -> None:
        """For a check or an action that cannot be carried over."""
        self._note(Fate.UNCONVERTED, message)
        self.settle()

    def refuse_unread(self, message: str) -> None:
        """For the rest of a check: a field that nobody knows may have made it stricter."""
        for unread in list(self._unread()):
            unread.refuse(message)

    def reject(self, message: str) -> NoReturn:
        """The other tool would not take this either, so nothing is converted."""
        raise InvalidWorkflow([self._problem(message)])

    def notes(self) -> set[Note]:
        """Of the whole document, with one for each field that was not read."""
        unread = {Note(left._problem("has no equivalent"), Fate.DROPPED) for left in self._unread()}
        return self._account.notes.union(unread, *(inner.notes() for inner in self._account.inner))

    def _unread(self) -> Iterator["Field"]:
        path = self._path
        if any(path[:depth] in self._account.settled for depth in range(len(path) + 1)):
            return
        children = self.entries().values() if isinstance(self.node, MapNode) else ()
        children = list(self) if isinstance(self.node, ListNode) else children
        if path in self._account.entered and children:
            for child in children:
                yield from child._unread()
        elif children or self.peek():
            yield self

    def _note(self, fate: Fate, message: str) -> None:
        self._account.notes.add(Note(self._problem(message), fate))

    def _problem(self, message: str) -> Problem:
        return Problem.at(self._document.nearest(self._path), message)


def _data(node: Node | None, kind: str | None, path: Path) -> Any:
    if isinstance(node, MapNode):
        return {key: _data(value, kind, (*path, key)) for key, value in node.values.items()}
    if isinstance(node, ListNode):
        return [_data(item, kind, (*path, at)) for at, item in enumerate(node.items)]
    if not isinstance(node, ScalarNode) or node.is_null:
        return None
    try:
        value = as_kubectl_reads(node.text) if node.plain and not expects_text(kind, path) else node.text
    except ValueError:
        value = node.text
    return escape(value) if isinstance(value, str) else value

"""Another tool's file as an importer reads it. Every field ends up either converted or listed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NoReturn

from workflows_app.core.base.durations import parse_duration
from workflows_app.core.expressions import escape
from workflows_app.core.kube.text_fields import Path, expects_text
from workflows_app.core.language.source.composer import SizeAllowance
from workflows_app.core.language.source.nodes import ListNode, MapNode, Node, ScalarNode
from workflows_app.core.language.source.problems import InvalidWorkflow, Problem, Report
from workflows_app.core.language.source.reading import read_documents
from workflows_app.core.language.source.scalars import OLD_BOOLEANS, as_kubectl_reads

_NODE_BYTES = 4


class Fate(StrEnum):
    DIFFERS = "differs"  # converted, but it behaves otherwise
    DROPPED = "dropped"  # the experiment means the same without it
    UNCONVERTED = "unconverted"  # it does not, so the workflow is refused until a person has seen to it


@dataclass(frozen=True, slots=True, order=True)
class Note:
    problem: Problem
    fate: Fate

    def __str__(self) -> str:
        return f"{self.fate}: {self.problem}"


@dataclass(slots=True)
class Reading:
    """What the documents of one conversion share."""

    allowance: SizeAllowance  # a small file can ask for a large template many times
    notes: list[Note] = field(default_factory=list)
    documents: list["Field"] = field(default_factory=list)

    def open(self, document: Node) -> "Field":
        self.documents.append(Field(_Document(document, self), ()))
        return self.documents[-1]

    def close(self) -> None:
        """Lists what no importer has read."""
        for document in self.documents:
            document.drop_unread("has no equivalent")


@dataclass(slots=True)
class _Document:
    root: Node
    reading: Reading
    # By path, because an alias puts one node in places that may fare differently.
    settled: set[Path] = field(default_factory=set)
    entered: set[Path] = field(default_factory=set)


class Field:
    """A place in a document, which is false if nothing stands there.

    Reading it with `text`, `data` and the like counts it as converted. `peek` does not.
    """

    def __init__(self, document: _Document, path: Path) -> None:
        self._document, self._path, self.node = document, path, document.root.get(*path)

    @property
    def file(self) -> str:
        return self._document.root.file

    def __bool__(self) -> bool:
        return self.node is not None

    def __getitem__(self, key: str | int) -> "Field":
        return Field(self._document, (*self._path, key))

    def __iter__(self) -> Iterator["Field"]:
        if self and not isinstance(self.node, ListNode):
            self.reject("must be a list")
        return iter([self[at] for at in range(len(self.node.items_at() if self.node else ()))])

    def entries(self) -> dict[str, "Field"]:
        if self and not isinstance(self.node, MapNode):
            self.reject("must be a mapping")
        return {key: self[key] for key in self.node.values} if isinstance(self.node, MapNode) else {}

    def peek(self) -> str:
        return self.node.text if isinstance(self.node, ScalarNode) else ""

    def raw(self) -> str:
        if self and not isinstance(self.node, ScalarNode):
            self.reject("must be text")
        self.settle()
        self.spend(len(self.peek()))
        return self.peek()

    def text(self, default: str = "") -> str:
        """Ready to stand in a workflow: unlike in `raw`, a `${{` in it stays text."""
        return escape(self.raw()) or default

    def required(self) -> str:
        return self.text() or self.reject(f"the field {self._path[-1]!r} is required")

    def integer(self, default: int = 0) -> int:
        text = self.text().strip()
        if text and not (text.isascii() and text.isdigit() and len(text) < 10):
            self.reject(f"must be a whole number, not {text!r:.60}")
        return int(text) if text else default

    def seconds(self, default: float = 0) -> float:
        try:
            return parse_duration(self.text() or default)
        except ValueError as error:
            self.reject(str(error))

    def flag(self, default: bool = False) -> bool:
        text = self.text().strip()
        if text and text not in OLD_BOOLEANS:
            self.reject(f"must be true or false, not {text!r:.60}")
        return OLD_BOOLEANS.get(text, default)

    def data(self) -> Any:
        """All that stands here, as kubectl would read it, and with its text as `text` gives it."""
        self.settle()
        return self._data(self.node, self._path)

    def mapping(self) -> dict[str, Any]:
        """As `data`, for what must be a mapping."""
        self.entries()
        return self.data() or {}

    def embedded(self, text: str) -> list["Field"]:
        """The documents in `text`, which stands here as a block. Their fields are listed like any other."""
        self.settle()
        report, reading, place = Report(), self._document.reading, self._document.root.nearest(self._path)
        roots = read_documents("\n" * place.line + text, place.file, reading.allowance, report)
        report.raise_if_any()
        for root in roots:
            root.parent, root.key = place.parent, place.key
        return list(map(reading.open, roots))

    def spend(self, size: int) -> None:
        """Counts bytes that the workflow grows by."""
        allowance = self._document.reading.allowance
        if not allowance.take(size + _NODE_BYTES):
            self.reject(f"the conversion would be over {allowance.limits.describe('file_bytes')}")

    def settle(self) -> None:
        """Counts it as converted: for what the workflow does without being told."""
        self._document.settled.add(self._path)
        self._document.entered.update(self._path[:depth] for depth in range(len(self._path)))

    def differs(self, message: str) -> None:
        self._note(Fate.DIFFERS, message)

    def drop(self, message: str) -> None:
        if self:
            self._note(Fate.DROPPED, message)

    def refuse(self, message: str) -> None:
        """For a check or an action that cannot be carried over."""
        self._note(Fate.UNCONVERTED, message)

    def drop_unread(self, message: str) -> None:
        for unread in list(self._unread()):
            unread.drop(message)

    def refuse_unread(self, message: str) -> None:
        """For the rest of a check: a field that nobody knows may have made it stricter."""
        for unread in list(self._unread()):
            unread.refuse(message)

    def reject(self, message: str) -> NoReturn:
        """The other tool would not take this either, so nothing is converted."""
        raise InvalidWorkflow([self._problem(message)])

    def _unread(self) -> Iterator["Field"]:
        path = self._path
        if any(path[:depth] in self._document.settled for depth in range(len(path) + 1)):
            return
        children = list(self.entries().values()) if isinstance(self.node, MapNode) else []
        children = list(self) if isinstance(self.node, ListNode) else children
        if path in self._document.entered and children:
            for child in children:
                yield from child._unread()
        elif children or self.peek():
            yield self

    def _note(self, fate: Fate, message: str) -> None:
        if fate is not Fate.DIFFERS:
            self.settle()
        self.spend(len(message))
        self._document.reading.notes.append(Note(self._problem(message), fate))

    def _problem(self, message: str) -> Problem:
        return Problem.at(self._document.root.nearest(self._path), message)

    def _data(self, node: Node | None, path: Path) -> Any:
        self.spend(len(node.text) if isinstance(node, ScalarNode) else 0)
        if isinstance(node, MapNode):
            return {key: self._data(value, (*path, key)) for key, value in node.values.items()}
        if isinstance(node, ListNode):
            return [self._data(item, (*path, at)) for at, item in enumerate(node.items)]
        if not isinstance(node, ScalarNode) or node.is_null:
            return None
        is_text = not node.plain or expects_text(self._document.root.text_at("kind"), path)
        try:
            return escape(node.text if is_text else as_kubectl_reads(node.text))
        except ValueError:
            return node.text

"""Rewrites the `${{ }}` and the conditions of a template for one use of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from workflows_app.core.expressions import ExpressionError, escape, has_placeholders, references
from workflows_app.core.expressions.placeholders import parts_of
from workflows_app.core.expressions.syntax import Form, Term, parse
from workflows_app.core.expressions.values import as_text
from workflows_app.core.language.arguments import Argument, quoted_for_cel
from workflows_app.core.language.conversion import Use
from workflows_app.core.language.source.nodes import Node, ScalarNode
from workflows_app.core.language.source.problems import Report


class Meanings(Protocol):
    """What names mean in one use. Mistakes are reported at the node."""

    def replaces(self, root: str) -> bool:
        """Whether `root.NAME` stands for an argument."""

    def argument(self, root: str, name: str, node: Node) -> Argument | None: ...

    def step(self, name: str, node: Node) -> str: ...


def _text_of(term: Term) -> str | None:
    return term.value if term.form is Form.LITERAL and isinstance(term.value, str) else None


def _member(term: Term) -> tuple[str, str] | None:
    """`inputs.app` and `inputs['app']` give both names."""
    if term.form is not Form.MEMBER or term.operands[0].form is not Form.NAME:
        return None
    key = _text_of(term.operands[1])
    return None if key is None else (term.operands[0].value, key)


def _joined(parts: list[tuple[str, str | None]]) -> str:
    """The reverse of `parts_of`."""
    pieces, waiting = [], []
    for text, expression in parts:
        waiting.append(text)
        if expression is not None:
            literal = "".join(waiting)
            # A dollar sign just before a placeholder would escape it.
            dollars = literal[len(literal.rstrip("$")) :]
            pieces.append(escape(literal.removesuffix(dollars)))
            pieces += [
                f"${{{{ {each} }}}}" for each in (dollars and quoted_for_cel(dollars), expression) if each
            ]
            waiting = []
    return "".join([*pieces, escape("".join(waiting))])


class Substitution:
    """For one field. `hidden` are the names that loops bind between the use and that field."""

    def __init__(self, meanings: Meanings, use: Use, hidden: frozenset[str], report: Report) -> None:
        self._meanings, self._use, self._hidden, self._report = meanings, use, hidden, report

    def result(self) -> Node:
        node, use = self._use.node, self._use
        assert isinstance(node, ScalarNode)
        if not use.embedded:
            whole = self._whole(use.expression) if use.path == ("forEach",) else None
            if whole and isinstance(whole.value, list):
                return whole.node
            return replace(node, text=self._rewritten(use.expression), plain=False)
        parts: list[tuple[str, str | None]] = []
        written = list(parts_of(node.text))
        for text, expression in written:
            parts.append((text, None))
            if expression is None:
                continue
            whole = self._whole(expression)
            if whole and written == [("", expression), ("", None)]:
                return whole.node  # so that a wrong value is shown where it was given
            if whole and isinstance(whole.value, str):
                parts += parts_of(whole.value)
            elif whole and not has_placeholders(whole.value):
                parts.append((as_text(whole.value), None))
            else:
                parts.append(("", self._rewritten(expression)))
        return replace(node, text=_joined(parts), plain=False)

    def _whole(self, expression: str) -> Argument | None:
        """The argument, if the expression is nothing but its name."""
        with suppress(ExpressionError):
            if (member := _member(parse(expression))) and self._meanings.replaces(member[0]):
                return self._argument(*member, frozenset())
        return None

    def _argument(self, root: str, name: str, bound: frozenset[str]) -> Argument | None:
        argument = self._meanings.argument(root, name, self._use.node)
        for expression in argument.expressions if argument else ():
            with suppress(ExpressionError):
                for hidden in (self._hidden | bound).intersection(references(expression).names):
                    place = f"{self._use.node.file}:{self._use.node.line}"
                    message = f"a loop at {place} hides this {hidden}; give it another name with as"
                    self._report.add(argument.place if argument else self._use.node, message)
        return argument

    def _rewritten(self, expression: str) -> str:
        try:
            term = parse(expression)
        except ExpressionError:
            return expression  # the check of the copy says why
        pieces, position = [], 0
        for old, new in sorted(self._edits(expression, term, frozenset()), key=lambda edit: edit[0].start):
            pieces += [expression[position : old.start], new]
            position = old.end
        return "".join([*pieces, expression[position:]])

    def _edits(self, expression: str, term: Term, bound: frozenset[str]) -> Iterator[tuple[Term, str]]:
        meanings, node = self._meanings, self._use.node
        member = _member(term.operands[0] if term.form is Form.HAS else term)
        if member and member[0] not in bound:
            root, name = member
            if meanings.replaces(root):
                if argument := self._argument(root, name, bound):
                    yield term, "true" if term.form is Form.HAS else argument.expression
                return
            if root == "steps" and term.form is Form.MEMBER:
                if (renamed := meanings.step(name, node)) != name:
                    yield term, f"steps[{quoted_for_cel(renamed)}]"
                return
        if term.form is Form.NAME and term.value not in bound and meanings.replaces(term.value):
            self._report.add(node, f"{term.value} needs a name spelled out here, as in {term.value}.app")
        if term.form is Form.BINARY and term.value == "in" and (step := _text_of(term.operands[0])):
            holder = term.operands[1]
            if expression[holder.start : holder.end] in ("steps", "run.installed"):
                yield term.operands[0], quoted_for_cel(meanings.step(step, node))
        for position, operand in enumerate(term.operands):
            binds = term.form is Form.COMPREHENSION and position > 0
            yield from self._edits(expression, operand, bound | {term.value[1]} if binds else bound)

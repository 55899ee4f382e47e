"""Matches the `with` of a use to the inputs of its template."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from workflows_app.core.base.wording import closest, did_you_mean
from workflows_app.core.expressions.placeholders import has_placeholders, parts_of
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.conversion import Converter
from workflows_app.core.language.declarations import read_declarations, shape_of, type_of
from workflows_app.core.language.parameters import checked_value
from workflows_app.core.language.scopes import PLACEHOLDER_IN_FIXED_FIELD
from workflows_app.core.language.source.nodes import MapNode, Node
from workflows_app.core.language.source.problems import Report
from workflows_app.core.language.validation import validate
from workflows_app.core.schema.workflow import Input, Parameter

_BYTES_OF_A_VALUE = 30


@dataclass(frozen=True)
class Argument:
    value: Any  # JSON, with its `${{ }}` still in place
    place: Node
    expressions: list[str] = field(default_factory=list)

    @cached_property
    def node(self) -> Node:
        return self.place.build(self.value)

    @cached_property
    def expression(self) -> str:
        return _expression_for(self.value)

    @cached_property
    def size(self) -> int:
        """What each reading of it is charged. Many small values are slow to copy, so each costs extra."""
        return len(self.expression) + _BYTES_OF_A_VALUE * _values_in(self.value)


def _values_in(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_values_in, inner))


def quoted_for_cel(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("${{", r"\x24{{")


def _expression_for(value: Any) -> str:
    if isinstance(value, dict):
        entries = (f"{quoted_for_cel(key)}: {_expression_for(item)}" for key, item in value.items())
        return f"{{{', '.join(entries)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_expression_for, value))}]"
    if not isinstance(value, str):
        return f"({value})" if str(value).startswith("-") else json.dumps(value)
    match parts := list(parts_of(value)):
        case [("", str(expression)), ("", None)]:
            return f"({expression})"
        case [(text, None)]:
            return quoted_for_cel(text)
    terms = (quoted_for_cel(text) + (f" + string({source})" if source else "") for text, source in parts)
    return f"({' + '.join(terms)})"


@dataclass(frozen=True)
class Declaration:
    """An input, or a parameter of another workflow, which a use fills in likewise."""

    fields: Json
    kind: str  # empty where any value will do
    default: Node | None

    def argument(self, node: Node, report: Report) -> Argument:
        converter = Converter(report, foreign=False)
        value = converter.value(node, shape_of(self.kind), ())
        if self.kind and not converter.uses:
            try:
                value = checked_value(self.fields, value)
            except ValueError as error:
                report.add(node, str(error))
        return Argument(value, node, [use.expression for use in converter.uses])


def declared(
    nodes: list[Node], model: type[Input] | type[Parameter], report: Report
) -> dict[str, Declaration]:
    found = {}
    for node, fields in zip(
        nodes, read_declarations(nodes, model, Converter(report, foreign=False), report), strict=True
    ):
        if not isinstance(fields, dict):
            report.add(node, "must be a mapping with a name")
            continue
        validate(model, fields, node, report)
        for key in ("name", "type", "enum"):
            if has_placeholders(fields.get(key)):
                report.add(node.nearest([key]), PLACEHOLDER_IN_FIXED_FIELD)
        # In the workflow that uses it, nothing would mask a secret default.
        default = None if fields.get("secret") else node.get("default")
        found[str(fields.get("name"))] = Declaration(fields, type_of(node, model), default)
    return found


def check_names(site: MapNode, inputs: dict[str, Declaration], parameters: list[str], report: Report) -> None:
    given, subject = site.get("with") or site.build({}), f"{site.text_at('use'):.200}"
    if not isinstance(given, MapNode):
        report.add(site.nearest(["with"]), "must be a mapping of the inputs' names to their values")
        return
    known, meant = [*inputs, *parameters], set()
    for name in given.values.keys() - known:
        hint = did_you_mean(name, known) or f"; it has {', '.join(known[:12]) or 'none'}"
        report.add(given.keys.get(name, given), f"{subject} has no input {name!r:.80}{hint}")
        meant.add(closest(name, known))
    for name, declaration in inputs.items():
        if not (given.get(name) or declaration.default or name in meant):
            report.add(
                site.nearest(["with" if site.get("with") else "use"]),
                f"{subject} needs the input {name!r}; give it in with",
            )

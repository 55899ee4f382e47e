"""Reads `parameters` and `inputs`, whose `type` says how to read their default and their choices."""

from workflows_app.core.expressions import has_placeholders
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.conversion import Converter
from workflows_app.core.language.parameters import TYPES, checked_value
from workflows_app.core.language.source.nodes import MapNode, Node
from workflows_app.core.language.source.problems import Report
from workflows_app.core.language.source.shapes import FREE, TEXT, Shape
from workflows_app.core.schema.workflow import Input, Parameter

_NUMBER = Shape(scalars={int, float})
_SHAPES = {"string": TEXT, "integer": _NUMBER, "number": _NUMBER, "boolean": Shape(scalars={bool})}


def type_of(declaration: Node, model: type[Input] | type[Parameter]) -> str:
    """Empty for an input that takes any value."""
    return declaration.text_at("type") or ("string" if model is Parameter or declaration.get("enum") else "")


def shape_of(kind: str) -> Shape:
    return _SHAPES.get(kind, FREE)


def read_declarations(
    nodes: list[Node], model: type[Input] | type[Parameter], converter: Converter, report: Report
) -> list[object]:
    noun = model.__name__.lower()
    parameters: list[object] = []
    first_lines: dict[str, int] = {}
    for position, node in enumerate(nodes):
        path = (f"{noun}s", position)
        if not isinstance(node, MapNode):
            parameters.append(converter.value(node, TEXT, path))
            continue
        kind, name = type_of(node, model), node.text_at("name")
        shape = shape_of(kind)
        parameter = converter.model(node, model, path, {"default": shape, "enum": Shape(item=shape)})
        if name in first_lines:
            message = f"duplicate {noun} {name!r:.80}; the first is on line {first_lines[name]}"
            report.add(node.nearest(["name"]), message)
        elif name:
            first_lines[name] = node.line
        if (
            parameter.get("type", kind) == kind
            and kind in TYPES
            and isinstance(parameter.get("enum", []), list)
        ):
            _check_values(parameter, node, report)
        parameters.append(parameter)
    return parameters


def _check_values(parameter: Json, node: Node, report: Report) -> None:
    choices = parameter.get("enum", []) if parameter.get("type") != "list" else []
    for position, choice in enumerate(choices):
        try:
            choices[position] = checked_value(parameter | {"enum": None}, choice)
        except ValueError as error:
            report.add(node.nearest(["enum", position]), str(error))
    if "default" in parameter and not has_placeholders(parameter["default"]):
        try:
            parameter["default"] = checked_value(parameter, parameter["default"])
        except ValueError as error:
            report.add(node.nearest(["default"]), str(error))

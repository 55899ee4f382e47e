"""The language as a JSON Schema, for editors. `lint` knows more: names, cycles and expressions."""

import ast
import inspect
import textwrap
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from workflows_app.core.kube.objects import Json
from workflows_app.core.language.envelope import Envelope
from workflows_app.core.language.scopes import FIXED_FIELDS
from workflows_app.core.schema.fields import Schema
from workflows_app.core.schema.workflow import WorkflowSpec
from workflows_app.core.steps.template import Usage
from workflows_app.core.templates.registry import TEMPLATE_TYPES

_PLACEHOLDER = {"type": "string", "pattern": r"\$\{\{", "description": "Filled in when the step starts."}
_FIXED_BY_MODEL = {"WorkflowSpec": {"entry", "onExit", "parameters"}, "ScheduleBody": {"template"}}
_FIXED_MODELS = {"Envelope", "Metadata", "Parameter", "Input", "DagBody", "DagTask", "Branch"}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Json:
        generated = super().model_schema(schema)
        model = schema["cls"]
        for base in reversed(model.__mro__[: model.__mro__.index(Schema)]):
            for name, text in _field_docstrings(base).items():
                if field := model.model_fields.get(name):
                    generated["properties"][field.alias or name]["description"] = text
        return generated


@cache
def _field_docstrings(model: type) -> dict[str, str]:
    try:
        body = ast.parse(textwrap.dedent(inspect.getsource(model))).body[0]
    except OSError:  # made by create_model
        return {}
    found = {}
    for statement, following in pairwise(ast.iter_child_nodes(body)):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = inspect.cleandoc(text)
    return found


def workflow_schema() -> Json:
    templates: list[type[Schema]] = [Usage, *TEMPLATE_TYPES.values()]
    models: list[type[Schema]] = [Envelope, WorkflowSpec, *templates]
    links, generated = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_Generator
    )
    definitions: Json = generated["$defs"]
    fixed_by_model = {
        **_FIXED_BY_MODEL,
        **{model.__name__: FIXED_FIELDS for model in templates},
    }
    for name, definition in definitions.items():
        properties = definition.get("properties", {})
        for field, schema in properties.items():
            fixed = name in _FIXED_MODELS or field in fixed_by_model.get(name, ())
            properties[field] = _loosened(schema, placeholders=not fixed)
    definitions["Placeholder"] = _PLACEHOLDER
    definitions["Template"] = {
        "type": "object",
        "required": ["name"],
        "if": {"required": ["templateType"]},
        "else": links[Usage, "validation"],
        "properties": {"templateType": {"enum": list(TEMPLATE_TYPES)}},
        # Unlike oneOf, this lets an editor complete and complain for the one type that is meant.
        "allOf": [
            {
                "if": {"required": ["templateType"], "properties": {"templateType": {"const": kind}}},
                "then": links[model, "validation"],
            }
            for kind, model in TEMPLATE_TYPES.items()
        ],
    }
    del definitions["Usage"]["properties"]["templateType"]
    spec, envelope = definitions["WorkflowSpec"], definitions.pop("Envelope")
    spec["properties"]["templates"] = {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/Template"}}
    spec["required"] = ["templates"]
    envelope["properties"]["spec"] = links[WorkflowSpec, "validation"]
    envelope["required"].append("spec")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **envelope,
        "title": "pullcord workflow",
        "patternProperties": {"^x-": {}},
        "$defs": definitions,
    }


def _loosened(schema: Json, *, placeholders: bool) -> Json:
    """Also allows what the loader does: `${{ }}` for a value, and text that is not quoted."""
    notes = {key: schema[key] for key in ("description", "default") if schema.get(key) is not None}
    rules = {key: value for key, value in schema.items() if key not in ("description", "default")}
    choices = [_with_loose_parts(choice, placeholders) for choice in rules.get("anyOf", [rules])]
    if placeholders and not any(
        "type" in choice and "string" in choice["type"] and len(choice) == 1 for choice in choices
    ):
        choices.append({"$ref": "#/$defs/Placeholder"})
    return notes | (choices[0] if len(choices) == 1 else {"anyOf": choices})


def _with_loose_parts(schema: Json, placeholders: bool) -> Json:
    if schema.get("type") == "string" and not schema.keys() & {"enum", "const"}:
        return schema | {"type": ["string", "number", "boolean"]}
    parts = {
        key: schema[key] for key in ("items", "additionalProperties") if isinstance(schema.get(key), dict)
    }
    return schema | {key: _loosened(part, placeholders=placeholders) for key, part in parts.items()}

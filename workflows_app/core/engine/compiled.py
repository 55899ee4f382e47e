"""A revision's templates, ready to be instantiated. One plan serves every decision of its runs."""

import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from workflows_app.core.expressions import ExpressionError, has_placeholders, render
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.state import Children, NodeState, StepError
from workflows_app.core.model.tuning import Tuning
from workflows_app.core.schema.workflow import Definition, WorkflowSpec
from workflows_app.core.steps.template import Nature, Template
from workflows_app.core.templates.registry import WRAPPER_TYPES, type_named

FOR_EACH, RETRY = "ForEach", "Retry"
_WRAPPER_FIELDS = {
    FOR_EACH: ("forEach", "forEachParallelism", "as", "continueOnFailure", "allowFailure", "allowEarlyEnd"),
    RETRY: ("retry", "allowFailure", "allowEarlyEnd"),
}
_ARTIFACT_READ = re.compile(r"""\bartifacts(?:\.(\w+)|\[\s*\\?["']([\w.-]+))""")
_NOT_IN_THE_BODY = ("forEach", "forEachParallelism", "as", "retry", "when")


def explain_invalid(error: ValidationError) -> str:
    problems = (
        f"{'.'.join(map(str, entry['loc']))}: {entry['msg'].removeprefix('Value error, ')}"
        for entry in error.errors()
    )
    return "; ".join(problem.removeprefix(": ") for problem in problems)


class Plan:
    def __init__(self, definition: Definition, params: Json, tuning: Tuning) -> None:
        self.params, self.tuning = params, tuning
        self.templates: dict[str, Json] = {entry["name"]: entry for entry in definition.spec["templates"]}
        for source in definition.spec["templates"]:
            for inner in type_named(source["templateType"]).inner_templates(source):
                self.templates[inner["name"]] = inner
        self.spec = workflow_spec(definition, params)
        self._static: dict[tuple[str, str], Template] = {}

    @cached_property
    def reads_stdout(self) -> bool:
        """If no expression can read a pod's output, no step needs to wait for its log."""
        texts = (
            json.dumps({key: value for key, value in template.items() if key != "task"})
            + json.dumps(_placeholders(template.get("task")))
            for template in self.templates.values()
        )
        return any(word in text for text in texts for word in ("stdout", '"regex"', "steps"))

    @cached_property
    def artifacts_read(self) -> frozenset[str]:
        """The names that expressions spell out. A step waits for the copy of no other artifact."""
        return frozenset(map("".join, _ARTIFACT_READ.findall(json.dumps(self.templates))))

    def layers(self, name: str) -> list[str]:
        """The types of the nodes that make up one use of a template, from the outside in."""
        template = self.templates[name]
        wrappers = [kind for kind, fields in _WRAPPER_FIELDS.items() if template.get(fields[0]) is not None]
        return [*wrappers, template["templateType"]]

    def nature(self, node: NodeState) -> Nature:
        """That of the step itself, also for the nodes that wrap it."""
        return type_named(self.templates[node.template]["templateType"]).nature

    def children_of(self, node: NodeState) -> Children | None:
        return type_named(node.type).presentation.children

    def wants_namespace(self, node: NodeState, scope: Mapping[str, Any]) -> bool:
        wanted = self.templates[node.template].get("ephemeralNamespace")
        return node.type not in WRAPPER_TYPES and render(wanted, scope) is True

    def condition(self, node: NodeState) -> Any:
        """`when` is asked once for each item, not for each attempt."""
        asked_at = next(layer for layer in self.layers(node.template) if layer != FOR_EACH)
        return self.templates[node.template].get("when") if node.type == asked_at else None

    def preview(self, name: str, namespace: str) -> Template | None:
        """The template as it will run, unless that depends on items or on other steps."""
        kind = self.templates[name]["templateType"]
        node = NodeState(number=0, parent=None, path="", template=name, type=kind, namespace=namespace)
        try:
            self._render(node, {"params": self.params, "run": {"namespace": namespace}})
        except ExpressionError:
            return None
        return self.template_of(node)

    def _render(self, node: NodeState, scope: Mapping[str, Any]) -> None:
        if (node.template, node.type) not in self._static and has_placeholders(source := self._source(node)):
            node.rendered = type_named(node.type).render_source(source, scope)

    def _source(self, node: NodeState) -> Json:
        template = self.templates[node.template]
        if node.type in _WRAPPER_FIELDS:
            own = {key: template[key] for key in _WRAPPER_FIELDS[node.type] if key in template}
            return {"name": node.template, "templateType": node.type, **own}
        return {key: value for key, value in template.items() if key not in _NOT_IN_THE_BODY}

    def prepare(self, node: NodeState, scope: Mapping[str, Any]) -> Template:
        self._render(node, scope)
        try:
            return self.template_of(node)
        except ValidationError as error:
            raise StepError(
                "InvalidTemplate", f"after filling in ${{{{ }}}}: {explain_invalid(error)}"
            ) from error

    def template_of(self, node: NodeState) -> Template:
        if node.rendered is not None:
            return type_named(node.type).model_validate(node.rendered)
        key = (node.template, node.type)
        if key not in self._static:
            self._static[key] = type_named(node.type).model_validate(self._source(node))
        return self._static[key]


def workflow_spec(definition: Definition, params: Json) -> WorkflowSpec:
    own = {key: value for key, value in definition.spec.items() if key not in ("templates", "parameters")}
    rendered = render(own, {"params": params})
    return WorkflowSpec.model_validate({**rendered, "parameters": definition.spec.get("parameters", [])})


def _placeholders(value: Any) -> list[str]:
    if isinstance(value, str):
        return [value] if "${{" in value else []
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for item in inner for text in _placeholders(item)]

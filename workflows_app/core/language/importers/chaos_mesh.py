"""Rewrites Chaos Mesh's objects as workflow specs of our own."""

from dataclasses import replace

from workflows_app.core.faults.kinds import CHAOS_MESH_KINDS, FAULT_BODIES
from workflows_app.core.language.importers.branch_syntax import to_cel
from workflows_app.core.language.source.nodes import Buildable, ListNode, MapNode, Node, ScalarNode
from workflows_app.core.language.source.problems import Report
from workflows_app.core.language.source.shapes import field_shapes
from workflows_app.core.templates.registry import TEMPLATE_TYPES

KINDS = ("Workflow", "Schedule", "StatusCheck", *CHAOS_MESH_KINDS)

# A Schedule of its own repeats until it is deleted, but every run has an end.
LONGEST_STEP, LONGEST_RUN = "24h", "25h"

# The annotation with which each kind is kept from acting upstream. A StatusCheck has none.
_OFF_SWITCHES = {"Workflow": ("aborted", "workflow.chaos-mesh.org/abort"), "StatusCheck": None}
_PAUSE = ("paused", "experiment.chaos-mesh.org/pause")


def refuse_if_switched_off(kind: str, document: MapNode, report: Report) -> None:
    if switch := _OFF_SWITCHES.get(kind, _PAUSE):
        state, annotation = switch
        if document.text_at(*(path := ("metadata", "annotations", annotation))) == "true":
            message = f"this {kind} is {state}, so nothing is injected; remove {annotation} to run it"
            report.add(document.nearest(path), message)


def spec_of(kind: str, name: str, spec: MapNode) -> Node:
    if kind == "Workflow":
        templates = spec.get("templates")
        if not isinstance(templates, ListNode):
            return spec
        return spec.updated(templates=replace(templates, items=list(map(_template, templates.items))))
    if kind == "Schedule":
        return _schedule(name, spec)
    field = "statusCheck" if kind == "StatusCheck" else FAULT_BODIES[kind][0]
    step = spec.build({"name": name, "templateType": kind, field: spec})
    return spec.build({"entry": name, "templates": [_template(step)]})


def _schedule(name: str, spec: MapNode) -> Node:
    repeated: list[Node] = []
    workflow = spec.get("workflow")
    if spec.text_at("type") == "Workflow" and isinstance(workflow, MapNode):
        repeated = list(map(_template, workflow.items_at("templates")))
        spec = spec.without("type", "workflow").updated(template=workflow.get("entry") or "")
        name = f"{name}.schedule"
    step: Buildable = {
        "name": name,
        "templateType": "Schedule",
        "deadline": LONGEST_STEP,
        "schedule": spec,
    }
    return spec.build({"entry": name, "timeout": LONGEST_RUN, "templates": [step, *repeated]})


def _template(node: Node) -> Node:
    kind = node.text_at("templateType")
    if not isinstance(node, MapNode) or kind not in TEMPLATE_TYPES:
        return node
    # Upstream has one schema for all types, and its dashboard writes out fields that a type ignores.
    fields = field_shapes(TEMPLATE_TYPES[kind])
    template = node.without(*(key for key in node.values if key not in fields and _is_ignored(node, key)))
    if branches := template.items_at("conditionalBranches"):
        template = template.updated(conditionalBranches=list(map(_branch, branches)))
    if (branches or kind in ("Serial", "Parallel")) and not template.get("continueOnFailure"):
        template = template.updated(continueOnFailure="true")
    return template


def _is_ignored(template: MapNode, key: str) -> bool:
    if key == "abortWithStatusCheck" or (key == "children" and template.text_at("templateType") == "Task"):
        return True
    value = template.values[key]
    return value.is_null or (isinstance(value, ListNode) and not value.items)


def _branch(node: Node) -> Node:
    expression = node.get("expression")
    if isinstance(node, MapNode) and isinstance(expression, ScalarNode):
        return node.updated(expression=replace(expression, text=to_cel(expression.text), plain=False))
    return node

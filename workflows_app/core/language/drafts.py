"""A look at a template ahead of its check, for those who rewrite it. The check reports its mistakes."""

from workflows_app.core.kube.text_fields import Path
from workflows_app.core.language.conversion import Converter, Use
from workflows_app.core.language.source.nodes import MapNode, Node
from workflows_app.core.language.source.problems import Report
from workflows_app.core.language.validation import ask, draft
from workflows_app.core.steps.template import Template, Usage
from workflows_app.core.templates.registry import TEMPLATE_TYPES


def drafted(node: Node, *, foreign: bool = False) -> tuple[Template | None, list[Use]]:
    """With its expressions. A template without a type is read as a use."""
    if not isinstance(node, MapNode):
        return None, []
    model = TEMPLATE_TYPES.get(node.text_at("templateType") or "", Usage)
    converter = Converter(Report(), foreign=foreign)
    return draft(model, converter.model(node, model)), converter.uses


def references_in(node: Node, *, foreign: bool = False) -> list[Path]:
    """The fields that name other templates."""
    template = drafted(node, foreign=foreign)[0]
    found = [path for path, _ in (template and ask(template.references)) or []]
    for position, task in enumerate(node.items_at("dag", "tasks")):
        found += [
            ("dag", "tasks", position, "dependsOn", at) for at in range(len(task.items_at("dependsOn")))
        ]
    return [path for path in found if node.text_at(*path)]

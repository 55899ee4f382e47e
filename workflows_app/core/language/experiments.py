"""Makes one spec of a file's Chaos Mesh objects or AppWrappers, which run side by side as under kubectl."""

from dataclasses import replace

from workflows_app.core.faults.kinds import FAULT_BODIES
from workflows_app.core.language.drafts import drafted, references_in
from workflows_app.core.language.importers.chaos_mesh import LONGEST_RUN, LONGEST_STEP
from workflows_app.core.language.source.nodes import Buildable, MapNode, Node, ScalarNode
from workflows_app.core.language.validation import ask


def unused(name: str, taken: set[str]) -> str:
    candidates = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def with_an_end(spec: Node) -> Node:
    """An experiment with no duration lasts until it is deleted, but every run has an end."""
    [step] = spec.items_at("templates")
    template = drafted(step, foreign=True)[0]
    if isinstance(spec, MapNode) and isinstance(step, MapNode) and template and ask(template.needs_end):
        return spec.updated(timeout=LONGEST_RUN, templates=[step.updated(deadline=LONGEST_STEP)])
    return spec


def _pinned(node: Node, namespace: Node) -> Node:
    """A selector that names no namespace means that of its object."""
    if not isinstance(node, MapNode):
        return node
    inner = ("target", "schedule", *(field for field, _ in FAULT_BODIES.values()))
    node = node.updated(**{key: _pinned(node.values[key], namespace) for key in inner if key in node.values})
    selector = node.get("selector")
    if isinstance(selector, MapNode) and not (selector.items_at("namespaces") or selector.get("pods")):
        return node.updated(selector=selector.updated(namespaces=[namespace]))
    return node


def _renamed(template: Node, names: dict[str, str]) -> Node:
    return template.replaced(
        {
            path: replace(name, text=names[name.text])
            for path in (("name",), *references_in(template, foreign=True))
            if isinstance(name := template.get(*path), ScalarNode) and name.text in names
        }
    )


def side_by_side(workflows: list[MapNode]) -> MapNode:
    """Each of them has been made from one object."""
    first, is_one_namespace = workflows[0], len({w.text_at("metadata", "namespace") for w in workflows}) == 1
    templates: list[Node] = []
    entries: list[Buildable] = []
    taken: set[str] = set()
    for workflow in workflows:
        own, names = workflow.items_at("spec", "templates"), {}
        for name in dict.fromkeys(filter(None, (template.text_at("name") for template in own))):
            names[name] = unused(name, taken)
            taken.add(names[name])
        if not is_one_namespace and (namespace := workflow.get("metadata", "namespace")):
            own = [_pinned(template, namespace) for template in own]
        templates += [_renamed(template, names) for template in own]
        entry = workflow.text_at("spec", "entry") or ""
        entries.append(workflow.nearest(["spec", "entry"]).build(names.get(entry, entry)))
    entry = unused("experiments", taken)
    together: Buildable = {
        "name": entry,
        "templateType": "Parallel",
        "continueOnFailure": "true",
        "children": entries,
    }
    spec: dict[str, Buildable] = {"entry": entry, "templates": [together, *templates]}
    if any(workflow.get("spec", "timeout") for workflow in workflows):
        spec["timeout"] = LONGEST_RUN
    metadata = first.get("metadata")
    if isinstance(metadata, MapNode) and not is_one_namespace:
        first = first.updated(metadata=metadata.without("namespace"))
    return first.updated(spec=spec)

"""Finds the Kubernetes objects in a file's documents."""

from collections.abc import Iterable, Iterator

from workflows_app.core.kube.objects import group_of
from workflows_app.core.language.importers.registry import importer_of
from workflows_app.core.language.other_tools import CONVERT_IT, other_format, tool_of
from workflows_app.core.language.source.nodes import ListNode, MapNode, Node, ScalarNode
from workflows_app.core.language.source.problems import Report

_SET_BY_THE_SERVER = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
)
_ANNOTATIONS_OF_TOOLS = (
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
)


def objects_in(documents: Iterable[Node], report: Report) -> Iterator[MapNode]:
    """Opens each `List`, and drops what `kubectl get -o yaml` adds to an object."""
    for document in documents:
        if isinstance(document, ListNode):
            yield from objects_in(document.items, report)
        elif not isinstance(document, MapNode):
            report.add(document, "expected a Workflow or a Kubernetes object, with apiVersion and kind")
        elif what := other_format(document):
            report.add(document, f"this is {what}")
        elif missing := [key for key in ("apiVersion", "kind") if not document.text_at(key)]:
            report.add(
                document, f"the document has no {' and no '.join(missing)}{_near_miss(document, missing)}"
            )
        elif _is_list(document):
            yield from objects_in(document.items_at("items"), report)
        else:
            yield _as_authored(document)


def _near_miss(document: MapNode, missing: list[str]) -> str:
    for key in document.values:
        for wanted in missing:
            if key != wanted and key.lower().replace("_", "") == wanted.lower():
                return f"; write {key!r} as {wanted!r}"
    is_a_workflow = document.get("spec", "templates") or document.get("templates") or len(missing) == 2
    return "; a workflow starts with `apiVersion: pullcord.dev/v1` and `kind: Workflow`" * bool(is_a_workflow)


def _is_list(document: MapNode) -> bool:
    # A custom kind may end in List too, but then it has a name.
    listing = (document.text_at("kind") or "").endswith("List") and not document.text_at("metadata", "name")
    return listing and isinstance(document.values.get("items"), ListNode)


def _as_authored(document: MapNode) -> MapNode:
    document = document.without("status")
    metadata = document.get("metadata")
    if not isinstance(metadata, MapNode):
        return document
    metadata = metadata.without(*_SET_BY_THE_SERVER)
    if isinstance(annotations := metadata.get("annotations"), MapNode):
        kept = annotations.without(*_ANNOTATIONS_OF_TOOLS)
        metadata = metadata.updated(annotations=kept) if kept.values else metadata.without("annotations")
    return document.updated(metadata=metadata)


def check_identities(manifests: list[Node], report: Report) -> bool:
    """Whether each has a name of its own. The schema checks this too, but cannot say which one has not."""
    seen: dict[tuple[str | None, ...], Node] = {}
    sound = True
    for manifest in manifests:
        kind, name = manifest.text_at("kind"), manifest.text_at("metadata", "name")
        if not kind or isinstance(manifest.get("metadata"), ScalarNode):
            continue
        group = group_of(manifest.text_at("apiVersion") or "")
        identity = (group, kind, manifest.text_at("metadata", "namespace") or "", name)
        if not name:
            why = "; an object with only generateName cannot be tracked" * bool(
                manifest.get("metadata", "generateName")
            )
            message = f"this {kind:.80} needs metadata.name{why}"
            if importer := importer_of(manifest):
                message += f". It is for {importer.tool}; {CONVERT_IT}"
            elif tool := tool_of(manifest.text_at("apiVersion") or "", kind):
                message = (
                    f"this {kind} is for {tool.name}, and pullcord does not run its steps; {tool.advice}. "
                    "To have it applied as an object, give it a metadata.name"
                )
            report.add(manifest.nearest(["metadata"]), message)
        elif first := seen.get(identity):
            place = f"{first.file}:{first.line}"
            report.add(manifest.nearest(["metadata", "name"]), f"{kind:.80} {name:.80} is also at {place}")
        else:
            seen[identity] = manifest
            continue
        sound = False
    return sound

"""Makes one workflow out of whatever a file holds."""

import re
from dataclasses import dataclass

from workflows_app.core.base.wording import closest, did_you_mean
from workflows_app.core.faults import delegation
from workflows_app.core.language.envelope import API_VERSION
from workflows_app.core.language.experiments import side_by_side, unused, with_an_end
from workflows_app.core.language.importers import chaos_mesh, mcad
from workflows_app.core.language.manifests import check_identities
from workflows_app.core.language.source.nodes import Buildable, ListNode, MapNode, Node
from workflows_app.core.language.source.problems import Report


@dataclass(frozen=True, slots=True)
class Assembly:
    document: MapNode
    foreign: bool  # not written for pullcord
    borrows_name: bool  # the file holds no workflow, so nobody chose the name for one


def assemble(objects: list[MapNode], report: Report) -> Assembly:
    runnable = [document for document in objects if is_runnable(document)]
    # Beside a workflow, an AppWrapper is an object like any other, for a cluster that runs MCAD.
    runnable = runnable or [document for document in objects if mcad.is_mcad(document)]
    if not runnable:
        return as_objects(objects, report)
    are_experiments = all(map(_is_chaos_mesh, runnable)) or mcad.is_mcad(runnable[0])
    for surplus in [] if are_experiments else runnable[1:]:
        first = f"the {runnable[0].text_at('kind')} on line {runnable[0].line}"
        report.add(surplus, f"a file can hold only one workflow or fault, and has {first}; split the file")
    foreign = not is_ours(runnable[0])
    workflow, manifests = runnable[0], [document for document in objects if document not in runnable]
    if mcad.is_mcad(workflow):
        workflow, companions = _from_mcad(runnable, report)
        manifests += companions
    elif foreign:
        workflow = _from_experiments(runnable if are_experiments else [workflow], report)
    if manifests:
        workflow = _applying_first(manifests, workflow)
    # As in Compose files, `x-` keys are a place for anchors.
    workflow = workflow.without(*(key for key in workflow.values if key.startswith("x-")))
    borrows_name = len(runnable) > 1 or runnable[0].text_at("kind") != "Workflow"
    return Assembly(workflow, foreign, borrows_name)


def as_objects(objects: list[MapNode], report: Report) -> Assembly:
    return Assembly(_applying(objects), foreign=True, borrows_name=True)


def is_runnable(document: MapNode) -> bool:
    return is_ours(document) or _is_chaos_mesh(document)


def is_ours(document: MapNode) -> bool:
    """Near misses count, so that a mistyped workflow is refused rather than applied as an object."""
    api_version = document.text_at("apiVersion") or ""
    if "pullcord" in api_version.lower():
        return True
    if document.text_at("kind") != "Workflow":
        return False
    return "/" not in api_version or closest(api_version, [API_VERSION]) is not None


def _is_chaos_mesh(document: MapNode) -> bool:
    kind = document.text_at("kind") or ""
    in_group = (document.text_at("apiVersion") or "").startswith("chaos-mesh.org/")
    return in_group and kind not in ("PhysicalMachine", "RemoteCluster")


def _as_workflow(document: MapNode) -> MapNode:
    workflow = document.updated(apiVersion=API_VERSION, kind="Workflow")
    if isinstance(metadata := document.get("metadata"), MapNode):
        metadata = metadata.without("finalizers", "ownerReferences", "generateName")
        if not metadata.get("name") and (prefix := document.text_at("metadata", "generateName")):
            metadata = metadata.updated(name=as_name(prefix))
        workflow = workflow.updated(metadata=metadata)
    return workflow


def _from_mcad(documents: list[MapNode], report: Report) -> tuple[MapNode, list[MapNode]]:
    workflows, companions = [], []
    for document in documents:
        workflow = _as_workflow(document)
        name = as_name(workflow.text_at("metadata", "name") or "")
        workflow, needed = mcad.unwrapped(document, workflow, name)
        workflows.append(workflow)
        companions += needed
        if workflow.text_at("metadata", "namespace") != workflows[0].text_at("metadata", "namespace"):
            message = f"its namespace is not that of the one on line {documents[0].line}; split the file"
            report.add(document.nearest(["metadata", "namespace"]), message)
    return side_by_side(workflows) if workflows[1:] else workflows[0], companions


def _from_chaos_mesh(document: MapNode, report: Report) -> MapNode:
    kind, spec = document.text_at("kind") or "", document.get("spec")
    if document.text_at("apiVersion") != delegation.API_VERSION:
        report.add(document.nearest(["apiVersion"]), f"must be {delegation.API_VERSION}")
    if kind not in chaos_mesh.KINDS:
        hint = did_you_mean(kind, chaos_mesh.KINDS)
        report.add(document.nearest(["kind"]), f"Chaos Mesh has no kind {kind!r:.80} that can be run{hint}")
        report.raise_if_any()
    chaos_mesh.refuse_if_switched_off(kind, document, report)
    workflow = _as_workflow(document)
    if isinstance(spec, MapNode):
        name = as_name(workflow.text_at("metadata", "name") or kind)
        made = chaos_mesh.spec_of(kind, name, spec)
        is_one_step = kind not in ("Workflow", "Schedule")
        workflow = workflow.updated(spec=with_an_end(made) if is_one_step else made)
    return workflow


def _from_experiments(documents: list[MapNode], report: Report) -> MapNode:
    workflows = [_from_chaos_mesh(document, report) for document in documents]
    if len(workflows) == 1:
        return workflows[0]
    check_identities([each for each in documents if not each.get("metadata", "generateName")], report)
    for workflow in workflows:
        if not (workflow.text_at("spec", "entry") and workflow.items_at("spec", "templates")):
            report.add(workflow.nearest(["spec"]), "it has no spec, or a spec without entry and templates")
    report.raise_if_any()
    return side_by_side(workflows)


def _applying(manifests: list[MapNode]) -> MapNode:
    first = manifests[0]
    return MapNode(first.file, first.line, first.column).updated(
        apiVersion=API_VERSION,
        kind="Workflow",
        metadata={"name": as_name(first.text_at("metadata", "name") or "")},
        spec={"entry": "manifests", "templates": [_apply_step("manifests", manifests)]},
    )


def _applying_first(manifests: list[MapNode], workflow: MapNode) -> MapNode:
    spec, entry = workflow.get("spec"), workflow.get("spec", "entry")
    if not (isinstance(spec, MapNode) and entry and isinstance(spec.get("templates"), ListNode)):
        return workflow
    templates = spec.items_at("templates")
    taken = {template.text_at("name") or "" for template in templates}
    step, both = unused("manifests", taken), unused("manifests-then-entry", taken)
    serial: Buildable = {"name": both, "templateType": "Serial", "children": [step, entry]}
    return workflow.updated(
        spec=spec.updated(entry=both, templates=[*templates, _apply_step(step, manifests), serial])
    )


def _apply_step(name: str, manifests: list[MapNode]) -> Node:
    return manifests[0].build({"name": name, "templateType": "Apply", "apply": {"manifests": manifests}})


def as_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9.]+", "-", text)[:240].strip("-.") or "manifests"

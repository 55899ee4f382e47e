"""From the bytes of a file to a checked definition, and back to text."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from workflows_app.core.base.limits import Limits
from workflows_app.core.base.wording import closest
from workflows_app.core.expressions import has_placeholders
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.conversion import Converter
from workflows_app.core.language.declarations import read_declarations
from workflows_app.core.language.dialects import Assembly, as_objects, assemble, is_ours, is_runnable
from workflows_app.core.language.envelope import API_VERSION, BORROWED_NAME, UNCONVERTED, Envelope
from workflows_app.core.language.folders import NO_MANIFESTS, IsFolder
from workflows_app.core.language.graph import Link
from workflows_app.core.language.includes import FileReader, Includer
from workflows_app.core.language.libraries import ATTACHED_AS, Libraries, StoredReader
from workflows_app.core.language.manifests import objects_in
from workflows_app.core.language.reuse import Expansion
from workflows_app.core.language.source.composer import SizeAllowance
from workflows_app.core.language.source.nodes import MapNode, Node
from workflows_app.core.language.source.problems import InvalidWorkflow, Problem, Report
from workflows_app.core.language.source.reading import read_documents
from workflows_app.core.language.source.shapes import FREE
from workflows_app.core.language.steps import Steps
from workflows_app.core.language.validation import validate
from workflows_app.core.schema.workflow import Definition, Parameter, WorkflowSpec

Sources = Iterable[tuple[str, bytes | str]]  # each file's name and content
Stored = Callable[[str | None], StoredReader]  # for the namespace that the file names


def load(
    source: bytes | str,
    filename: str,
    limits: Limits,
    files: FileReader | None = None,
    stored: Stored | None = None,
) -> Definition:
    """Raises InvalidWorkflow with every problem. Without `files`, a workflow that names any is refused.

    Without `stored`, a use of a stored workflow stays in the definition, for a server to expand.
    """
    with _reading(filename, [(filename, source)], limits) as (objects, allowance, report):
        _require(
            objects,
            report,
            Problem(filename, 1, 1, "", "the file holds no workflow and no Kubernetes object"),
        )
        return _define(objects, allowance, report, files, stored)


def load_folder(folder: str, sources: Sources, limits: Limits) -> Definition:
    """Its files count as one."""
    with _reading(folder, sources, limits) as (objects, allowance, report):
        if any(map(is_ours, objects)):
            raise InvalidWorkflow([Problem(folder, 0, 0, "", f"cannot read the file: {IsFolder().strerror}")])
        _require(objects, report, Problem(folder, 0, 0, "", NO_MANIFESTS))
        return replace(_define(objects, allowance, report, None), borrows_name=True)


def load_manifests(path: str, sources: Sources, limits: Limits) -> Json:
    """An Apply of the objects in these files, without the workflows and experiments among them."""
    with _reading(path, sources, limits) as (objects, allowance, report):
        objects = [each for each in objects if not is_runnable(each)]
        _require(objects, report, Problem(path, 0, 0, "", "it holds no objects to apply"))
        step: Json = _define(objects, allowance, report, None, assembler=as_objects).spec["templates"][0]
        return step


def _require(objects: list[MapNode], report: Report, otherwise: Problem) -> None:
    if not objects:
        raise InvalidWorkflow(report.problems or [otherwise])


@contextmanager
def _reading(
    filename: str, sources: Sources, limits: Limits
) -> Iterator[tuple[list[MapNode], SizeAllowance, Report]]:
    report, allowance = Report(), SizeAllowance(limits)
    try:
        documents = [each for name, text in sources for each in read_documents(text, name, allowance, report)]
        yield list(objects_in(documents, report)), allowance, report
    except RecursionError:
        message = f"the file is nested too deeply to be read; lower {Limits.setting('nesting')}"
        raise InvalidWorkflow([Problem(filename, 1, 1, "", message)]) from None


def as_document(definition: Definition) -> Json:
    metadata: Json = {"name": definition.name}
    if definition.namespace:
        metadata["namespace"] = definition.namespace
    if definition.borrows_name:
        metadata["annotations"] = {BORROWED_NAME: "true"}
    return {"apiVersion": API_VERSION, "kind": "Workflow", "metadata": metadata, "spec": definition.spec}


def dump(definition: Definition) -> str:
    """JSON that loads to an equal definition, and needs no other file."""
    return json.dumps(as_document(definition), ensure_ascii=False, separators=(",", ":"))


def _define(
    objects: list[MapNode],
    allowance: SizeAllowance,
    report: Report,
    files: FileReader | None,
    stored: Stored | None = None,
    assembler: Callable[[list[MapNode], Report], Assembly] = assemble,
) -> Definition:
    attached = {
        name: each
        for each in filter(is_ours, objects[1:])
        if (name := each.text_at("metadata", "annotations", ATTACHED_AS))
    }
    objects = [each for each in objects if each not in attached.values()]
    assembly = assembler(objects, report)
    metadata = _read_metadata(assembly.document, report)
    spec, node, templates = {}, assembly.document.get("spec"), assembly.document.items_at("spec", "templates")
    if isinstance(node, MapNode):
        if not assembly.foreign:
            reader = stored and stored(assembly.document.text_at("metadata", "namespace"))
            expansion = Expansion(Libraries(files, reader, attached, allowance, report), node)
            templates = [each for written in templates for each in expansion.of(written)]
        is_library = len(objects) == 1 and any(each.items_at("inputs") for each in templates)
        steps = Steps(Includer(files, allowance, report), report, foreign=assembly.foreign)
        spec = _read_spec(
            node, templates, steps, Converter(report, foreign=assembly.foreign), report, allowance.limits
        )
        if not (is_library or "entry" in spec or closest("entry", node.values.keys() - {"entry"})):
            report.add(node, "the field 'entry' is required")
    else:
        report.add(node or assembly.document, "the field 'spec' is required, and must be a mapping")
    report.raise_if_any()
    borrowed = assembly.borrows_name or assembly.document.text_at("metadata", "annotations", BORROWED_NAME)
    places = _places(assembly.document, templates) if any(each.get("use") for each in templates) else {}
    return Definition(metadata["name"], metadata.get("namespace"), spec, bool(borrowed), places)


def _places(document: MapNode, templates: list[Node]) -> dict[str, tuple[str, int, int, str]]:
    nodes = {"spec": document.nearest(["spec"])}
    for position, template in enumerate(templates):
        assert isinstance(template, MapNode)
        arguments = given.values if isinstance(given := template.get("with"), MapNode) else {}
        for path in ((), *((key,) for key in template.values), *(("with", name) for name in arguments)):
            nodes[".".join((f"spec.templates[{position}]", *path))] = template.nearest(path)
    return {path: (node.file, node.line, node.column, node.path) for path, node in nodes.items()}


def _read_metadata(document: MapNode, report: Report) -> Json:
    for entry in document.items_at(UNCONVERTED):
        report.add(entry, "this was not converted; write it yourself or do without it, then delete this line")
    if document.items_at(UNCONVERTED) or not document.get(UNCONVERTED):
        document = document.without(UNCONVERTED)
    metadata = document.get("metadata")
    if isinstance(metadata, MapNode):
        # They are not kept, so any text may stand in them.
        document = document.updated(metadata=metadata.without("labels", "annotations"))
    envelope = Converter(report, foreign=True).model(
        document.without("spec"), Envelope, overrides={"spec": FREE}
    )
    if has_placeholders(envelope):
        report.add(document.nearest(["metadata"]), "${{ }} can be used only inside spec")
    validate(Envelope, envelope, document, report)
    found: Json = envelope.get("metadata", {})
    return found


def _read_spec(
    node: MapNode, templates: list[Node], steps: Steps, converter: Converter, report: Report, limits: Limits
) -> Json:
    parameters = node.items_at("parameters")
    apart = ("templates", "parameters") if parameters else ("templates",)
    spec = converter.model(node.without(*apart), WorkflowSpec, overrides={"templates": FREE})
    if parameters:
        spec["parameters"] = read_declarations(parameters, Parameter, converter, report)
    validate(WorkflowSpec, spec, node, report)
    if not templates:
        report.add(
            node.get("templates") or node,
            "the field 'templates' is required, and must be a list that is not empty",
        )
        return spec
    for template in templates:
        steps.read(template)
    roots = [
        Link(name, node.nearest([field]))
        for field in ("entry", "onExit")
        if (name := node.text_at(field)) and not has_placeholders(name)
    ]
    names = [name for parameter in parameters if (name := parameter.text_at("name"))]
    steps.check_together(roots, names, converter.uses, limits)
    return spec | {"templates": steps.sources}

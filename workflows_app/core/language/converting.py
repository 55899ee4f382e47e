"""Writes workflows from other tools' files, and lists what has no equivalent."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from workflows_app.core.base.limits import Limits
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.envelope import API_VERSION, UNCONVERTED
from workflows_app.core.language.importers.base import Importer
from workflows_app.core.language.importers.fields import Fate, Note, Reading
from workflows_app.core.language.importers.registry import IMPORTERS, importer_of
from workflows_app.core.language.loader import load
from workflows_app.core.language.manifests import objects_in
from workflows_app.core.language.source.composer import SizeAllowance
from workflows_app.core.language.source.nodes import MapNode
from workflows_app.core.language.source.problems import InvalidWorkflow, Problem, Report
from workflows_app.core.language.source.reading import read_documents
from workflows_app.core.language.source.scalars import as_kubectl_reads


@dataclass(frozen=True, slots=True)
class Converted:
    name: str
    text: str
    problems: list[Problem]  # what `lint` finds in the text


@dataclass(frozen=True, slots=True)
class Conversion:
    tool: str
    workflows: list[Converted]
    notes: list[Note]


def convert(sources: Sequence[tuple[str, bytes | str]], limits: Limits) -> Conversion:
    """From file names and contents. Raises InvalidWorkflow if there is nothing to convert."""
    report, allowance = Report(), SizeAllowance(limits)
    objects = [
        document
        for filename, source in sources
        for document in objects_in(read_documents(source, filename, allowance, report), report)
    ]
    report.raise_if_any()
    importer, reading = (
        _importer_for(objects, sources[0][0] if sources else ""),
        Reading(SizeAllowance(limits)),
    )
    try:
        written = importer.convert(list(map(reading.open, objects)))
        workflows, seen = [], 0
        for workflow in written:
            workflows.append((workflow, reading.notes[seen:]))
            seen = len(reading.notes) if isinstance(written, Iterator) else 0
        reading.close()
    except RecursionError:
        raise InvalidWorkflow([Problem.at(objects[0], "it is nested too deeply to be converted")]) from None
    if not workflows:
        raise InvalidWorkflow([Problem.at(objects[0], f"these files hold nothing that {importer.tool} runs")])
    notes = sorted(set(reading.notes))
    # A workflow by itself is headed by all the notes, also those on what it left unread.
    converted = [
        _converted(workflow, importer.tool, sorted(set(own)) if workflows[1:] else notes, limits)
        for workflow, own in workflows
    ]
    return Conversion(importer.tool, converted, notes)


def tool_of(source: bytes | str, limits: Limits) -> str | None:
    """The tool whose file this is, if it has to be converted for pullcord to run it."""
    with suppress(InvalidWorkflow, RecursionError):
        documents = objects_in(read_documents(source, "", SizeAllowance(limits), Report()), Report())
        importers = filter(None, map(importer_of, documents))
        return next((importer.tool for importer in importers if not importer.runs_as_it_is), None)
    return None


def _importer_for(objects: list[MapNode], filename: str) -> Importer:
    found = [(importer, document) for document in objects if (importer := importer_of(document))]
    if not found:
        tools = " or ".join(", ".join(IMPORTERS).rsplit(", ", 1))
        message = f"there is nothing of {tools} to convert; `pullcord lint` says what runs as it is"
        raise InvalidWorkflow([Problem(filename, 0, 0, "", message)])
    first = found[0][0]
    for importer, document in found:
        if importer is not first:
            message = f"this is for {importer.tool}, and others are for {first.tool}; convert them apart"
            raise InvalidWorkflow([Problem.at(document, message)])
    return first


def _converted(workflow: Json, tool: str, notes: list[Note], limits: Limits) -> Converted:
    document = {"apiVersion": API_VERSION, "kind": "Workflow", "metadata": workflow["metadata"]}
    if missing := [str(note.problem) for note in notes if note.fate is Fate.UNCONVERTED]:
        document[UNCONVERTED] = missing
    comments = [f"Converted from {tool}.", *(note for note in notes if note.fate is not Fate.UNCONVERTED)]
    text = "".join(f"# {comment}\n" for comment in comments) + _as_yaml(document | {"spec": workflow["spec"]})
    name = workflow["metadata"]["name"]
    try:
        load(text, f"{name}.yaml", limits)
    except InvalidWorkflow as invalid:
        return Converted(name, text, invalid.problems)
    return Converted(name, text, [])


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def analyze_scalar(self, scalar: str) -> Any:
        """A script stays readable, though a line of it ends in a space."""
        analysis = super().analyze_scalar(scalar)
        if scalar[:1].strip() and scalar.endswith("\n"):
            trimmed = "\n".join(line.rstrip(" ") for line in scalar.split("\n"))
            analysis.allow_block = super().analyze_scalar(trimmed).allow_block
        return analysis

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """PyYAML alone would leave `1e3` or `y` unquoted, which are no text to kubectl."""
        try:
            is_plain = as_kubectl_reads(text) == text
        except ValueError:
            is_plain = False
        style = "|" if "\n" in text else None if is_plain else "'"
        # These break a line for some parsers only.
        style = '"' if not set(text).isdisjoint("\x85\u2028\u2029") else style
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_dict(self, data: Any) -> yaml.MappingNode:
        return self.represent_mapping("tag:yaml.org,2002:map", data, flow_style=_fits_a_line(data))

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=_fits_a_line(data))


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(dict, _Dumper.represent_dict)
_Dumper.add_representer(list, _Dumper.represent_list)


def _fits_a_line(data: Any) -> bool:
    return len(text := repr(data)) <= 80 and "\\n" not in text


def _as_yaml(document: Json) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)

"""Finds the template that a `use` names: in the same file, in another, or in a stored workflow."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from workflows_app.core.base.wording import did_you_mean
from workflows_app.core.expressions import has_placeholders
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.dialects import assemble, is_ours
from workflows_app.core.language.includes import FileReader, Includer
from workflows_app.core.language.manifests import objects_in
from workflows_app.core.language.source.composer import SizeAllowance
from workflows_app.core.language.source.nodes import MapNode, Node, ScalarNode
from workflows_app.core.language.source.problems import InvalidWorkflow, Report
from workflows_app.core.language.source.reading import read_documents

# From a stored workflow's name and revision to its spec. It raises NotFound.
StoredReader = Callable[[str, int | None], Json]
# Marks a document that stands in for a file of this name, so that one text can hold both.
ATTACHED_AS = "pullcord.dev/file"
_STORED = re.compile(r"workflow:([^@]+)(?:@([0-9]{1,9}))?")
_FORMS = "TEMPLATE, ./FILE#TEMPLATE or workflow:NAME#TEMPLATE"


class NotFound(Exception):
    """It says why."""


@dataclass(eq=False)
class Library:
    label: str  # empty for the workflow's own file
    spec: Node
    includer: Includer
    folder: str = ""  # relative to the workflow's own file

    @cached_property
    def templates(self) -> dict[str, MapNode]:
        listed = [each for each in self.spec.items_at("templates") if isinstance(each, MapNode)]
        return {name: each for each in reversed(listed) if (name := each.text_at("name"))}

    def lacks(self, name: str) -> str:
        return f"there is no template {name!r:.80}{did_you_mean(name, self.templates)}"

    def self_contained(self, template: MapNode) -> MapNode:
        """With its files read, and the paths that are read later made relative to the workflow's file."""
        template = self.includer.inlined(template)
        values = range(len(template.items_at("apply", "helm", "values")))
        paths = [("kustomize",), ("helm", "chart"), *(("helm", "values", at) for at in values)]
        return template.replaced(
            {
                ("apply", *path): node.build(posixpath.join(self.folder, node.text))
                for path in paths
                if isinstance(node := template.get("apply", *path), ScalarNode)
                and not node.text.startswith("${{")
            }
        )


@dataclass
class Libraries:
    files: FileReader | None
    stored: StoredReader | None  # without it, what is stored is left for the server
    attached: dict[str, MapNode]
    allowance: SizeAllowance
    report: Report
    _known: dict[str, Library | None] = field(default_factory=dict)

    def at(self, label: str, spec: Node, folder: str = "") -> Library:
        files = self.files
        beside = (lambda path: files(posixpath.join(folder, path))) if files else None
        return Library(label, spec, Includer(beside, self.allowance, self.report), folder)

    def find(self, use: ScalarNode, within: Library) -> tuple[Library, str] | None:
        """None if that has been reported, or is left for the server."""
        place, mark, name = use.text.rpartition("#")
        if not mark and ("/" in name or ":" in name):
            place, name = name, ""
        try:
            if has_placeholders(use.text):
                raise NotFound("templates are found before the run, so use cannot have ${{ }}")
            if not (library := self._library(place, use, within) if place else within):
                return None
            if not (name := name or (library.spec.text_at("entry") if place else "") or ""):
                raise NotFound(f"name a template, as {_FORMS}")
            if name not in library.templates:
                is_file = not place and name.endswith((".yaml", ".yml", ".json"))
                where = f"in {library.label}, " if place else ""
                raise NotFound(where + library.lacks(name) + f"; for a file, write ./{name}" * is_file)
        except NotFound as error:
            self.report.add(use, str(error))
            return None
        return library, name

    def _library(self, place: str, use: Node, within: Library) -> Library | None:
        if place.startswith("workflow:"):
            return self._stored(place, use)
        if "://" in place:
            raise NotFound(f"nothing is downloaded; use takes {_FORMS}")
        path = posixpath.join(within.folder, place)
        if (label := posixpath.normpath(path)) not in self._known:
            shown = posixpath.normpath(posixpath.join(posixpath.dirname(use.file), place))
            spec = self._spec_in(path, place, shown)
            self._known[label] = self.at(label, spec, posixpath.dirname(path)) if spec else None
        return self._known[label]

    def _stored(self, place: str, use: Node) -> Library | None:
        if not (match := _STORED.fullmatch(place)):
            raise NotFound("a stored workflow is workflow:NAME, or workflow:NAME@REVISION with a number")
        if self.stored is None:
            return None
        # It has no lines of its own, so each use has a copy whose mistakes are shown at that use.
        spec = use.build(self.stored(match[1], int(match[2]) if match[2] else None))
        if not self.allowance.take(spec.size):
            raise NotFound(
                f"with {place}, the workflow is over {self.allowance.limits.describe('file_bytes')}"
            )
        return self.at(place, spec)

    def _spec_in(self, path: str, written: str, shown: str) -> Node | None:
        told = self.report.count
        objects = [each] if (each := self.attached.get(posixpath.basename(path))) else []
        try:
            objects = objects or self._read(path, written, shown)
        except InvalidWorkflow as failure:
            self.report.extend(problem for problem in failure.problems if problem.line)
            if self.allowance.is_spent:
                self.report.raise_if_any()
        if self.report.count > told:
            return None
        if not any(map(is_ours, objects)) or not (
            spec := assemble(objects, self.report).document.get("spec")
        ):
            raise NotFound(f"{written!r:.200} holds no pullcord workflow, so it has no templates to use")
        return spec

    def _read(self, path: str, written: str, shown: str) -> list[MapNode]:
        if self.files is None:
            remedy = "submit the workflow with `pullcord run FILE`, or store that file and use workflow:NAME"
            raise NotFound(f"the server does not read files; {remedy}")
        try:
            source = self.files(path)
        except OSError as error:
            raise NotFound(f"cannot read {written!r:.200}: {error.strerror or error}") from error
        return list(objects_in(read_documents(source, shown, self.allowance, self.report), self.report))

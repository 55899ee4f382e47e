"""Gathers an Apply step's manifests, from the workflow and from the files it names."""

import posixpath
from collections.abc import Callable

from workflows_app.core.expressions import has_placeholders
from workflows_app.core.language import scripts
from workflows_app.core.language.dialects import is_runnable
from workflows_app.core.language.folders import NO_MANIFESTS, IsFolder
from workflows_app.core.language.manifests import objects_in
from workflows_app.core.language.source.composer import SizeAllowance
from workflows_app.core.language.source.nodes import ListNode, MapNode, Node, ScalarNode
from workflows_app.core.language.source.problems import InvalidWorkflow, Report
from workflows_app.core.language.source.reading import read_documents

# From a path relative to the workflow file to that file's bytes. It raises OSError if it cannot,
# which for a folder is IsFolder.
FileReader = Callable[[str], bytes]


class Includer:
    def __init__(self, files: FileReader | None, allowance: SizeAllowance, report: Report) -> None:
        self._files = files
        self._allowance = allowance
        self._report = report

    def inlined(self, template: MapNode) -> MapNode:
        kind = template.text_at("templateType")
        if kind == "Load":
            return scripts.inlined(template, self._files, self._allowance, self._report)
        return self._with_manifests_inlined(template) if kind == "Apply" else template

    def _with_manifests_inlined(self, template: MapNode) -> MapNode:
        body = template.get("apply")
        if not isinstance(body, MapNode):
            return template
        if body.get("manifests") and not isinstance(body.get("manifests"), ListNode):
            if body.get("files"):
                self._report.add(body.nearest(["manifests"]), "must be a list, written out, beside files")
            return template
        if isinstance(files := body.get("files"), ScalarNode) and has_placeholders(files.text):
            self._read(files)
        manifests: list[Node] = []
        for written in body.items_at("manifests"):
            complete = written.text_at("apiVersion") and written.text_at("kind")
            manifests.extend(objects_in([written], self._report) if complete else [written])
        unread = []
        for path in body.items_at("files"):
            found = self._read(path) if isinstance(path, ScalarNode) else []
            manifests.extend(found)
            unread.extend([] if found else [path])
        # What could not be read stays, so that the step is not also called empty.
        if isinstance(files, ListNode) and not unread:
            body = body.without("files")
        return template.updated(apply=body.updated(manifests=manifests) if manifests else body)

    def _read(self, path: ScalarNode) -> list[MapNode]:
        if self._files is None:
            remedy = "submit the workflow with `pullcord run FILE`, or move the objects to apply.manifests"
            return self._refuse(path, f"the server does not read files; {remedy}")
        if has_placeholders(path.text):
            return self._refuse(path, "files are read before the run, so their names cannot use ${{ }}")
        told = self._report.count
        try:
            objects, lack = self._objects(self._files, path, path.text), "holds no objects"
        except IsFolder as folder:
            if folder.renderer:
                field = {"helm": "helm.chart", "kustomize": "kustomize"}[folder.renderer]
                return self._refuse(
                    path, f"{path.text!r:.200} is for {folder.renderer}; name it in apply.{field}"
                )
            names = [posixpath.join(path.text, name) for name in folder.manifests]
            found = (each for name in names for each in self._objects(self._files, path, name))
            # The workflow itself may lie among them.
            objects, lack = (
                [each for each in found if not is_runnable(each)],
                f"is a folder, but {NO_MANIFESTS}",
            )
        if not objects and self._report.count == told:
            return self._refuse(path, f"{path.text!r:.200} {lack}")
        return objects

    def _objects(self, files: FileReader, place: Node, path: str) -> list[MapNode]:
        try:
            source = files(path)
        except IsFolder:
            raise
        except OSError as error:
            return self._refuse(place, f"cannot read {path!r:.200}: {error.strerror or error}")
        shown = posixpath.join(posixpath.dirname(place.file), path)
        try:
            documents = read_documents(source, shown, self._allowance, self._report)
        except InvalidWorkflow as failure:
            self._report.extend(problem for problem in failure.problems if problem.line)
            if self._allowance.is_spent:
                self._report.raise_if_any()
            return []
        return list(objects_in(documents, self._report))

    def _refuse(self, path: Node, message: str) -> list[MapNode]:
        self._report.add(path, message)
        return []

"""Loads what a path holds: a workflow, manifests, a kustomization or a chart."""

import errno
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workflows_app.config.limits import LIMITS
from workflows_app.core.expressions import escape
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.dialects import as_name
from workflows_app.core.language.folders import CHART, KUSTOMIZATIONS, IsFolder
from workflows_app.core.language.loader import load, load_folder, load_manifests
from workflows_app.core.language.source.problems import InvalidWorkflow, Problem
from workflows_app.core.schema.workflow import Definition

STANDARD_INPUT = "-"
_PACKED_CHART = re.compile(r"(-v?[0-9]+\.[0-9]+\.[0-9].*)?\.(tgz|tar\.gz)$")


def load_file(path: str, text: str | None = None) -> Definition:
    """Raises InvalidWorkflow, also for a file that cannot be read. `text` stands in for its content."""
    filename = "<stdin>" if path == STANDARD_INPUT else path
    try:
        if text is None and (step := _rendered_step(path, "manifests")):
            return Definition(_name_of(path), None, {"entry": step["name"], "templates": [step]}, True)
        source = _source(path) if text is None else text
    except IsFolder as folder:
        return replace(load_folder(path, _sources_in(path, folder), LIMITS), name=_name_of(path))
    return load(source, filename, LIMITS, lambda relative: _read(Path(path).parent / relative))


def apply_step(path: str, name: str = "manifests") -> Json:
    """The Apply of the application at `path`, which needs no other file. Raises InvalidWorkflow."""
    if step := _rendered_step(path, name):
        return step
    sources: Iterator[tuple[str, bytes]]
    try:
        sources = iter([(path, _source(path))])
    except IsFolder as folder:
        sources = _sources_in(path, folder)
    return {**load_manifests(path, sources, LIMITS), "name": name}


def _root_of(path: str) -> Path:
    """A kustomization's or a chart's own file stands for its folder."""
    given = Path(path)
    return (given.parent if given.name in (*KUSTOMIZATIONS, CHART) else given).resolve()


def _name_of(path: str) -> str:
    return as_name(_PACKED_CHART.sub("", _root_of(path).name))


def _renderer(path: Path) -> str | None:
    with suppress(OSError):  # reading it says why
        if path.is_file():
            return "helm" if _PACKED_CHART.search(path.name) else IsFolder([path.name]).renderer
        if path.is_dir():
            return _listed(path).renderer
    return None


def _rendered_step(path: str, name: str) -> Json | None:
    if path == STANDARD_INPUT or not (renderer := _renderer(Path(path))):
        return None
    root, release = str(_root_of(path)), marks.derived_name(_name_of(path), "")[:53].rstrip("-")
    body = {"helm": {"chart": root, "release": release}} if renderer == "helm" else {"kustomize": root}
    return {"name": name, "templateType": "Apply", "apply": escape(body)}


def _listed(folder: Path) -> IsFolder:
    return IsFolder(each.name for each in folder.iterdir() if not each.is_dir())


def _sources_in(path: str, folder: IsFolder) -> Iterator[tuple[str, bytes]]:
    return ((file, _source(file)) for file in (str(Path(path, name)) for name in folder.manifests))


def sources_at(path: str) -> list[tuple[str, bytes]]:
    """The name and content of a file, or of each file of manifests in a folder."""
    try:
        return [("<stdin>" if path == STANDARD_INPUT else path, _source(path))]
    except IsFolder as folder:
        return list(_sources_in(path, folder))


def _source(path: str) -> bytes:
    try:
        return _read_standard_input() if path == STANDARD_INPUT else _read(Path(path))
    except IsFolder:
        raise
    except OSError as error:
        raise _unreadable("<stdin>" if path == STANDARD_INPUT else path, error) from error


def _unreadable(filename: str, error: OSError) -> InvalidWorkflow:
    return InvalidWorkflow([Problem(filename, 0, 0, "", f"cannot read the file: {error.strerror or error}")])


def _read(path: Path) -> bytes:
    if path.is_dir():
        raise _listed(path)
    try:
        with path.open("rb") as file:
            # One byte over is enough to be refused, and a device or a pipe may never end.
            return file.read(LIMITS.file_bytes + 1)
    except ValueError as error:
        raise OSError(errno.EINVAL, "that is not a valid file name") from error


def _read_standard_input() -> bytes:
    if sys.stdin is None:
        raise OSError(errno.EBADF, "standard input is closed")
    return sys.stdin.buffer.read(LIMITS.file_bytes + 1)

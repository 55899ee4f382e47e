"""The importers that `convert` chooses from."""

from workflows_app.core.language.importers.base import Importer
from workflows_app.core.language.importers.frisbee import Frisbee
from workflows_app.core.language.importers.litmus import Litmus
from workflows_app.core.language.importers.mcad import AppWrappers
from workflows_app.core.language.source.nodes import Node

IMPORTERS: dict[str, Importer] = {
    importer.tool: importer for importer in (Frisbee(), Litmus(), AppWrappers())
}


def register(importer: Importer) -> None:
    if importer.tool in IMPORTERS:
        raise ValueError(f"there is an importer for {importer.tool} already")
    IMPORTERS[importer.tool] = importer


def importer_of(document: Node) -> Importer | None:
    return next((importer for importer in IMPORTERS.values() if importer.reads(document)), None)

"""What `convert` asks of the importer of another tool's files."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from workflows_app.core.kube.objects import Json
from workflows_app.core.language.importers.fields import Field
from workflows_app.core.language.source.nodes import Node


class Importer(ABC):
    tool: str  # as people call it
    groups: tuple[str, ...]  # the API groups of its kinds
    runs_as_it_is = False  # `run` does the same with the file as with its conversion

    def reads(self, document: Node) -> bool:
        return (document.text_at("apiVersion") or "").partition("/")[0] in self.groups

    @abstractmethod
    def convert(self, documents: list[Field]) -> Iterable[Json]:
        """Gives each workflow's `metadata` and `spec`.

        `documents` are the objects of all files, in order, also those that `reads` does not know.
        From a generator, what is refused counts only against the workflow that it yields next.
        """

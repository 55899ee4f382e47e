"""Converting another tool's file."""

from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api.endpoints import Endpoint
from workflows_app.api.openapi import operation
from workflows_app.api.problems import FileError
from workflows_app.api.requests import Input, body_as
from workflows_app.api.submissions import require_an_operator
from workflows_app.config.limits import LIMITS
from workflows_app.core.language import converting
from workflows_app.core.language.importers.fields import Fate
from workflows_app.services.store.representations import View


class ConversionRequest(Input):
    source: str
    """The text of a Frisbee or Litmus file."""


class ConvertedWorkflow(View):
    name: str
    source: str
    valid: bool


class ConversionNote(FileError):
    fate: Fate


class ConversionView(View):
    tool: str
    workflows: list[ConvertedWorkflow]
    notes: list[ConversionNote]


class Convert(Endpoint, path="convert", allow=IsAuthenticated):
    audited = False

    @operation("convert", ConversionView, body=ConversionRequest)
    def post(self, request: Request) -> Response:
        """Converts a file as `pullcord convert` does. Nothing is stored."""
        require_an_operator(request)
        conversion = converting.convert([("original", body_as(ConversionRequest, request).source)], LIMITS)
        workflows = [
            {"name": each.name, "source": each.text, "valid": not each.problems}
            for each in conversion.workflows
        ]
        notes = [{**FileError.show(note.problem), "fate": note.fate.value} for note in conversion.notes]
        return Response({"tool": conversion.tool, "workflows": workflows, "notes": notes})

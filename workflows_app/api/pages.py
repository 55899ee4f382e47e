"""What is served without sign-in: the dashboard's shell and the schemas."""

import re
from functools import cache

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, ensure_csrf_cookie
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator

from workflows_app.api.examples import add_examples
from workflows_app.api.problems import problem
from workflows_app.config.server import DASHBOARD
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.json_schema import workflow_schema


def _first_reads(path: str) -> dict[str, str]:
    """A busy server is slow to answer, so the browser asks for a run while it still loads the script."""
    if not re.fullmatch(r"/runs/[0-9a-f-]+", path):
        return {}
    reads = f"{path}/overview", "/session"
    return {"Link": ", ".join(f"</api/v1{each}>; rel=preload; as=fetch; crossorigin" for each in reads)}


@require_safe
@never_cache
@ensure_csrf_cookie
def dashboard(request: HttpRequest) -> HttpResponse:
    try:
        return HttpResponse((DASHBOARD / "index.html").read_bytes(), headers=_first_reads(request.path))
    except FileNotFoundError:
        return problem(503, "The dashboard has not been built: run `make dashboard`.")


@cache
def openapi_document() -> Json:
    document: Json = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    add_examples(document)
    return document


@require_safe
def openapi(request: HttpRequest) -> HttpResponse:
    return JsonResponse(openapi_document())


@require_safe
def language_schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(workflow_schema())


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return problem(404, "There is no such route. Routes have no trailing slash; see /api/v1/openapi.json.")

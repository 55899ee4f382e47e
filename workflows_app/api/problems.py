"""Every error is an RFC 9457 problem."""

import logging
from http import HTTPStatus

from django.db import Error as DatabaseError
from django.http import JsonResponse
from pydantic import ValidationError
from rest_framework.exceptions import APIException

from workflows_app.cluster.errors import ClusterError
from workflows_app.core.engine.compiled import explain_invalid
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.source.problems import InvalidWorkflow
from workflows_app.models import Run
from workflows_app.services.process import failures
from workflows_app.services.store.refusals import (
    AtCapacity,
    BadRequest,
    CannotRunHere,
    Missing,
    NotAllowed,
    NotSignedIn,
    Refusal,
    StoreFailed,
    TooManyAttempts,
    WrongState,
)
from workflows_app.services.store.representations import View

log = logging.getLogger(__name__)
_STATUSES: dict[type[Refusal], int] = {
    BadRequest: 400,
    NotSignedIn: 401,
    NotAllowed: 403,
    Missing: 404,
    WrongState: 409,
    CannotRunHere: 422,
    StoreFailed: 503,
}


class FileError(View):
    path: str
    line: int
    column: int
    message: str


class Problem(View):
    type: str
    title: str
    status: int
    detail: str
    errors: list[FileError] = []  # noqa: RUF012
    missing_rules: str = ""
    """The permissions that pullcord lacks in the cluster, as YAML for `kubectl apply`."""


def errors_of(invalid: InvalidWorkflow) -> list[Json]:
    return [FileError.show(found) for found in invalid.problems]


def problem(status: int, detail: str, errors: list[Json] | None = None, rules: str = "") -> JsonResponse:
    body: Json = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": detail,
    }
    body |= {name: value for name, value in (("errors", errors), ("missingRules", rules)) if value}
    response = JsonResponse(body, status=status, content_type="application/problem+json")
    if status == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    return response


def handle(error: Exception, context: object) -> JsonResponse:
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return problem(status, str(error), rules=error.missing_rules)
    match error:
        case TooManyAttempts() | AtCapacity():
            response = problem(429, str(error))
            response["Retry-After"] = error.retry_after_seconds
            return response
        case APIException():
            return problem(error.status_code, str(error.detail))
        case InvalidWorkflow():
            return problem(400, str(error), errors_of(error))
        case ValidationError():
            return problem(400, explain_invalid(error))
        case Run.DoesNotExist():
            return problem(404, "The run has been deleted.")
        case ClusterError():
            return problem(503, f"The cluster cannot be used: {error}")
        case DatabaseError():
            return problem(503, f"The database cannot be used: {failures.explain(error)}")
    log.error("a request failed", exc_info=error)
    return problem(500, "pullcord failed unexpectedly; its log has the details.")

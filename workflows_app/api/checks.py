"""What the server makes of a file, before anything is stored or run."""

import json
from typing import Any

from pydantic import Field
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api.authentication import principal_of
from workflows_app.api.endpoints import Endpoint
from workflows_app.api.openapi import operation
from workflows_app.api.problems import FileError, errors_of
from workflows_app.api.requests import driver_of
from workflows_app.api.submissions import FILE_BODY, FILE_QUERY, checked, submission_of, submitted
from workflows_app.api.workflows import CronView, show_cron
from workflows_app.config.limits import LIMITS
from workflows_app.core.kube.objects import Json
from workflows_app.core.language import converting
from workflows_app.core.language.parameters import bind
from workflows_app.core.language.source.problems import InvalidWorkflow
from workflows_app.core.schema.workflow import Parameter, ValueType
from workflows_app.services.planning import preflight
from workflows_app.services.runs import forecast
from workflows_app.services.store.representations import View
from workflows_app.services.workflows import schedules


class ParameterView(View):
    name: str
    type: ValueType
    description: str
    secret: bool
    required: bool
    default: str | None
    """As text for `p=NAME=VALUE`. Null for a secret."""
    choices: list[str] | None
    """As such text. For a list, they are those of its elements. Null for a secret."""


class Validation(View):
    valid: bool
    errors: list[FileError]
    convertible_from: str | None = None
    """The tool whose file this is, if `POST convert` can turn it into a workflow."""
    parameters: list[ParameterView] = Field(default_factory=list)
    """Those that a valid file declares."""
    has_cron: bool = False
    """Whether `POST workflows` with this file would schedule it."""


class CronTerms(View):
    schedule: str
    timezone: str


class PlanView(forecast.PlanView):
    cron: CronTerms | None
    """The schedule that it asks for."""
    stored_cron: CronView | None
    """The schedule that the workflow of this name has now."""


def _as_text(value: Any) -> str:
    """A browser would round a long number, and drop the end of 1.0."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _show_parameter(declared: Json) -> Json:
    parameter = Parameter.model_validate(declared)
    choices = parameter.enum or ([True, False] if parameter.type == "boolean" else None)
    required = parameter.default is None
    return ParameterView.show(
        {
            **vars(parameter),
            "required": required,
            "default": None if required or parameter.secret else _as_text(parameter.default),
            "choices": None if parameter.secret or not choices else list(map(_as_text, choices)),
        }
    )


class Validate(Endpoint, path="validate", allow=IsAuthenticated):
    audited = False

    @operation("validate", Validation, body=FILE_BODY, query=FILE_QUERY)
    def post(self, request: Request) -> Response:
        """Checks a file as `pullcord lint` does."""
        source, given = submission_of(request)
        spec: Json = {}
        try:
            definition = checked(request, source, given)[0]
            errors, is_foreign = [], definition.borrows_name
            if source:  # what is stored may hold secrets that the caller never had
                spec = definition.spec
        except InvalidWorkflow as invalid:
            errors, is_foreign = errors_of(invalid), True
        found = {
            "convertibleFrom": is_foreign and converting.tool_of(source, LIMITS),
            "parameters": list(map(_show_parameter, spec.get("parameters", []))),
            "hasCron": bool(spec.get("cron")),
        }
        return Response(
            {"valid": not errors, "errors": errors, **{name: it for name, it in found.items() if it}}
        )


class Plan(Endpoint, path="plan", allow=IsAuthenticated):
    audited = False

    @operation("plan", PlanView, body=FILE_BODY, query=FILE_QUERY)
    def post(self, request: Request) -> Response:
        """What a run would create, change and hit, and what is missing. Nothing is changed."""
        definition, given = submitted(request)
        foreseen = forecast.forecast(
            driver_of(request), definition, given.parameters, given.namespace, principal_of(request)
        )
        cron = preflight.plan_for(definition, bind(definition, given.parameters)).spec.cron
        stored = schedules.of_workflow(given.namespace, definition.name)
        return Response(
            {**foreseen, "cron": cron and CronTerms.show(cron), "storedCron": stored and show_cron(stored)}
        )

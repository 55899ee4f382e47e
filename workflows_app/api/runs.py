"""Checking, starting, listing and steering runs."""

from collections.abc import Callable
from typing import Literal

from django.db.models import Q
from drf_spectacular.utils import OpenApiParameter
from pydantic import Field
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api import auditing
from workflows_app.api.authentication import caller_name, confirm_caller, principal_of, visible_runs
from workflows_app.api.endpoints import Endpoint
from workflows_app.api.openapi import list_route, operation
from workflows_app.api.paging import LARGEST_PAGE, PageQuery, paged
from workflows_app.api.problems import FileError, errors_of
from workflows_app.api.requests import Input, Remark, Text, body_as, driver_of, query_as
from workflows_app.api.submissions import FILE_BODY, FILE_QUERY, checked, created, submission_of, submitted
from workflows_app.config.limits import LIMITS
from workflows_app.core.kube.objects import Json
from workflows_app.core.language import converting
from workflows_app.core.language.source.problems import InvalidWorkflow
from workflows_app.core.model.state import Phase
from workflows_app.core.schema.fields import Duration
from workflows_app.models import Run
from workflows_app.services.runs import comparisons, control, forecast, queries, submit
from workflows_app.services.store import presence
from workflows_app.services.store.representations import RunView, View, show_run

LONGEST_WAIT_SECONDS = 300


class RunsQuery(PageQuery):
    limit: int = Field(100, ge=1, le=LARGEST_PAGE)
    phase: Phase | None = None
    namespace: Text | None = None
    name: Text | None = None
    active: bool | None = None
    """Whether the run still has work to do, or objects to hold."""
    search: Text | None = None
    """Part of a name or namespace, or the first four or more digits of an id."""


class WaitQuery(View):
    wait: Duration = Field(0, le=LONGEST_WAIT_SECONDS)
    """Such as 30s: how long to hold the request while there is nothing new."""


class AbortRequest(Input):
    reason: Remark = ""
    force: bool = False
    """Cuts `onExit` short."""
    source: Literal["user", "signal"] = "user"


class AnswerRequest(Input):
    comment: Remark = ""


class Validation(View):
    valid: bool
    errors: list[FileError]
    convertible_from: str | None = None
    """The tool whose file this is, if `POST convert` can turn it into a workflow."""


def _showing_absence() -> Callable[[Run], Json]:
    is_unattended = presence.absence()
    return lambda run: {**show_run(run), "unattended": is_unattended(run)}


class Runs(Endpoint, path="runs", allow=IsAuthenticated):
    @list_route("listRuns", RunsQuery, RunView)
    def get(self, request: Request) -> Response:
        """Newest first."""
        query = query_as(RunsQuery, request)
        runs = visible_runs(request).filter(
            **query.model_dump(include={"phase", "name", "active"}, exclude_none=True)
        )
        if query.namespace:
            runs = runs.filter(Q(namespace=query.namespace) | Q(home_namespace=query.namespace))
        if query.search:
            runs = runs.filter(queries.found_by(query.search))
        return paged(request, query, runs, "-created_at", _showing_absence())

    @operation(
        "startRun",
        RunView,
        201,
        body=FILE_BODY,
        query=[
            *FILE_QUERY,
            OpenApiParameter("baseline", str, description="An earlier run's id."),
            OpenApiParameter("strict", bool, description="Whether a warning fails the run."),
            OpenApiParameter("Idempotency-Key", str, "header", description="A repeat gives the same run."),
        ],
    )
    def post(self, request: Request) -> Response:
        definition, given = submitted(request)
        key = request.headers.get("Idempotency-Key", "")
        # Tokens of one name may have different namespaces, and none may be given another's run.
        key = key and f"{given.namespace}/{key}"
        by, baseline = (
            principal_of(request),
            comparisons.baseline_of(driver_of(request), given.baseline, visible_runs(request)),
        )
        run = submit.submit(
            driver_of(request), definition, given.parameters, given.namespace, by, key, baseline, given.strict
        )
        auditing.note(request, target=str(run.id), detail=run.name)
        return created(run)


class Validate(Endpoint, path="validate", allow=IsAuthenticated):
    audited = False

    @operation("validate", Validation, body=FILE_BODY, query=FILE_QUERY)
    def post(self, request: Request) -> Response:
        """Checks a file as `pullcord lint` does."""
        source, given = submission_of(request)
        try:
            errors, is_foreign = [], checked(request, source, given)[0].borrows_name
        except InvalidWorkflow as invalid:
            errors, is_foreign = errors_of(invalid), True
        tool = is_foreign and converting.tool_of(source, LIMITS)
        return Response(
            {"valid": not errors, "errors": errors, **({"convertibleFrom": tool} if tool else {})}
        )


class Plan(Endpoint, path="plan", allow=IsAuthenticated):
    audited = False

    @operation("plan", forecast.PlanView, body=FILE_BODY, query=FILE_QUERY)
    def post(self, request: Request) -> Response:
        """What a run would create, change and hit, and what is missing. Nothing is changed."""
        definition, given = submitted(request)
        return Response(
            forecast.forecast(
                driver_of(request), definition, given.parameters, given.namespace, principal_of(request)
            )
        )


class OneRun(Endpoint, path="runs/<str:id>"):
    @operation("getRun", RunView, query=WaitQuery)
    def get(self, request: Request, id: str) -> Response:
        """With `wait`, the reply comes when the run finishes or the time is up."""
        run, wait = queries.find_run(id), query_as(WaitQuery, request).wait
        if wait:
            queries.wait_for_its_end(run, wait, lambda: confirm_caller(request))
        return Response(_showing_absence()(run))

    @operation("deleteRun", None, 204)
    def delete(self, request: Request, id: str) -> Response:
        control.delete(queries.find_run(id).id)
        return Response(status=204)


class Abort(Endpoint, path="runs/<str:id>/abort"):
    @operation("abortRun", RunView, 202, body=AbortRequest)
    def post(self, request: Request, id: str) -> Response:
        asked = body_as(AbortRequest, request)
        run = control.abort(
            queries.find_run(id).id, caller_name(request), asked.reason, asked.force, asked.source
        )
        return Response(show_run(run), status=202)


class Pause(Endpoint, path="runs/<str:id>/pause"):
    paused = True

    @operation(None, RunView, 202)
    def post(self, request: Request, id: str) -> Response:
        """A paused run starts no new steps; the deadlines of running ones still hold."""
        run = control.set_paused(queries.find_run(id).id, caller_name(request), self.paused)
        return Response(show_run(run), status=202)


Pause.serve_at("runs/<str:id>/resume", paused=False)


class Rerun(Endpoint, path="runs/<str:id>/rerun"):
    @operation("rerun", RunView, 201)
    def post(self, request: Request, id: str) -> Response:
        run = submit.rerun(driver_of(request), queries.find_run(id), principal_of(request))
        auditing.note(request, detail=f"as run {run.id}")
        return created(run)


class Answer(Endpoint, path="runs/<str:id>/nodes/<int:node>/approve"):
    approved = True

    @operation(None, RunView, 202, body=AnswerRequest)
    def post(self, request: Request, id: str, node: int) -> Response:
        comment = body_as(AnswerRequest, request).comment
        auditing.note(request, detail=f"node {node}")
        run = control.answer(queries.find_run(id).id, node, caller_name(request), self.approved, comment)
        return Response(show_run(run), status=202)


Answer.serve_at("runs/<str:id>/nodes/<int:node>/reject", approved=False)

"""Starting, listing and steering runs."""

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
from workflows_app.api.idempotency import KEY_HEADER, flagging_a_mismatch, key_and_digest
from workflows_app.api.openapi import list_route, operation
from workflows_app.api.paging import LARGEST_PAGE, PageQuery, paged
from workflows_app.api.requests import Input, Remark, Text, body_as, driver_of, query_as
from workflows_app.api.submissions import (
    FILE_BODY,
    FILE_QUERY,
    StartedRun,
    checked,
    created,
    submission_of,
)
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.state import Phase
from workflows_app.core.schema.fields import Duration
from workflows_app.models import Run
from workflows_app.services.runs import comparisons, control, queries, submit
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


def showing_absence() -> Callable[[Run], Json]:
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
        return paged(request, query, runs, "-created_at", showing_absence())

    @operation(
        "startRun",
        StartedRun,
        201,
        body=FILE_BODY,
        query=[
            *FILE_QUERY,
            OpenApiParameter("baseline", str, description="An earlier run's id."),
            OpenApiParameter("strict", bool, description="Whether a warning fails the run."),
            KEY_HEADER,
        ],
    )
    def post(self, request: Request) -> Response:
        source, given = submission_of(request)
        text = source if isinstance(source, str) else source.decode(errors="surrogateescape")
        asked = given.model_dump(exclude={"namespace", "parameters"}, exclude_defaults=True)
        asked |= {"source": text, "parameters": given.parameters}
        definition, given = checked(request, source, given)
        key, digest = key_and_digest(request, given.namespace, asked)
        by, baseline = (
            principal_of(request),
            comparisons.baseline_of(driver_of(request), given.baseline, visible_runs(request)),
        )
        run = submit.submit(
            driver_of(request),
            definition,
            given.parameters,
            given.namespace,
            by,
            key,
            baseline,
            given.strict,
            request_digest=digest,
        )
        auditing.note(request, target=str(run.id), detail=run.name)
        return flagging_a_mismatch(created(run), run.request_digest, digest)


class OneRun(Endpoint, path="runs/<str:id>"):
    @operation("getRun", RunView, query=WaitQuery)
    def get(self, request: Request, id: str) -> Response:
        """With `wait`, the reply comes when the run finishes or the time is up."""
        run, wait = queries.find_run(id), query_as(WaitQuery, request).wait
        if wait:
            queries.wait_for_its_end(run, wait, lambda: confirm_caller(request))
        return Response(showing_absence()(run))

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

"""Stored workflows."""

from typing import Any, Literal

from pydantic import Field
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api.authentication import in_sight, principal_of
from workflows_app.api.endpoints import Endpoint
from workflows_app.api.openapi import list_route, operation
from workflows_app.api.paging import PageQuery, cut, paged
from workflows_app.api.requests import Input, Text, body_as, driver_of, query_as
from workflows_app.api.submissions import FILE_BODY, FILE_QUERY, StartedRun, created, submitted
from workflows_app.core.kube.objects import Json
from workflows_app.models import CronSchedule, ResourceTracker, Revision, Workflow
from workflows_app.services.store.representations import Moment, RunView, View, show_run
from workflows_app.services.workflows import catalog

_ONE = "workflows/<str:namespace>/<str:name>"


class CronView(View):
    schedule: str
    timezone: str
    concurrency_policy: Literal["Forbid", "Allow", "Replace"]
    revision: int
    """The one that its slots run."""
    stored_by: str
    """Its runs have their roles."""
    next_at: Moment
    last_at: Moment | None
    message: str
    """What became of the last slot."""


class WorkflowView(View):
    namespace: str
    name: str
    revision: int
    """The head: the revision last stored or run, other than by its schedule."""
    kept: int
    """How many objects it keeps in the cluster."""
    last_run: RunView | None
    cron: CronView | None


class RevisionView(View):
    number: int
    created_at: Moment
    parameters: dict[str, Any]
    last_run: RunView | None


class RevisionDetail(RevisionView):
    document: dict[str, Any]
    """The workflow as stored, with secrets masked."""


class KeptObject(View):
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str
    repaired: bool
    """Whether its drift is repaired on the strength of this entry."""


class TrackerView(View):
    id: str
    lifetime: Literal["revision", "workflow"]
    revision: int | None
    outdated: bool
    resources: list[KeptObject]


class FieldDrift(View):
    path: str
    found: Any
    wanted: Any


class DriftView(View):
    at: Moment
    api_version: str
    kind: str
    namespace: str
    name: str
    action: Literal["repaired", "recreated", "fight", "failed"]
    message: str
    diff: list[FieldDrift]


class DiffView(View):
    diff: str


class WorkflowsQuery(PageQuery):
    namespace: Text | None = None


class DiffQuery(View):
    old: int = Field(ge=1, alias="from")
    new: int | None = Field(None, ge=1, alias="to")
    """By default the head."""


class RollbackRequest(Input):
    revision: int | None = Field(None, ge=1)
    """By default the one that last succeeded, other than the head."""


def show_cron(schedule: CronSchedule) -> Json:
    named = {"revision": schedule.revision.number, "stored_by": schedule.storer.name}
    return CronView.show({**vars(schedule), **vars(schedule.terms), **named})


def _show_workflows(page: list[Workflow]) -> list[Json]:
    return [
        {
            "namespace": each.workflow.namespace,
            "name": each.workflow.name,
            "revision": each.head,
            "kept": each.kept,
            "lastRun": each.last_run and show_run(each.last_run),
            "cron": each.schedule and show_cron(each.schedule),
        }
        for each in catalog.overviews(page)
    ]


def _show_revisions(page: list[Revision]) -> list[Json]:
    last = catalog.last_runs(page)
    return [
        {
            **RevisionView.show(
                {**vars(each), "parameters": catalog.shown_parameters(each), "last_run": None}
            ),
            "lastRun": show_run(last[each.pk]) if each.pk in last else None,
        }
        for each in page
    ]


def _show_tracker(tracker: ResourceTracker) -> Json:
    entries = tracker.resources.order_by("pk").values(
        "api_version", "kind", "namespace", "name", "uid", "governs"
    )
    return TrackerView.show(
        {
            "id": str(tracker.id),
            "lifetime": tracker.lifetime,
            "revision": tracker.revision and tracker.revision.number,
            "outdated": tracker.outdated,
            "resources": [
                {**entry, "repaired": entry["governs"] and not tracker.outdated} for entry in entries
            ],
        }
    )


class Workflows(Endpoint, path="workflows", allow=IsAuthenticated):
    @list_route("listWorkflows", WorkflowsQuery, WorkflowView)
    def get(self, request: Request) -> Response:
        query = query_as(WorkflowsQuery, request)
        wanted = query.model_dump(include={"namespace"}, exclude_none=True)
        visible = catalog.existing().filter(in_sight(request, "namespace"), **wanted)
        page, following = cut(request, query, visible, "pk")
        return Response({"results": _show_workflows(page), "next": following})

    @operation("storeWorkflow", WorkflowView, body=FILE_BODY, query=FILE_QUERY)
    def post(self, request: Request) -> Response:
        """Stores a file as the workflow's head, without running it. The body is as for a run."""
        definition, given = submitted(request)
        stored = catalog.store(
            driver_of(request), definition, given.parameters, given.namespace, principal_of(request)
        )
        return Response(_show_workflows([stored])[0])


class OneWorkflow(Endpoint, path=_ONE):
    @operation("getWorkflow", WorkflowView)
    def get(self, request: Request, namespace: str, name: str) -> Response:
        return Response(_show_workflows([catalog.find(namespace, name)])[0])

    @operation("deleteWorkflow", RunView, 202)
    def delete(self, request: Request, namespace: str, name: str) -> Response:
        """Gives the run that removes what the workflow keeps."""
        run = catalog.delete(driver_of(request), catalog.find(namespace, name), principal_of(request))
        return Response(show_run(run), status=202)


class Revisions(Endpoint, path=f"{_ONE}/revisions"):
    @list_route("listRevisions", PageQuery, RevisionView)
    def get(self, request: Request, namespace: str, name: str) -> Response:
        revisions = catalog.find(namespace, name).revisions.filter(removes=False)
        page, following = cut(request, query_as(PageQuery, request), revisions, "-number")
        return Response({"results": _show_revisions(page), "next": following})


class OneRevision(Endpoint, path=f"{_ONE}/revisions/<int:number>"):
    @operation("getRevision", RevisionDetail)
    def get(self, request: Request, namespace: str, name: str, number: int) -> Response:
        revision = catalog.revision_of(catalog.find(namespace, name), number)
        return Response({**_show_revisions([revision])[0], "document": catalog.shown_document(revision)})


class Diff(Endpoint, path=f"{_ONE}/diff"):
    @operation("diffRevisions", DiffView, query=DiffQuery)
    def get(self, request: Request, namespace: str, name: str) -> Response:
        workflow, query = catalog.find(namespace, name), query_as(DiffQuery, request)
        new = catalog.revision_of(workflow, query.new or catalog.head_of(workflow).number)
        return Response({"diff": catalog.diff(catalog.revision_of(workflow, query.old), new)})


class Rollback(Endpoint, path=f"{_ONE}/rollback"):
    @operation("rollBack", StartedRun, 201, body=RollbackRequest)
    def post(self, request: Request, namespace: str, name: str) -> Response:
        """Runs an earlier revision. A schedule follows it, or ends if it has no `cron`, as `notice` says."""
        number = body_as(RollbackRequest, request).revision
        workflow = catalog.find(namespace, name)
        run, notice = catalog.roll_back(driver_of(request), workflow, number, principal_of(request))
        reply = created(run)
        if notice:
            reply.data["notice"] = notice
        return reply


class Trackers(Endpoint, path=f"{_ONE}/trackers"):
    @list_route("listTrackers", View, TrackerView)
    def get(self, request: Request, namespace: str, name: str) -> Response:
        trackers = catalog.find(namespace, name).trackers.order_by("revision__number")
        return Response({"results": [_show_tracker(tracker) for tracker in trackers], "next": None})


class Drifts(Endpoint, path=f"{_ONE}/drift"):
    @list_route("listDrift", PageQuery, DriftView)
    def get(self, request: Request, namespace: str, name: str) -> Response:
        """The latest repairs, newest first."""
        drifts = catalog.find(namespace, name).drifts.all()
        return paged(request, query_as(PageQuery, request), drifts, "-pk", lambda drift: drift.shown)

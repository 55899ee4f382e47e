"""What there is to read about one run."""

from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api.authentication import confirm_caller
from workflows_app.api.endpoints import Endpoint
from workflows_app.api.openapi import list_route, operation
from workflows_app.api.paging import LARGEST_PAGE, PageQuery, cut, link_with, paged
from workflows_app.api.permissions import AnyoneReads
from workflows_app.api.requests import Text, driver_of, query_as
from workflows_app.api.runs import WaitQuery
from workflows_app.core.checkers.classifier import JobClass
from workflows_app.core.model.state import Phase
from workflows_app.models import ManagedResource
from workflows_app.services.inspection import objects
from workflows_app.services.runs import queries
from workflows_app.services.store.receipt import receipt_of
from workflows_app.services.store.representations import (
    EventView,
    JobView,
    LoadSeriesView,
    LogView,
    NodeView,
    ProbeView,
    ReceiptView,
    ResourceView,
    StepTypesView,
    show_step_types,
)


class NodesQuery(PageQuery):
    phase: Phase | None = None
    template: Text | None = None


class OfNodeQuery(PageQuery):
    node: int | None = Field(None, ge=0, lt=2**31)


class LoadsQuery(OfNodeQuery):
    limit: int = Field(20, ge=1, le=100)


class JobsQuery(OfNodeQuery):
    job_class: JobClass | None = Field(None, alias="class")


class LogsQuery(PageQuery):
    limit: int = Field(20, ge=1, le=500)
    """Counted in steps."""
    step: Text | None = None
    """A template's name or a node's id; its descendants are included."""


class EventsQuery(WaitQuery):
    after: int = Field(0, ge=0, lt=2**62)
    limit: int = Field(1000, ge=1, le=LARGEST_PAGE)
    type: Text | None = Field(None, max_length=500)
    """Only events of these types, separated by commas."""


class Nodes(Endpoint, path="runs/<str:id>/nodes"):
    @list_route("listNodes", NodesQuery, NodeView)
    def get(self, request: Request, id: str) -> Response:
        """A node's children appear when it starts."""
        query = query_as(NodesQuery, request)
        nodes = queries.shown_nodes(queries.find_run(id))
        given = {"shown__phase": query.phase and query.phase.value, "template": query.template}
        wanted = {name: value for name, value in given.items() if value}
        return paged(request, query, nodes.filter(**wanted), "number", lambda node: node.shown)


class Jobs(Endpoint, path="runs/<str:id>/jobs"):
    @list_route("listJobs", JobsQuery, JobView)
    def get(self, request: Request, id: str) -> Response:
        query = query_as(JobsQuery, request)
        wanted = query.model_dump(include={"node", "job_class"}, exclude_none=True, by_alias=False)
        return paged(request, query, queries.find_run(id).job_rows.filter(**wanted), "pk", JobView.show)


class Resources(Endpoint, path="runs/<str:id>/resources"):
    @list_route("listResources", OfNodeQuery, ResourceView)
    def get(self, request: Request, id: str) -> Response:
        """The objects that the run created, with the Kubernetes events saved for them."""
        query = query_as(OfNodeQuery, request)
        wanted = query.model_dump(include={"node"}, exclude_none=True)
        entries = ManagedResource.objects.filter(tracker__run=queries.find_run(id), **wanted)
        return paged(request, query, entries, "pk", ResourceView.show)


class Probes(Endpoint, path="runs/<str:id>/probes"):
    @list_route("listProbes", OfNodeQuery, ProbeView)
    def get(self, request: Request, id: str) -> Response:
        """The stored probes of the run's checks. `limit` counts checks."""
        query, run = query_as(OfNodeQuery, request), queries.find_run(id)
        checks = queries.nodes_with_probes(run)
        page, following = cut(
            request, query, checks.filter(number=query.node) if query.node else checks, "number"
        )
        return Response({"results": queries.probes_of(run, page), "next": following})


class Loads(Endpoint, path="runs/<str:id>/loads"):
    @list_route("listLoads", LoadsQuery, LoadSeriesView)
    def get(self, request: Request, id: str) -> Response:
        """Each Load step's figures so far, with at most 300 points. Events of the type `load` add seconds."""
        query, run = query_as(LoadsQuery, request), queries.find_run(id)
        loads = queries.nodes_with_loads(run)
        page, following = cut(
            request, query, loads.filter(number=query.node) if query.node else loads, "number"
        )
        return Response({"results": queries.loads_of(run, page), "next": following})


class Logs(Endpoint, path="runs/<str:id>/logs"):
    @list_route("listLogs", LogsQuery, LogView)
    def get(self, request: Request, id: str) -> Response:
        """One entry for each container: saved, or read from the cluster while it runs."""
        query, run = query_as(LogsQuery, request), queries.find_run(id)
        page, following = cut(request, query, queries.nodes_with_pods(run, query.step), "number")
        return Response(
            {
                "results": objects.logs_of(driver_of(request), run, [node.number for node in page]),
                "next": following,
            }
        )


class Events(Endpoint, path="runs/<str:id>/events"):
    @list_route("listEvents", EventsQuery, EventView)
    def get(self, request: Request, id: str) -> Response:
        """The same events as on the run's socket."""
        query, run = query_as(EventsQuery, request), queries.find_run(id)
        types = query.type.split(",") if query.type else []
        events = queries.wait_for(
            run.id,
            query.wait,
            lambda: queries.events_after(run.id, query.after, query.limit, types),
            lambda: confirm_caller(request),
        )
        following = (
            link_with(request, after=events[-1]["seq"], wait=0) if len(events) == query.limit else None
        )
        return Response({"results": events, "next": following})


class StepTypes(Endpoint, path="step-types", allow=AnyoneReads):
    @operation("listStepTypes", StepTypesView)
    def get(self, request: Request) -> Response:
        """How to show a node of each `type`."""
        return Response(show_step_types())


class Receipt(Endpoint, path="runs/<str:id>/receipt"):
    @operation("getReceipt", ReceiptView)
    def get(self, request: Request, id: str) -> Response:
        return Response(receipt_of(queries.find_run(id)))

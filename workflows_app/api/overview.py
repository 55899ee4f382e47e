"""All that a run's page needs for its first picture, in one reply."""

from typing import Any

from django.db.models import QuerySet
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api.endpoints import Endpoint
from workflows_app.api.openapi import operation, page_of
from workflows_app.api.paging import LARGEST_PAGE, PageQuery, cut
from workflows_app.api.requests import query_as
from workflows_app.api.runs import showing_absence
from workflows_app.services.runs import queries
from workflows_app.services.store.representations import JobView, NodeView, ProbeView, RunView, View


class OverviewQuery(View):
    limit: int = Field(100, ge=1, le=LARGEST_PAGE)
    """For each of the lists."""


class OverviewView(View):
    run: RunView
    nodes: page_of(NodeView)  # type: ignore[valid-type]
    jobs: page_of(JobView)  # type: ignore[valid-type]
    probes: page_of(ProbeView)  # type: ignore[valid-type]


class Overview(Endpoint, path="runs/<str:id>/overview"):
    @operation("getOverview", OverviewView, query=OverviewQuery)
    def get(self, request: Request, id: str) -> Response:
        """The run and the first page of its lists. The events after `run.seq` keep them all current."""
        query, run = PageQuery(limit=query_as(OverviewQuery, request).limit), queries.find_run(id)

        def first_page(route: str, rows: QuerySet[Any], order: str) -> tuple[list[Any], str | None]:
            return cut(request, query, rows, order, f"/api/v1/runs/{run.id}/{route}")

        nodes, next_nodes = first_page("nodes", queries.shown_nodes(run), "number")
        jobs, next_jobs = first_page("jobs", run.job_rows.all(), "pk")
        checks, next_checks = first_page("probes", queries.nodes_with_probes(run), "number")
        return Response(
            {
                "run": showing_absence()(run),
                "nodes": {"results": [node.shown for node in nodes], "next": next_nodes},
                "jobs": {"results": [JobView.show(job) for job in jobs], "next": next_jobs},
                "probes": {"results": queries.probes_of(run, checks), "next": next_checks},
            }
        )

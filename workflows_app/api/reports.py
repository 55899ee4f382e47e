"""Reports on a run, and comparisons of runs."""

from typing import Literal

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api.authentication import visible_runs
from workflows_app.api.endpoints import Endpoint
from workflows_app.api.openapi import operation
from workflows_app.core.results.comparison import Judgement
from workflows_app.services.reports import page
from workflows_app.services.reports.junit import junit_of
from workflows_app.services.runs import comparisons, queries
from workflows_app.services.store.refusals import BadRequest
from workflows_app.services.store.representations import RunView, View

MOST_COMPARED = 50


class ComparedValue(View):
    value: float
    change: float | None
    """In percent of the first run's value; null where that is missing or zero."""
    judgement: Judgement | None
    """Null for the first run, and for a change in what has no `better`."""
    other_unit: str | None = None
    """The value's own unit, if it cannot be converted to that of the series. It is then not compared."""


class SeriesView(View):
    step: str
    """The template with its items, and which use of it this is."""
    template: str
    items: list[str]
    metric: str | None
    """Null for the step's duration."""
    unit: str | None
    """That of the first run that has one. The values are converted to it."""
    better: Literal["higher", "lower"] | None
    max_regression: str | None
    values: list[ComparedValue | None]
    """One for each run."""


class ComparisonView(View):
    runs: list[RunView]
    series: list[SeriesView]


class Comparison(Endpoint, path="comparison", allow=IsAuthenticated):
    @operation(
        "compareRuns",
        ComparisonView,
        query=[OpenApiParameter("runs", str, required=True, description="Their ids, between commas.")],
    )
    def get(self, request: Request) -> Response:
        """The metrics and durations of runs, side by side. The first run is the baseline."""
        ids = [each for given in request.query_params.getlist("runs") for each in given.split(",") if each]
        if not 1 <= len(ids) <= MOST_COMPARED:
            raise BadRequest(f"runs must list 1 to {MOST_COMPARED} ids, between commas.")
        return Response(comparisons.compare(ids, visible_runs(request)))


def as_report(html: str) -> HttpResponse:
    return HttpResponse(html, headers={"Content-Security-Policy": f"{page.policy()}; frame-ancestors 'none'"})


class Junit(Endpoint, path="runs/<str:id>/junit.xml"):
    @operation("getJunit", "application/xml")
    def get(self, request: Request, id: str) -> HttpResponse:
        """A test case for each step, each metric held against the baseline, the verdict and the cleanup."""
        return HttpResponse(junit_of(queries.find_run(id)), content_type="application/xml; charset=utf-8")


class Report(Endpoint, path="runs/<str:id>/report.html"):
    @operation("getReport", "text/html")
    def get(self, request: Request, id: str) -> HttpResponse:
        """The verdict, timeline, metrics and receipt, as one page that needs nothing else."""
        return as_report(page.page_of(queries.find_run(id)))

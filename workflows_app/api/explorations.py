"""Explorations."""

import re

from django.http import HttpResponse
from pydantic import Field
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api import auditing
from workflows_app.api.authentication import caller_name, principal_of
from workflows_app.api.endpoints import Endpoint
from workflows_app.api.idempotency import KEY_HEADER, flagging_a_mismatch, key_and_digest
from workflows_app.api.openapi import list_route, operation
from workflows_app.api.paging import PageQuery, paged
from workflows_app.api.permissions import require
from workflows_app.api.reports import as_report
from workflows_app.api.requests import Input, Text, body_as, driver_of, query_as
from workflows_app.api.runs import AbortRequest
from workflows_app.config.limits import LIMITS
from workflows_app.core.access.principal import Role
from workflows_app.core.explore.request import Brief, ExploreSlo
from workflows_app.core.explore.results import Results
from workflows_app.core.kube.objects import NAMESPACE_PATTERN
from workflows_app.core.language import loader
from workflows_app.core.schema.fields import Duration
from workflows_app.core.schema.workflow import Definition
from workflows_app.models import Exploration
from workflows_app.services.explore import control, reports
from workflows_app.services.explore.representations import (
    ExplorationSummary,
    ExplorationView,
    show_exploration,
    show_summary,
)
from workflows_app.services.store.refusals import BadRequest

_LABEL = f"^(?:{NAMESPACE_PATTERN})$"


class ExplorationRequest(Input):
    manifests: str = ""
    """The application's objects as YAML, or a workflow that deploys them. A copy is then explored."""
    namespace: str | None = Field(None, pattern=_LABEL)
    """Without `manifests`, the live namespace to explore. With them, the one whose rules the copy gets."""
    name: str | None = Field(None, pattern=_LABEL)
    urls: list[Text] = Field(default_factory=list)
    """What to request, from inside the namespace. Or give `script`."""
    script: Text | None = None
    """The path of a k6 script in `sources`."""
    sources: dict[Text, Text] = Field(default_factory=dict)
    rate: float = 20
    """Requests a second."""
    slo: ExploreSlo = Field(default_factory=ExploreSlo)
    """Limits that are left out derive from the baseline."""
    budget: Duration | None = None
    """No experiment starts after this long."""
    fix: bool = False
    """Whether to try each patch on the copy."""
    skip: list[Text] = Field(default_factory=list)
    """Actions and workloads to leave out."""
    baseline: Text | list[Text] | None = None
    """An earlier exploration's id, or the ids of its findings. Only new findings then fail."""


class StartedExploration(ExplorationView):
    notice: str | None = None
    """Only when the request did something else than the caller may expect."""


class ExplorationsQuery(PageQuery):
    limit: int = Field(100, ge=1, le=500)


def _named_after(urls: list[str]) -> str:
    host = re.match(r"\w+://([a-z][-a-z0-9]{0,40}[a-z0-9])", "".join(urls[:1]))
    return host[1] if host else "application"


def _asked(request: Request, asked: ExplorationRequest) -> tuple[Definition | None, str, str, Brief]:
    """The application, the exploration's name, its namespace and its brief."""
    home = asked.namespace or driver_of(request).cluster.namespace
    require(request, Role.OPERATOR, home)
    if not (asked.manifests or asked.namespace):
        raise BadRequest("Give manifests, to explore a copy, or the namespace of a live application.")
    known = asked.baseline or []
    if isinstance(known, str):
        known = [each["id"] for each in control.find(known, principal_of(request)).shown["findings"]]
    fields = asked.model_dump(include=set(Brief.model_fields), exclude_none=True)
    application = loader.load(asked.manifests, "manifests", LIMITS) if asked.manifests else None
    name = asked.name or (_named_after(asked.urls) if application else home)
    return application, name, home, Brief.model_validate({**fields, "known": known})


def _found(request: Request, id: str, role: Role = Role.VIEWER) -> Exploration:
    exploration = control.find(id, principal_of(request))
    auditing.note(request, target=str(exploration.id))
    require(request, role, exploration.home_namespace)
    return exploration


class Explorations(Endpoint, path="explorations", allow=IsAuthenticated):
    @list_route("listExplorations", ExplorationsQuery, ExplorationSummary)
    def get(self, request: Request) -> Response:
        """Newest first."""
        visible = control.explorations_for(principal_of(request))
        return paged(request, query_as(ExplorationsQuery, request), visible, "-created_at", show_summary)

    @operation("startExploration", StartedExploration, 201, body=ExplorationRequest, query=[KEY_HEADER])
    def post(self, request: Request) -> Response:
        asked = body_as(ExplorationRequest, request)
        application, name, home, brief = _asked(request, asked)
        key, digest = key_and_digest(request, home, asked.model_dump(exclude_defaults=True))
        exploration = control.start(
            driver_of(request), application, name, home, brief, principal_of(request), key, digest
        )
        auditing.note(request, target=str(exploration.id), detail=exploration.name)
        headers = {"Location": f"/api/v1/explorations/{exploration.id}"}
        reply = Response(show_exploration(exploration), status=201, headers=headers)
        return flagging_a_mismatch(reply, exploration.request_digest, digest)


class ExplorationPlanView(Results, Input):
    pass


class ExplorationPlan(Endpoint, path="explorations/plan", allow=IsAuthenticated):
    audited = False

    @operation("planExploration", ExplorationPlanView, body=ExplorationRequest)
    def post(self, request: Request) -> Response:
        """The experiments, with edges that are guessed from the manifests. Nothing is deployed or sent."""
        application, _, home, brief = _asked(request, body_as(ExplorationRequest, request))
        return Response(control.plan(driver_of(request), application, home, brief, principal_of(request)))


class OneExploration(Endpoint, path="explorations/<str:id>", allow=IsAuthenticated):
    @operation("getExploration", ExplorationView)
    def get(self, request: Request, id: str) -> Response:
        return Response(show_exploration(_found(request, id)))

    @operation("deleteExploration", None, 204)
    def delete(self, request: Request, id: str) -> Response:
        """With its runs."""
        control.delete(_found(request, id, Role.OPERATOR))
        return Response(status=204)


class AbortExploration(Endpoint, path="explorations/<str:id>/abort", allow=IsAuthenticated):
    @operation("abortExploration", ExplorationView, 202, body=AbortRequest)
    def post(self, request: Request, id: str) -> Response:
        found, asked = _found(request, id, Role.OPERATOR), body_as(AbortRequest, request)
        exploration = control.abort(found.id, caller_name(request), asked.reason, asked.source)
        return Response(show_exploration(exploration), status=202)


class ExplorationJunit(Endpoint, path="explorations/<str:id>/junit.xml", allow=IsAuthenticated):
    @operation("getExplorationJunit", "application/xml")
    def get(self, request: Request, id: str) -> HttpResponse:
        """A test case for each finding, each experiment, each gap in the coverage, and the verdict."""
        return HttpResponse(
            reports.junit_of(_found(request, id)), content_type="application/xml; charset=utf-8"
        )


class ExplorationReport(Endpoint, path="explorations/<str:id>/report.html", allow=IsAuthenticated):
    @operation("getExplorationReport", "text/html")
    def get(self, request: Request, id: str) -> HttpResponse:
        """The findings with their charts and fixes, the graph and the coverage, as one page."""
        return as_report(reports.page_of(_found(request, id)))

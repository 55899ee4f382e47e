"""Blocked cleanups, and garbage collection on request."""

from dataclasses import asdict

from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api.authentication import caller_name
from workflows_app.api.endpoints import Endpoint
from workflows_app.api.openapi import operation
from workflows_app.api.requests import Input, Remark, Text, body_as, driver_of
from workflows_app.core.kube.objects import ObjectRef
from workflows_app.services.keeper import collection, orphans, overrides
from workflows_app.services.runs import queries
from workflows_app.services.store.representations import RunView, View, show_run


class AbandonRequest(Input):
    kind: Text
    name: Text
    namespace: Text | None = None
    reason: Remark = ""


class CollectRequest(Input):
    orphans: bool = False
    """Delete the orphans; otherwise they are only listed."""
    dry_run: bool = False


class OrphanView(View):
    api_version: str
    kind: str
    namespace: str
    name: str
    outcome: str


class CollectionView(View):
    finished: bool
    finalized: list[str]
    waiting_for: list[str]
    orphans: list[OrphanView]
    unread_kinds: list[str]
    """Kinds that could not be searched for orphans."""


class RetryCleanup(Endpoint, path="runs/<str:id>/cleanup/retry"):
    @operation("retryCleanup", RunView, 202)
    def post(self, request: Request, id: str) -> Response:
        run = overrides.retry(queries.find_run(id).id, caller_name(request))
        return Response(show_run(run), status=202)


class Abandon(Endpoint, path="runs/<str:id>/cleanup/abandon"):
    @operation("abandon", RunView, 202, body=AbandonRequest)
    def post(self, request: Request, id: str) -> Response:
        """Gives up on a blocked or unverified entry. The receipt stays unverified."""
        entry = body_as(AbandonRequest, request)
        run_id, by = queries.find_run(id).id, caller_name(request)
        run = overrides.abandon(run_id, by, entry.kind, entry.name, entry.namespace, entry.reason)
        return Response(show_run(run), status=202)


class Collect(Endpoint, path="gc"):
    @operation("collect", CollectionView, body=CollectRequest)
    def post(self, request: Request) -> Response:
        asked, driver = body_as(CollectRequest, request), driver_of(request)
        report = collection.finalize_passive(driver, asked.dry_run)
        found, unread = orphans.find(driver)
        deletes = asked.orphans and not asked.dry_run
        outcomes = orphans.delete(driver, found) if deletes else ["listed"] * len(found)
        listed = [
            {**asdict(ObjectRef.of(live)), "outcome": outcome}
            for live, outcome in zip(found, outcomes, strict=True)
        ]
        shown = {
            **asdict(report),
            "finished": not report.waiting_for,
            "orphans": listed,
            "unread_kinds": unread,
        }
        return Response(CollectionView.show(shown))

"""Halting all runs."""

from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api import auditing
from workflows_app.api.authentication import caller_name
from workflows_app.api.endpoints import Endpoint
from workflows_app.api.openapi import operation
from workflows_app.api.permissions import AnyoneReads
from workflows_app.api.requests import Input, Remark, body_as
from workflows_app.services.runs import halting
from workflows_app.services.store.representations import Moment, View


class HaltRequest(Input):
    reason: Remark = ""


class HaltView(View):
    halted: bool
    by: str | None = None
    reason: str | None = None
    at: Moment | None = None


def _halt_state(status: int = 200) -> Response:
    halt = halting.current()
    return Response(HaltView.show({"halted": halt is not None, **(halt or {})}), status=status)


class Halt(Endpoint, path="halt", allow=AnyoneReads):
    @operation("getHalt", HaltView)
    def get(self, request: Request) -> Response:
        return _halt_state()

    @operation("halt", HaltView, 202, body=HaltRequest)
    def post(self, request: Request) -> Response:
        """Aborts every unfinished run, and refuses new ones until the halt is released.

        What `keep` and `keepOnFailure` have left in the cluster stays. A repeat changes nothing.
        """
        for run in halting.halt(caller_name(request), body_as(HaltRequest, request).reason):
            auditing.also(
                request, namespace=run.home_namespace, target=str(run.id), detail=f"aborted {run.name}"
            )
        return _halt_state(202)

    @operation("releaseHalt", HaltView)
    def delete(self, request: Request) -> Response:
        halting.release()
        return _halt_state()

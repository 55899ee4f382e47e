"""Planning a run, and halting all of them."""

from django.urls import URLPattern, path
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workflows_app.api.authentication import caller_of, principal_of
from workflows_app.api.permissions import AnyoneReads
from workflows_app.api.requests import Input, Text, body_as
from workflows_app.api.runs import replies
from workflows_app.api.submissions import FILE_BODY, FILE_QUERY, submitted
from workflows_app.services import halting
from workflows_app.services.planning import forecast
from workflows_app.services.views import Moment, View


class HaltRequest(Input):
    reason: Text = Field("", max_length=2000)


class HaltView(View):
    halted: bool
    by: str | None = None
    reason: str | None = None
    at: Moment | None = None


def _halt_state(status: int = 200) -> Response:
    halt = halting.current()
    return Response(HaltView.show({"halted": halt is not None, **(halt or {})}), status=status)


class Plan(APIView):
    permission_classes = (IsAuthenticated,)
    audited = False

    @extend_schema(
        operation_id="plan",
        request=FILE_BODY,
        parameters=FILE_QUERY,
        responses=replies(200, forecast.PlanView),
    )
    def post(self, request: Request) -> Response:
        """What a run would create, change and hit, and what is missing. Nothing is changed."""
        definition, given = submitted(request)
        return Response(
            forecast.forecast(definition, given.parameters, given.namespace, principal_of(request))
        )


class Halt(APIView):
    permission_classes = (AnyoneReads,)

    @extend_schema(operation_id="getHalt", responses=replies(200, HaltView))
    def get(self, request: Request) -> Response:
        return _halt_state()

    @extend_schema(operation_id="halt", request=HaltRequest, responses=replies(202, HaltView))
    def post(self, request: Request) -> Response:
        """Aborts every run, and refuses new ones until the halt is released. A repeat changes nothing."""
        halting.halt(caller_of(request), body_as(HaltRequest, request).reason)
        return _halt_state(202)

    @extend_schema(operation_id="releaseHalt", responses=replies(200, HaltView))
    def delete(self, request: Request) -> Response:
        halting.release()
        return _halt_state()


routes: list[URLPattern] = [path("plan", Plan.as_view()), path("halt", Halt.as_view())]

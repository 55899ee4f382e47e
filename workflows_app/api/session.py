"""Signing a browser in and out."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import get_token
from django.views.decorators.http import require_GET
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workflows_app.api.authentication import SESSION_TOKEN, Credentials, caller_of, token_of
from workflows_app.api.requests import Input, body_as
from workflows_app.api.runs import replies
from workflows_app.models import Token
from workflows_app.services import runtime, tokens
from workflows_app.services.views import View


class SessionView(View):
    user: str
    context: str
    namespace: str
    """Where a run goes if it names none."""


class SignIn(Input):
    token: str


def _open_session(request: HttpRequest, token: Token) -> None:
    request.session.flush()
    request.session[SESSION_TOKEN] = token.pk
    get_token(request)


@require_GET
def follow_link(request: HttpRequest) -> HttpResponse:
    if token := tokens.redeem_link(request.GET.get("code", "")):
        _open_session(request, token)
    return HttpResponseRedirect("/" if token_of("", request.session) else "/?link=used")


class Session(APIView):
    @extend_schema(operation_id="getSession", responses=replies(200, SessionView))
    def get(self, request: Request) -> Response:
        cluster = runtime.current().cluster
        return Response(
            {"user": caller_of(request), "context": cluster.context, "namespace": cluster.namespace}
        )

    @extend_schema(operation_id="signOut", responses=replies(204, None))
    def delete(self, request: Request) -> Response:
        request.session.flush()
        return Response(status=204)


class Login(APIView):
    permission_classes = (AllowAny,)

    @extend_schema(operation_id="signIn", request=SignIn, responses=replies(204, None), auth=[])
    def post(self, request: Request) -> Response:
        """Opens a browser session with an API token."""
        Credentials().enforce_csrf(request)
        token = tokens.for_secret(body_as(SignIn, request).token.strip())
        if token is None:
            raise AuthenticationFailed("This token is unknown or revoked.")
        _open_session(request._request, token)
        return Response(status=204)

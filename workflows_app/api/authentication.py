"""Who is asking: a bearer token, a browser's session, or the CLI inside this very process."""

from dataclasses import dataclass
from typing import Any

from django.contrib.sessions.backends.base import SessionBase
from django.db.models import QuerySet
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from workflows_app.core.access.principal import Principal
from workflows_app.models import Run, Token
from workflows_app.services import tokens

SESSION_TOKEN = "token"


@dataclass(frozen=True)
class Caller:
    name: str
    is_authenticated: bool = True


def token_of(authorization: str, session: SessionBase) -> Token | None:
    if authorization:
        scheme, _, secret = authorization.partition(" ")
        return tokens.for_secret(secret.strip()) if scheme.lower() == "bearer" else None
    return tokens.for_session(session[SESSION_TOKEN]) if SESSION_TOKEN in session else None


def caller_of(request: Request) -> str:
    user: Any = request.user
    return str(user.name)


def principal_of(request: Request) -> Principal:
    return Principal.admin(caller_of(request))


def visible_runs(request: Request) -> QuerySet[Run]:
    return Run.objects.all()


class Credentials(SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, None] | None:
        # No header can set this key: those all start with HTTP_.
        if name := request.META.get(tokens.LOCAL_USER):
            return Caller(name), None
        authorization = request.headers.get("Authorization", "")
        token = token_of(authorization, request.session)
        if token is None and authorization:
            raise AuthenticationFailed(
                "This token is unknown or revoked. Make one with `pullcord token create`."
            )
        if token and not authorization:
            self.enforce_csrf(request)
        return (Caller(token.name), None) if token else None

    def enforce_csrf(self, request: Request) -> None:
        # Given its own request, DRF would try to parse the body; the views read that themselves.
        plain: Any = request._request
        super().enforce_csrf(plain)

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class CredentialsScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = Credentials
    name = "token"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}

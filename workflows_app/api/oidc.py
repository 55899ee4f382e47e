"""Signing in through an OpenID Connect provider: the authorization code flow, with PKCE, state and nonce."""

import logging
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET

from workflows_app.api import auditing
from workflows_app.api.authentication import identify, open_session
from workflows_app.api.problems import problem
from workflows_app.config.oidc import OIDC, Oidc
from workflows_app.config.server import SERVER
from workflows_app.services.access import users

log = logging.getLogger(__name__)
CALLBACK = "signin/oidc/callback"
_SECONDS_TO_SIGN_IN = 1800
_RETURN_TO = "return_to"
# The error codes of RFC 6749, and authlib's for a reply that this browser did not ask for.
_CAUSES = {
    "unauthorized_client": "client",
    "invalid_client": "client",
    "invalid_request": "request",
    "invalid_scope": "request",
    "invalid_grant": "request",
    "unsupported_grant_type": "request",
    "unsupported_response_type": "request",
    "server_error": "unavailable",
    "temporarily_unavailable": "unavailable",
    "mismatching_state": "stale",
}
_NOT_SET_UP = "OIDC sign-in is not set up: see PULLCORD_OIDC_ISSUER."


@cache
def _provider() -> Any:
    # Imported here, since every local command loads the routes.
    from authlib.integrations.django_client import OAuth

    oidc = OIDC
    assert oidc
    registry: Any = OAuth()
    return registry.register(
        "provider",
        client_id=oidc.CLIENT_ID,
        client_secret=oidc.CLIENT_SECRET or None,
        server_metadata_url=f"{oidc.ISSUER.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": oidc.SCOPES, "code_challenge_method": "S256", "default_timeout": 10},
    )


def _claims(request: HttpRequest, oidc: Oidc) -> dict[str, Any]:
    issuers = [oidc.ISSUER.rstrip("/"), f"{oidc.ISSUER.rstrip('/')}/"]
    token = _provider().authorize_access_token(request, claims_options={"iss": {"values": issuers}})
    if "id_token" not in token:
        raise ValueError("the provider sent no ID token")
    claims = dict(token["userinfo"])
    if oidc.GROUPS_CLAIM not in claims and "userinfo_endpoint" in _provider().load_server_metadata():
        return {**_provider().userinfo(token=token), **claims}
    return claims


def _turned_away(request: HttpRequest, why: str, detail: str, outcome: str = "denied") -> HttpResponse:
    """The page is told only a word, so that no link can put a text of its own there."""
    auditing.note(request, action=f"GET {request.path}", outcome=outcome, detail=detail)
    return HttpResponseRedirect(f"/?oidc={why}")


def _cause(error: Exception) -> str:
    import requests

    match error:
        case requests.exceptions.SSLError():
            return "untrusted"
        case requests.ConnectionError() | requests.Timeout():
            return "unreachable"
        case requests.HTTPError(response=requests.Response(status_code=status)) if status >= 500:
            return "unavailable"
    return _CAUSES.get(str(getattr(error, "error", "")), "failed")


def _failed(request: HttpRequest, error: Exception) -> HttpResponse:
    log.warning("OIDC sign-in failed: %.500r", error)
    return _turned_away(request, _cause(error), f"{type(error).__name__}: {error}", "failed")


@require_GET
def begin(request: HttpRequest) -> HttpResponse:
    if OIDC is None:
        return problem(404, _NOT_SET_UP)
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    callback = (
        f"{SERVER.PUBLIC_URL}/{CALLBACK}" if SERVER.PUBLIC_URL else request.build_absolute_uri(f"/{CALLBACK}")
    )
    try:
        response: HttpResponse = _provider().authorize_redirect(request, callback)
    except Exception as error:  # the provider may be away, or answer with anything
        return _failed(request, error)
    request.session.clear_expired()
    if not identify("", request.session):  # anyone can make such a session, so it must not stay long
        request.session.set_expiry(_SECONDS_TO_SIGN_IN)
    request.session[_RETURN_TO] = wanted if is_ours else "/"
    return response


@require_GET
def finish(request: HttpRequest) -> HttpResponse:
    if OIDC is None:
        return problem(404, _NOT_SET_UP)
    if request.GET.get("error") == "access_denied":
        return _turned_away(request, "denied", "The provider did not grant access.")
    try:
        claims = _claims(request, OIDC)
    except Exception as error:
        return _failed(request, error)
    try:
        user = users.for_claims(claims, OIDC)
    except users.OidcRefusal as refusal:
        auditing.note(request, target=refusal.name)
        return _turned_away(request, refusal.obstacle, str(refusal))
    wanted = request.session.get(_RETURN_TO, "/")
    auditing.note(request, action=f"GET {request.path}")
    open_session(request, user)
    return HttpResponseRedirect(wanted)

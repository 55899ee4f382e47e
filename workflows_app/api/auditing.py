"""Writes the audit log: every request that may change something, however it ends."""

import json
import re
from typing import Any

from django.http import HttpRequest, HttpResponse
from rest_framework.request import Request

from workflows_app.api.headers import Responder
from workflows_app.services.access import audit

_NOTES = "pullcord.audit"
_FURTHER = "pullcord.audit.further"
_DENIALS = (401, 403, 429)


def note(request: HttpRequest | Request, **fields: str) -> None:
    """Adds to the request's entry. A GET has one only if it notes an `action`."""
    request.META.setdefault(_NOTES, {}).update(fields)


def also(request: HttpRequest | Request, **fields: str) -> None:
    """A further entry, which differs from the request's own in these fields."""
    request.META.setdefault(_FURTHER, []).append(fields)


def address_of(request: HttpRequest | Request) -> str:
    return str(request.META.get("REMOTE_ADDR") or "")[:64]


def _entry(request: HttpRequest, response: HttpResponse) -> dict[str, Any] | None:
    notes, match, status = request.META.get(_NOTES, {}), request.resolver_match, response.status_code
    view = getattr(match and match.func, "view_class", None)
    acts = request.method not in ("GET", "HEAD", "OPTIONS") and view and getattr(view, "audited", True)
    if match is None or not (acts or "action" in notes):
        return None
    route = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", match.route).removeprefix("api/v1/")
    entry = {
        "via": "anonymous",
        "action": f"{request.method} {route}",
        "address": "" if notes.get("via") == "local" else address_of(request),
        "namespace": match.kwargs.get("namespace", ""),
        "target": match.kwargs.get("id") or match.kwargs.get("name", ""),
        "status": status,
        "outcome": "denied" if status in _DENIALS else "failed" if status >= 400 else "done",
    }
    # Other errors may quote the request, and so its secrets.
    if status in _DENIALS and response.get("Content-Type") == "application/problem+json":
        return {**entry, **notes, "detail": json.loads(response.content)["detail"]}
    return {**entry, **notes}


def audit_log(respond: Responder) -> Responder:
    def audited(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        if entry := _entry(request, response):
            audit.record(**entry)
            for fields in request.META.get(_FURTHER, ()):
                audit.record(**entry | fields)
        return response

    return audited

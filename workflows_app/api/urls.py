from django.urls import include, path, re_path

from workflows_app.api import (  # noqa: F401  Their endpoints add themselves to ROUTES.
    access,
    artifacts,
    charts,
    checks,
    convert,
    details,
    explorations,
    halt,
    inspection,
    keeper,
    oidc,
    operations,
    overview,
    pages,
    queues,
    reference,
    reports,
    runs,
    session,
    webhooks,
    workflows,
)
from workflows_app.api.endpoints import ROUTES

_v1 = [
    *ROUTES,
    *reference.routes,
    path("openapi.json", pages.openapi),
    path("schema/workflow.json", pages.language_schema),
]
urlpatterns = [
    re_path(r"\x00", pages.no_such_route),  # PostgreSQL cannot even search for it
    path("api/v1/", include(_v1)),
    *operations.root_routes,
    path("signin", session.follow_link),
    path("signin/oidc", oidc.begin),
    path(oidc.CALLBACK, oidc.finish),
    re_path(
        r"^(?:runs(?:/[^/]+)?|explorations(?:/[^/]+)?|new|queues|compare|users|tokens|audit|workflows(?:/[^/]+/[^/]+)?)?$",
        pages.dashboard,
    ),
    re_path(r"", pages.no_such_route),
]

from django.urls import include, path, re_path

from workflows_app.api import (
    access,
    details,
    halt,
    inspection,
    keeper,
    oidc,
    operations,
    pages,
    queues,
    reference,
    reports,
    runs,
    session,
    webhooks,
    workflows,
)

_v1 = [
    *runs.routes,
    *details.routes,
    *inspection.routes,
    *reports.routes,
    *keeper.routes,
    *workflows.routes,
    *queues.routes,
    *halt.routes,
    *webhooks.routes,
    *operations.routes,
    *access.routes,
    *session.routes,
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
        r"^(?:runs(?:/[^/]+)?|new|queues|compare|users|tokens|audit|workflows(?:/[^/]+/[^/]+)?)?$",
        pages.dashboard,
    ),
    re_path(r"", pages.no_such_route),
]

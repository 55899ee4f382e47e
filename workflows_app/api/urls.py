from django.urls import URLPattern, URLResolver, include, path, re_path

from workflows_app.api import (
    access,
    automation,
    details,
    faults,
    inspection,
    keeper,
    oidc,
    operations,
    pages,
    queues,
    runs,
    session,
    workflows,
)

_run = [
    path("abort", runs.Abort.as_view()),
    path("pause", runs.Pause.as_view(paused=True)),
    path("resume", runs.Pause.as_view(paused=False)),
    path("rerun", runs.Rerun.as_view()),
    path("nodes", details.Nodes.as_view()),
    path("nodes/<int:node>/approve", runs.Answer.as_view(approved=True)),
    path("nodes/<int:node>/reject", runs.Answer.as_view(approved=False)),
    path("jobs", details.Jobs.as_view()),
    path("probes", details.Probes.as_view()),
    path("resources", details.Resources.as_view()),
    path("events", details.Events.as_view()),
    path("logs", details.Logs.as_view()),
    path("receipt", details.Receipt.as_view()),
]

_v1: list[URLPattern | URLResolver] = [
    path("runs", runs.Runs.as_view()),
    path("runs/<str:id>", runs.OneRun.as_view()),
    path("runs/<str:id>/", include(_run)),
    *access.routes,
    *faults.routes,
    *queues.routes,
    *keeper.routes,
    *workflows.routes,
    *inspection.routes,
    *automation.routes,
    *operations.routes,
    path("validate", runs.Validate.as_view()),
    path("session", session.Session.as_view()),
    path("session/password", session.OwnPassword.as_view()),
    path("login", session.Login.as_view()),
    path("openapi.json", pages.openapi),
    path("schema/workflow.json", pages.language_schema),
]

urlpatterns = [
    re_path(r"\x00", pages.no_such_route),  # PostgreSQL cannot even search for it
    path("api/v1/", include(_v1)),
    *operations.root_routes,
    path("healthz", pages.health),
    path("signin", session.follow_link),
    path("signin/oidc", oidc.begin),
    path(oidc.CALLBACK, oidc.finish),
    re_path(
        r"^(?:runs(?:/[^/]+)?|new|queues|compare|users|tokens|audit|workflows(?:/[^/]+/[^/]+)?)?$",
        pages.dashboard,
    ),
    re_path(r"", pages.no_such_route),
]

"""Which parts of the installation are there, and what follows for runs when one is not."""

import time
from collections import Counter
from typing import Literal

from workflows_app.models import Heartbeat
from workflows_app.services.health import heartbeat
from workflows_app.services.health.heartbeat import ProcessRole
from workflows_app.services.store.representations import View

PartName = Literal["database", "workers", "watchers", "broker", "cluster"]


class PartView(View):
    name: PartName
    ok: bool
    message: str
    """For people: what is wrong, and what that means for runs. Empty if all is well."""
    detail: str
    """The error itself, if there is one."""


class ProcessCounts(View):
    web: int
    worker: int
    watcher: int


class StatusView(View):
    ok: bool
    parts: list[PartView]
    processes: ProcessCounts


# What is wrong, and what follows from it if nothing graver is.
_MESSAGES: dict[PartName, tuple[str, str]] = {
    "database": ("The database takes no writes.", "Runs stand still, and cannot be started or aborted."),
    "workers": (
        "No worker is running.",
        "Runs stand still; aborts are stored, and carried out when one is back.",
    ),
    "cluster": ("The cluster does not answer.", "Runs wait for it; aborts are stored, and finish later."),
    "broker": ("Redis does not answer.", "Runs and aborts go on, a little more slowly."),
    "watchers": ("No watcher is running.", "Runs go on, but notice changes in the cluster late."),
}


def _message(name: PartName, away: list[PartName]) -> str:
    fact, consequence = _MESSAGES[name]
    if name == away[0]:
        return f"{fact} {consequence}"
    if away[0] == "database" and name in ("workers", "watchers"):
        return f"Whether {name} are running is not known, since they report through the database."
    return fact


def current() -> StatusView:
    """The gravest parts come first."""
    alive = list(Heartbeat.objects.filter(expires_at__gte=time.time()).order_by("pk"))
    counts = Counter(role for process in alive for role in process.roles)
    details = {
        "database": heartbeat.DATABASE.problem,
        "broker": max((process.broker_problem for process in alive), default=""),
        "cluster": max((process.cluster_problem for process in alive), default=""),
    }
    absent = {f"{role}s" for role in (ProcessRole.WORKER, ProcessRole.WATCHER) if not counts[role]}
    away = [name for name in _MESSAGES if details.get(name) or name in absent]
    parts = [
        PartView(
            name=name,
            ok=name not in away,
            message=_message(name, away) if name in away else "",
            detail=details.get(name, ""),
        )
        for name in _MESSAGES
    ]
    processes = ProcessCounts(**{role.value: counts[role] for role in ProcessRole})
    return StatusView(ok=not away, parts=parts, processes=processes)

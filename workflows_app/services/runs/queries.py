"""Reading runs."""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar
from uuid import UUID

from django.db.models import Exists, ExpressionWrapper, F, Model, OuterRef, Q, QuerySet, TextField

from workflows_app.core.access.principal import EVERYWHERE, Principal, Role
from workflows_app.core.kube.objects import Json
from workflows_app.models import Event, ManagedResource, Node, Run
from workflows_app.services.process import live, shutdown
from workflows_app.services.store.refusals import BadRequest, Missing
from workflows_app.services.store.representations import EventView, LoadSeriesView, ProbeView
from workflows_app.services.store.revision_cache import redactor_of
from workflows_app.services.store.snapshot import has_finished

Found = TypeVar("Found")
Row = TypeVar("Row", bound=Model)


def in_sight(viewer: Principal, field: str) -> Q:
    namespaces = viewer.namespaces(Role.VIEWER)
    return Q() if EVERYWHERE in namespaces else Q(**{f"{field}__in": sorted(namespaces)})


def runs_for(viewer: Principal) -> QuerySet[Run]:
    return Run.objects.filter(in_sight(viewer, "home_namespace"))


def find_run(id_or_prefix: str, among: QuerySet[Run] | None = None) -> Run:
    return find_by_prefix(id_or_prefix, Run.objects.all() if among is None else among, "run")


def _id_starts_with(prefix: str, fewest_digits: int = 1) -> Q:
    digits = prefix.replace("-", "").lower()
    if len(digits) < fewest_digits or not re.fullmatch(r"[0-9a-f]{1,32}", digits):
        return Q(pk__in=[])
    return Q(pk__range=(UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))))


def found_by(search: str) -> Q:
    """Fewer digits of an id would also match the first letters of many a name."""
    return Q(name__icontains=search) | Q(namespace__icontains=search) | _id_starts_with(search, 4)


def find_by_prefix(id_or_prefix: str, among: QuerySet[Row], noun: str) -> Row:
    """One that is not among those given is like one that does not exist, also where a prefix fits it."""
    matches = list(among.filter(_id_starts_with(id_or_prefix))[:2])
    if not matches:
        raise Missing(f"There is no {noun} whose id starts with {id_or_prefix[:40]!r}.")
    if len(matches) > 1:
        raise BadRequest(f"Several {noun}s have an id that starts with {id_or_prefix!r}: give more of it.")
    return matches[0]


def wait_for(run_id: UUID, seconds: float, look: Callable[[], Found], confirm: Callable[[], None]) -> Found:
    """Looks whenever the run has news, until something is found or the time is up.

    `confirm` raises if the caller may no longer look. It follows the last look, so nothing gets past it.
    """
    deadline, confirmed_at = time.monotonic() + seconds, time.monotonic()
    if not seconds:
        return look()
    with live.listening(live.group_of(run_id)) as news:
        while not (found := look()) and (left := deadline - time.monotonic()) > 0:
            if shutdown.begun.is_set():
                break
            if time.monotonic() - confirmed_at >= live.TICK_SECONDS:  # a busy run has news far more often
                confirm()
                confirmed_at = time.monotonic()
            news.wait(left)
    confirm()
    return found


def wait_for_its_end(run: Run, seconds: float, confirm: Callable[[], None]) -> None:
    """Brings the run up to date."""
    wait_for(run.id, seconds, lambda: has_finished(run.id), confirm)
    run.refresh_from_db()
    confirm()


def events_after(run_id: UUID, seq: int, limit: int, types: Sequence[str] = ()) -> list[Json]:
    later = Event.objects.filter(run_id=run_id, seq__gt=seq).order_by("seq")
    rows = (later.filter(type__in=types) if types else later).values(*EventView.model_fields)
    return [EventView.show(row) for row in rows[:limit]]


def shown_nodes(run: Run) -> QuerySet[Node]:
    return run.nodes.only("run", "number", "shown")


def nodes_with_probes(run: Run) -> QuerySet[Node]:
    return run.nodes.filter(shown__probes__has_key="total")


def probes_of(run: Run, checks: list[Node]) -> list[Json]:
    redactor = redactor_of(run.revision_id)
    return [
        ProbeView.show({**redactor.record(record), "node": check.number})
        for check in checks
        for record in check.state["records"]
    ]


def loads_of(run: Run, nodes: Iterable[Node]) -> list[Json]:
    """Of the Load steps among them that have figures."""
    redactor = redactor_of(run.revision_id)
    return [
        LoadSeriesView.model_validate(
            {
                **redactor.record(node.state["results"]),
                "node": node.number,
                "template": node.template,
                "points": node.state["records"],
            }
        ).model_dump(mode="json")
        for node in nodes
        if "windows" in node.state["results"]
    ]


def nodes_with_loads(run: Run) -> QuerySet[Node]:
    return run.nodes.filter(shown__type="Load")


def nodes_with_pods(run: Run, step: str | None) -> QuerySet[Node]:
    """All that may have logs, or those of a step, given by template or number, and of its descendants."""
    appliers = ManagedResource.objects.filter(tracker__run=run).values("node")
    nodes = run.nodes.filter(Q(number__in=appliers) | Q(number__in=run.logs.values("node"))).only(
        "run", "number"
    )
    if step is None:
        return nodes
    named = run.nodes.filter(
        Q(template=step) | Q(number=int(step) if step.isdecimal() and len(step) < 9 else 0)
    )
    if not named.exists():
        raise Missing(f"The run has no step {step[:80]!r}, or has not reached it.")
    below = ExpressionWrapper(OuterRef("path"), TextField())
    return nodes.filter(Exists(named.alias(below=below).filter(below__startswith=F("path"))))

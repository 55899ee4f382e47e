"""Following logs: each reply holds only what is new since the cursor of the reply before.

The cursor has a part for each container: a digest of which log it is, and the place reached in it.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import QuerySet
from django.db.models.functions import Length

from workflows_app.cluster.concurrency import attempt_each
from workflows_app.cluster.errors import ClusterError, Unavailable
from workflows_app.cluster.logs import LogPart, Place, read_log_after
from workflows_app.config.limits import LIMITS
from workflows_app.core.artifacts.helpers import HELPERS
from workflows_app.core.checkers.pods import container_statuses
from workflows_app.core.kube.objects import Json, dig
from workflows_app.models import Log, ManagedResource, Node, Run
from workflows_app.services.inspection import objects
from workflows_app.services.process.driver import Driver
from workflows_app.services.store.representations import LogView, View
from workflows_app.services.store.revision_cache import redactor_of

_PART = r"[0-9a-f]{10}-[0-9]{1,11}-[0-9]{1,12}"
CURSOR_PATTERN = rf"^{_PART}(\.{_PART})*$"
CONTAINERS_PER_PAGE = 20

Key = tuple[int, str, str, str]  # node, pod, container, namespace: the order in which logs are shown


class LogUpdateView(LogView):
    continues: bool
    """Whether `text` follows what this container gave before. Otherwise it replaces that."""
    unfinished: str
    """A last line that has no end yet. The next reply gives it again."""


class LogTailView(View):
    results: list[LogUpdateView]
    """Every container of the page, also those with nothing new."""
    after: str
    """For the next request."""
    has_more: bool
    """Whether there is a further page."""
    cluster_error: str | None
    """Why only saved logs could be given."""


@dataclass(frozen=True)
class _Source:
    identity: str
    saved: int | None = None  # the id of its row
    previous: bool = False


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def _places(cursor: str) -> dict[str, Place]:
    parts = (part.split("-") for part in cursor.split(".") if part)
    return {identity: Place(int(second), int(lines)) for identity, second, lines in parts}


def _containers(entry: ManagedResource, pod: Json) -> Iterator[tuple[Key, _Source]]:
    metadata = pod["metadata"]
    for status in container_statuses(pod):
        waits = "waiting" in (status.get("state") or {"waiting": {}})
        if status["name"] not in HELPERS and (not waits or dig(status, "lastState", "terminated")):
            identity = _digest(metadata["uid"], status["name"], status.get("restartCount"))
            key = (entry.node, metadata["name"], status["name"], metadata["namespace"])
            yield key, _Source(identity, previous=waits)


def _live_sources(
    driver: Driver, run: Run, nodes: QuerySet[Node], pod: str, count: int
) -> dict[Key, _Source]:
    entries = objects.unsaved(
        ManagedResource.objects.filter(tracker__run=run, node__in=nodes.values("number"))
    )
    entries = (entries.exclude(kind="Pod") | entries.filter(name__contains=pod)).order_by("node", "name")
    sources: dict[Key, _Source] = {}
    # Most objects have a container; a few rounds allow for those that have none, without reading thousands.
    for start in range(0, 5 * count, count):
        batch = list(entries[start : start + count])
        for entry, pods in objects.with_pods(driver, run, batch):
            for each in pods:
                sources.update(_containers(entry, each) if pod in each["metadata"]["name"] else ())
        if len(sources) >= count or len(batch) < count:
            break
    return sources


def _saved_sources(run: Run, nodes: QuerySet[Node], pod: str, count: int) -> dict[Key, _Source]:
    order = ("node", "pod", "container", "namespace")
    rows = run.logs.filter(node__in=nodes.values("number"), pod__contains=pod).order_by(*order)
    first = Log.objects.filter(pk__in=list(rows.values_list("pk", flat=True)[:count]))
    return {
        (node, name, container, namespace): _Source(_digest(row, length), saved=row)
        for node, name, container, namespace, row, length in first.values_list(*order, "pk", Length("text"))
    }


def _read_live(
    driver: Driver, page: list[tuple[Key, _Source]], places: dict[str, Place]
) -> dict[Key, LogPart]:
    def read(item: tuple[Key, _Source]) -> LogPart:
        (_, pod, container, namespace), source = item
        return read_log_after(
            driver.cluster,
            namespace,
            pod,
            container,
            places.get(source.identity, Place()),
            limit_bytes=LIMITS.log_bytes,
            previous=source.previous,
        )

    live, parts = [item for item in page if item[1].saved is None], {}
    for (key, _), part in zip(live, attempt_each(read, live), strict=True):
        if isinstance(part, Unavailable):
            raise part
        if isinstance(part, LogPart):
            parts[key] = part
    return parts


def tail(driver: Driver, run: Run, nodes: QuerySet[Node], pod: str, page_number: int, cursor: str) -> Json:
    end, places = page_number * CONTAINERS_PER_PAGE, _places(cursor)
    sources: dict[Key, _Source] = {}
    parts: dict[Key, LogPart] = {}
    problem = None
    try:
        sources = _live_sources(driver, run, nodes, pod, end + 1)
    except ClusterError as error:
        problem = str(error)
    # Read second, so that a log which is saved in between is found in one of the two.
    sources |= _saved_sources(run, nodes, pod, end + 1)
    page = [(key, sources[key]) for key in sorted(sources)[end - CONTAINERS_PER_PAGE : end]]
    try:
        parts = _read_live(driver, page, places)
    except ClusterError as error:
        problem = str(error)

    unsent = [source.saved for _, source in page if source.saved and source.identity not in places]
    saved = dict(Log.objects.filter(pk__in=unsent).values_list("pk", "text"))
    templates = dict(nodes.filter(number__in={key[0] for key, _ in page}).values_list("number", "template"))
    redactor, results, after = redactor_of(run.revision_id), [], []
    for key, source in page:
        part = parts.get(key) or LogPart(b"", b"", places.get(source.identity, Place()))
        text = redactor.text(part.lines.decode(errors="replace"))
        unfinished = redactor.text(part.unfinished.decode(errors="replace"), unfinished=True)
        results.append(
            {
                **dict(zip(("node", "pod", "container", "namespace"), key, strict=True)),
                "template": templates[key[0]],
                "continues": source.identity in places,
                "text": saved.get(source.saved or 0, text),
                "unfinished": unfinished,
            }
        )
        after.append(f"{source.identity}-{part.place.second}-{part.place.lines}")
    return LogTailView.show(
        {
            "results": results,
            "after": ".".join(after),
            "has_more": len(sources) > end,
            "cluster_error": problem,
        }
    )

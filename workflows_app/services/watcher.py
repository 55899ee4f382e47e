"""Keeps one watch for each kind and namespace in use, and hands its events to the nodes that want them."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from uuid import UUID

from django.db import connection

from workflows_app import config
from workflows_app.cluster.errors import ClusterError
from workflows_app.cluster.watch import Watch, WatchEvent
from workflows_app.core import marks
from workflows_app.core.engine.signals import Sighting, Signal
from workflows_app.core.targets import Requirement
from workflows_app.models import InterestRow
from workflows_app.services import inbox, live, runtime
from workflows_app.services.database import locked_run, surviving_errors, writing
from workflows_app.services.keeper import drift
from workflows_app.services.sightings import trimmed

log = logging.getLogger(__name__)
Subject = tuple[str, str, str]  # apiVersion, kind and namespace
# The next step often wants the same watch, and a new one begins by listing everything.
LINGER_SECONDS = 30
_EVENTS_PER_QUERY = 300


def _keys(event: WatchEvent) -> list[str]:
    owner = marks.controller_of(event.object)
    return [event.object["metadata"]["name"], "", *([f"owner/{owner['uid']}"] if owner else [])]


def _route(subject: Subject, events: list[WatchEvent]) -> None:
    api_version, kind, namespace = subject
    interests = InterestRow.objects.filter(
        runtime.current().drives("run__"),
        api_version=api_version,
        kind=kind,
        namespace=namespace,
        key__in={key for event in events for key in _keys(event)},
    )
    by_key = defaultdict(list)
    for key, run_id, node, requirements in interests.values_list("key", "run_id", "node", "requirements"):
        by_key[key].append((run_id, node, [Requirement.model_validate(entry) for entry in requirements]))
    signals: dict[UUID, list[tuple[int, Signal]]] = defaultdict(list)
    for event in events:
        labels = event.object["metadata"].get("labels") or {}
        for run_id, node, requirements in (entry for key in _keys(event) for entry in by_key[key]):
            if all(requirement.matches(labels) for requirement in requirements):
                signals[run_id].append((node, Sighting(object=trimmed(event.object), deleted=event.deleted)))
    for run_id, sightings in signals.items():
        with writing():
            locked_run(run_id)
            inbox.deliver(run_id, sightings)


def _follow(subject: Subject, watch: Watch, is_kept: Callable[[Subject], bool]) -> None:
    try:
        for events in watch.events():
            for start in range(0, len(events), _EVENTS_PER_QUERY):
                with surviving_errors("passing on cluster events"):
                    some = events[start : start + _EVENTS_PER_QUERY]
                    _route(subject, some)
                    if is_kept(subject):
                        drift.notice(some)
    except ClusterError as error:
        log.warning("cannot watch %s in %s, so it is polled: %s", subject[1], subject[2], error)
    finally:
        connection.close()


class Watcher:
    def __init__(self) -> None:
        self._watches: dict[Subject, Watch] = {}
        self._kept: set[Subject] = set()
        self._last_wanted: dict[Subject, float] = {}

    def _adjust(self) -> None:
        me, now = runtime.current(), time.monotonic()
        wanted = InterestRow.objects.filter(me.drives("run__")).values_list(
            "api_version", "kind", "namespace"
        )
        self._kept = set(drift.governing().values_list("api_version", "kind", "namespace").distinct())
        for subject in {*wanted.distinct(), *self._kept}:
            self._last_wanted[subject] = now
            if subject not in self._watches:
                watch = self._watches[subject] = Watch(
                    me.cluster, *subject, silence=config.WATCH_SILENCE_SECONDS
                )
                threading.Thread(
                    target=_follow,
                    args=(subject, watch, lambda each: each in self._kept),
                    name=f"watch {subject[1]}",
                    daemon=True,
                ).start()
        for subject in [subject for subject, at in self._last_wanted.items() if now - at > LINGER_SECONDS]:
            del self._last_wanted[subject]
            self._watches.pop(subject).close()

    def run_until(self, stop: threading.Event) -> None:
        with live.listening(live.WATCHERS) as news:
            while not stop.is_set():
                with surviving_errors("the watcher"), suppress(ClusterError):
                    self._adjust()
                news.wait()
        for watch in self._watches.values():
            watch.close()


def start(stop: threading.Event) -> None:
    threading.Thread(target=Watcher().run_until, args=(stop,), name="watcher", daemon=True).start()

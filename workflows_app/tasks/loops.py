"""The one place that starts every loop. Each has a thread of its own, so that none holds up another."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from random import random
from threading import Event, Thread

from workflows_app.cluster.errors import ClusterError
from workflows_app.config.engine import ENGINE
from workflows_app.config.server import SERVER
from workflows_app.config.webhooks import WEBHOOKS
from workflows_app.services.automation import deliveries, firing, retention
from workflows_app.services.engine import poller
from workflows_app.services.explore import driving
from workflows_app.services.faults.renewal import renew_faults
from workflows_app.services.health import reachability
from workflows_app.services.health.heartbeat import ProcessRole, Pulse
from workflows_app.services.keeper import collection, drift, losses, namespace_renewal, note_renewal, orphans
from workflows_app.services.mirror.chaos_mesh import Follower
from workflows_app.services.process import live, one_core, shutdown
from workflows_app.services.process.driver import Driver
from workflows_app.services.process.failures import surviving_errors
from workflows_app.services.runs import halting
from workflows_app.services.store import leases, notices, presence
from workflows_app.services.watching.watcher import Watcher

Chore = Callable[[], object]


def _repeat(
    name: str,
    stop: Event,
    pause: float,
    *chores: Chore,
    after: float = 0,
    news: str = "",
    last: Chore = tuple,
) -> Thread:
    """It begins `after` so many seconds. `news` is a group whose messages cut the pause short."""

    def turn() -> None:
        stop.wait(after)
        with live.listening(news) if news else nullcontext(stop) as waiting:
            while not stop.is_set():
                for chore in chores:
                    with surviving_errors(f"the {name}"), suppress(ClusterError):
                        chore()
                waiting.wait(pause)
        last()

    thread = Thread(target=turn, name=name, daemon=True)
    thread.start()
    return thread


def _unless_leaving(chore: Callable[[float], None]) -> None:
    with shutdown.working() as may_start:
        if may_start:
            chore(time.time())


def start_core_keeper(stop: Event) -> None:
    if ENGINE.ONE_CORE:
        Thread(target=one_core.gather_while_busy, args=(stop,), name="core keeper", daemon=True).start()


def start_mirror(driver: Driver, stop: Event) -> None:
    follower = Follower(driver)
    _repeat("mirror", stop, 0, follower.refresh, follower.await_change, last=follower.close)


def _start_those_of_a_server(driver: Driver, stop: Event) -> None:
    start_mirror(driver, stop)
    _repeat("takeover", stop, 1, presence.free_the_runs_of_the_absent)
    fire = partial(_unless_leaving, partial(firing.fire_due, driver))
    _repeat("cron", stop, 0, fire, lambda: stop.wait(1 - time.time() % 1))  # its slots are at full seconds
    often = min(max((SERVER.RUN_RETENTION or 6000) / 10, 1), 600)
    _repeat("retention", stop, often, partial(_unless_leaving, retention.drop_old))
    _repeat("collection", stop, 60, lambda: random() < 0.1 and collection.finalize_passive(driver), after=60)
    if (seconds := ENGINE.ORPHAN_SCAN) != "off":
        _repeat("orphan scan", stop, seconds, partial(orphans.warn_of_any, driver), after=seconds)


def start_those_of_a_worker(driver: Driver, stop: Event) -> Thread:
    """Gives the thread that renews the leases."""
    _repeat("poller", stop, 1, partial(poller.poll, driver), halting.enforce)
    _repeat("explorations", stop, 0.5, partial(driving.advance_all, driver))
    _repeat("drift check", stop, 1, partial(drift.send_due_checks, driver), after=1)
    _repeat("namespace check", stop, losses.LOOK_SECONDS, partial(losses.report_namespaces, driver), after=1)
    renew = partial(namespace_renewal.renew_those_of_live_runs, driver)
    _repeat("namespace renewal", stop, ENGINE.NAMESPACE_TTL / 5, renew)
    _repeat("fault renewal", stop, ENGINE.FAULT_LEASE / 3, partial(renew_faults, driver))
    renew_notes = partial(note_renewal.renew_those_of_live_runs, driver)
    _repeat("undo renewal", stop, ENGINE.FAULT_LEASE / 3, renew_notes)
    for webhook in WEBHOOKS:
        send = partial(deliveries.send_due, driver, webhook)
        _repeat(f"webhook {webhook.name}", stop, 1, send, news=notices.DELIVERIES)
    if not driver.one_shot:
        _start_those_of_a_server(driver, stop)
    announce = partial(presence.announce_presence, driver)
    return _repeat("lease renewal", stop, min(1, ENGINE.LEASE / 4), leases.renew_all, announce)


def start_watcher(driver: Driver, stop: Event) -> None:
    watcher = Watcher(driver)
    _repeat("watcher", stop, 1, watcher.adjust, news=live.WATCHERS, last=watcher.close)


@contextmanager
def beating(driver: Driver, *roles: str) -> Iterator[None]:
    pulse, often = Pulse(driver, list(map(ProcessRole, roles))), min(2, ENGINE.LEASE / 3)
    with surviving_errors("the heartbeat"):
        pulse.beat()
    _repeat("heartbeat", pulse.stop, often, pulse.beat, after=often)
    _repeat("broker check", pulse.stop, 2, partial(pulse.broker.look, reachability.broker_problem))
    ask = partial(reachability.cluster_problem, driver)
    _repeat("cluster check", pulse.stop, 2, partial(pulse.cluster.look, ask))
    try:
        yield
    finally:
        pulse.end()

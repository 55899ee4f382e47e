"""One Celery worker for each queue, with threads of its own: slow effects delay no decision and no abort."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

from celery import signals

from workflows_app import config
from workflows_app.services import broker, sweep
from workflows_app.services.automation import rounds as automation
from workflows_app.services.effects.registry import load_all
from workflows_app.services.keeper import rounds
from workflows_app.tasks.engine import TASKS


@signals.setup_logging.connect
def _keep_djangos_logging(**_: object) -> None:
    """With a receiver here, Celery leaves the logging set-up alone."""


def _start_worker(queue: str, threads: int) -> None:
    # An app each, since an app consumes from one set of queues.
    app = broker.make_app()
    # A pool's threads look their tasks up in the default app.
    app.set_default()
    worker = app.WorkController(
        hostname=f"{queue}@{uuid.uuid4().hex[:8]}",
        queues=[queue],
        pool_cls="threads",
        concurrency=threads,
        use_eventloop=False,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    threading.Thread(target=worker.start, name=queue, daemon=True).start()


def start(stop: threading.Event) -> None:
    """The workers end with the process. What they were doing is claimed again when its lease expires."""
    load_all()
    threads = {broker.DECISIONS: 4, broker.EFFECTS: config.EFFECT_THREADS, broker.URGENT: 8}
    stand_ins = {queue: ThreadPoolExecutor(4, f"{queue} stand-in") for queue in threads}

    def stand_in(task: str, queue: str, arguments: list[str]) -> None:
        stand_ins[queue].submit(TASKS[task], *arguments)

    broker.stand_in = stand_in
    for queue, count in threads.items():
        _start_worker(queue, count)
    sweep.start(stop)
    rounds.start(stop)
    automation.start(stop)

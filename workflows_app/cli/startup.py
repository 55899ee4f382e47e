"""Sets up this process: Django, the database, the cluster and, where wanted, the engine."""

import logging
import os
import sys
import threading
from collections.abc import Container, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from logging.handlers import RotatingFileHandler
from typing import TYPE_CHECKING

from workflows_app.cli import plugins
from workflows_app.cli.exits import CommandFailed
from workflows_app.cli.sandbox import home_sandbox
from workflows_app.config import environment

if TYPE_CHECKING:
    from workflows_app.services.process.driver import Driver

LOG_NAME = "pullcord.log"


def log_to_file() -> None:
    """For commands whose terminal belongs to the user."""
    from workflows_app.config import logs

    handler = RotatingFileHandler(
        environment.private_home() / LOG_NAME, maxBytes=2**22, backupCount=1, delay=True
    )
    handler.setFormatter(logs.Formatter())
    logging.getLogger().handlers = [handler]
    logging.getLogger(logs.STORAGE).handlers = [logging.StreamHandler()]


def set_up_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "workflows_app.settings"
    # Threads hand work to each other all the time; Python's default makes each wait up to 5 ms for its turn.
    sys.setswitchinterval(0.001)
    # A log that cannot be written, as on a full disk, is no reason for a traceback.
    logging.raiseExceptions = False
    django.setup()


@cache
def open_database() -> None:
    set_up_django()

    from workflows_app.services.store import installation

    try:
        installation.prepare()
    except OSError as error:
        raise environment.unusable_home(error) from error


def check_one_cluster(context: str | None, sandbox: bool) -> None:
    if sandbox and context:
        raise CommandFailed("Give either --sandbox or --context.")


@contextmanager
def on_cluster(
    context: str | None, one_shot: bool, sandbox: bool = False, node: str | None = None, shared: bool = False
) -> Iterator["Driver"]:
    from workflows_app.services.process.driver import Driver
    from workflows_app.services.runs import abandoned
    from workflows_app.services.store.presence import withdraw_presence

    check_one_cluster(context, sandbox)
    if node and not sandbox:
        raise CommandFailed("--node is the sandbox's node, so it needs --sandbox.")
    with ExitStack() as stack:
        kubeconfig = str(stack.enter_context(home_sandbox().session(node)).kubeconfig) if sandbox else None
        driver = Driver(kubeconfig, context, sandboxed=sandbox, one_shot=one_shot, shared=shared)
        # With a database that several homes share, another sandbox's runs may well be alive.
        if sandbox and not os.environ.get("DATABASE_URL"):
            abandoned.end_runs_of_earlier_sandboxes(driver.cluster_id)
        stack.callback(withdraw_presence, driver)
        yield driver


@contextmanager
def engine(
    *drivers: "Driver", roles: Container[str] = ("worker", "watcher"), hurry: threading.Event | None = None
) -> Iterator[threading.Event]:
    """Gives its stop event. With `hurry`, leaving waits for the work in flight, until that is set."""
    from workflows_app.tasks import loops, workers

    plugins.add_handlers()
    stop = threading.Event()
    loops.start_core_keeper(stop)
    drain = workers.start(drivers, stop) if "worker" in roles else None
    for driver in drivers if "watcher" in roles else ():
        loops.start_watcher(driver, stop)
    try:
        yield stop
    finally:
        if drain and hurry:
            drain(hurry)
        stop.set()

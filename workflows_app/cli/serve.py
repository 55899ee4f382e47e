"""The long-running commands: everything in one process, or one production role."""

import fcntl
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from workflows_app import environment
from workflows_app.cli import options, startup, terminal
from workflows_app.cli.exits import CommandFailed, Exit


def _stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, _, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        # asyncio turns Nagle's delay off only for sockets that name their protocol.
        listener = socket.socket(family, socket.SOCK_STREAM, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen(1024)
    except (OSError, UnicodeError) as error:
        advice = "Choose another with --host or --port."
        raise CommandFailed(f"Cannot listen on {host}:{port}: {error}. {advice}", Exit.INVALID) from error
    return listener


@contextmanager
def _web_server(listener: socket.socket, stop: threading.Event) -> Iterator[str]:
    """Gives its address."""
    import asyncio

    import uvicorn
    from django.urls import get_resolver
    from django.utils.module_loading import import_string

    from workflows_app import config
    from workflows_app.services import live

    get_resolver().reverse_dict  # noqa: B018  Loads the views now, so that the first request is not slow.
    setup = uvicorn.Config(
        import_string(config.ASGI_APPLICATION), lifespan="off", log_config=None, timeout_graceful_shutdown=1
    )
    setup.load()
    server = uvicorn.Server(setup)
    host, port = listener.getsockname()[:2]
    serving = asyncio.run_coroutine_threadsafe(server.serve([listener]), live.loop())
    serving.add_done_callback(lambda _: stop.set())
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    try:
        yield config.PUBLIC_URL or f"http://{shown}:{port}"
    finally:
        server.should_exit = True
        serving.result()


@contextmanager
def _only_server_of_this_home() -> Iterator[None]:
    with (environment.private_home() / "server.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            advice = "Stop it, or set PULLCORD_HOME to another folder."
            raise CommandFailed(
                f"A server is already using {environment.home()}. {advice}", Exit.INVALID
            ) from None
        yield


def _name_the_cluster() -> None:
    from workflows_app.services import runtime

    cluster = runtime.current().cluster
    terminal.warn(f"Context {cluster.context}, namespace {cluster.namespace}")


def serve(
    host: options.Host = "127.0.0.1",
    port: options.Port = 8000,
    context: options.KubeContext = None,
    sandbox: options.UseSandbox = False,
    node: options.SandboxNode = None,
    demo: Annotated[bool, typer.Option("--demo", help="Use the sandbox, and start the examples.")] = False,
) -> None:
    """Serve the dashboard and the API, and drive runs, in one process."""
    with _only_server_of_this_home(), _listen(host, port) as listener:
        startup.open_database()
        from workflows_app.cli.client import local_user
        from workflows_app.cli.demo import start_examples
        from workflows_app.services import runtime, tokens

        with startup.on_cluster(context, one_shot=False, sandbox=sandbox or demo, node=node):
            _name_the_cluster()
            stop = _stop_on_signals()
            with startup.engine(), _web_server(listener, stop) as address:
                if (sandbox or demo) and runtime.current().simulated:
                    terminal.warn("The sandbox's nodes are simulated: no container really runs.")
                if demo:
                    start_examples()
                link = f"{address}/signin?code={tokens.create(local_user(), is_link=True)}"
                terminal.say(f"pullcord is at {address}\nSign in with this link, which works once: {link}")
                stop.wait()
            _say_what_is_left()


def _say_what_is_left() -> None:
    from workflows_app.models import Run

    if count := Run.objects.filter(active=True, owner="", sandboxed=False).count():
        advice = "They go on when a server starts again; `pullcord abort RUN` ends one without it."
        terminal.warn(f"Runs still active: {count}. {advice}")


@contextmanager
def _production_role(context: str | None) -> Iterator[threading.Event]:
    if missing := [name for name in ("DATABASE_URL", "REDIS_URL") if not os.environ.get(name)]:
        advice = "`pullcord serve` needs neither."
        raise CommandFailed(f"Separate processes need {' and '.join(missing)}. {advice}", Exit.INVALID)
    startup.open_database()
    with startup.on_cluster(context, one_shot=False):
        _name_the_cluster()
        yield _stop_on_signals()


def web(
    host: options.Host = "127.0.0.1", port: options.Port = 8000, context: options.KubeContext = None
) -> None:
    """Production role: the dashboard and the API."""
    with _production_role(context) as stop, _web_server(_listen(host, port), stop) as address:
        terminal.say(f"pullcord is at {address}")
        stop.wait()


def worker(context: options.KubeContext = None) -> None:
    """Production role: decides and acts for runs."""
    with _production_role(context) as stop, startup.engine(watcher=False):
        terminal.say("The worker is running.")
        stop.wait()


def watcher(context: options.KubeContext = None) -> None:
    """Production role: passes the cluster's events on to runs."""
    with _production_role(context) as stop, startup.engine(workers=False):
        terminal.say("The watcher is running.")
        stop.wait()


def migrate() -> None:
    """Bring the database up to date. Every other command does so too when it starts."""
    startup.open_database()
    terminal.say("The database is up to date.")

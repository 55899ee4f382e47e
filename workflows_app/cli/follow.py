"""Follows a run to its end, and turns signals into an abort."""

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from types import FrameType
from typing import Protocol

from workflows_app.cli import describe, load_views, terminal
from workflows_app.cli.client import Client, ServerAway
from workflows_app.cli.exits import CommandFailed, Exit, exit_for, was_stopped
from workflows_app.cli.options import Format
from workflows_app.cli.progress import Lines, Picture
from workflows_app.cli.reports import Reports
from workflows_app.core.kube.marks import short_id
from workflows_app.core.kube.objects import Json, dig

_OUTAGE_SECONDS = 60  # for which a server may be away, as in a restart
_GLANCE_SECONDS = 1  # enough for the first look at what the run touched
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupts:
    """The first signal aborts the run, the second cuts `onExit` short, the third stops the waiting."""

    def __init__(self, client: Client) -> None:
        self._client, self._route = client, ""
        self.received: list[str] = []

    @contextmanager
    def caught(self) -> Iterator[None]:
        # Under nohup, a closed terminal is no reason to stop.
        wanted = [number for number in _SIGNALS if number != signal.SIGHUP or not signal.getsignal(number)]
        earlier = {number: signal.signal(number, self._on_signal) for number in wanted}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """While a question is asked, Ctrl-C ends the command."""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        yield
        signal.signal(signal.SIGINT, self._on_signal)

    def aim_at(self, its_id: str, collection: str = "runs") -> None:
        self._route = its_id and f"{collection}/{its_id}/abort"
        self._abort_if_asked()

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self.received.append(signal.Signals(number).name)
        self._abort_if_asked()

    def _abort_if_asked(self) -> None:
        # Not in the handler itself, which may have interrupted a transaction.
        if self._route and self.received:
            threading.Thread(target=self._abort, daemon=True).start()

    def _abort(self) -> None:
        forced = len(self.received) > 1
        terminal.warn(
            "Skipping onExit. Once more stops waiting, and may leave objects behind."
            if forced
            else "Aborting, and waiting for the cleanup."
        )
        body = {"reason": self.received[0], "source": "signal", "force": forced}
        with suppress(CommandFailed):
            patiently(self._client, "POST", self._route, body)


def patiently(client: Client, method: str, path: str, body: Json | None = None, **query: str) -> Json:
    give_up_at = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return client.call(method, path, body, **query)
        except ServerAway:
            if time.monotonic() > give_up_at:
                raise
            time.sleep(0.5)


class Display(Protocol):
    def show(self, event: Json) -> None: ...

    def close(self) -> None: ...


def _display(picture: Picture, output: Format) -> Display:
    if output is Format.JSON:
        return Lines(picture, terminal.warn)
    if not sys.stdout.isatty():
        return Lines(picture, terminal.say)
    # Imported here, so that scripts do not wait for rich.
    from workflows_app.cli.live_tree import LiveTree

    return LiveTree(picture)


def is_over(run: Json) -> bool:
    being_released = run["cleanup"]["state"] == "held" and "abort" not in run["actions"]
    return bool(run["finishedAt"]) and run["cleanup"]["state"] in ("complete", "held") and not being_released


def _await_recovery(client: Client, run: Json, interrupts: Interrupts | None) -> Json:
    """The server bounds this wait. Whoever stopped the run wants their terminal back, and is not kept."""
    began, is_told = time.monotonic(), False
    if interrupts:
        interrupts.aim_at("")  # there is nothing left to abort
    while dig(run["receipt"], "recovery", "state") == "waiting":
        if time.monotonic() > began + _GLANCE_SECONDS:
            if was_stopped(run) or (interrupts and interrupts.received):
                break
            if not is_told:
                terminal.warn("The run is over. Waiting for what it touched to be ready again.")
                is_told = True
        time.sleep(0.5 if is_told else 0.05)
        run["receipt"] = patiently(client, "GET", f"runs/{run['id']}/receipt")
    return run


def follow(
    client: Client,
    run: Json,
    output: Format,
    cleanup_timeout: float | None,
    interrupts: Interrupts | None = None,
    history: bool = True,
    display: Display | None = None,
) -> Json:
    """Gives the run with its nodes and receipt, once it is over or its cleanup has taken too long."""
    picture, seen, ending_since = Picture(run), 0, None
    with closing(display or _display(picture, output)) as display:
        while seen < run["seq"] or not is_over(picture.run):
            page = patiently(client, "GET", f"runs/{run['id']}/events", after=str(seen), wait="1s")
            for event in page["results"]:
                picture.apply(event)
                if history or event["seq"] >= run["seq"]:
                    display.show(event)
                seen = event["seq"]
            is_ending = picture.run["cleanup"]["state"] != "pending" or picture.run["abort"]
            ending_since = (
                (ending_since or time.monotonic()) if is_ending and not picture.is_in_on_exit else None
            )
            overdue = (
                ending_since
                and cleanup_timeout is not None
                and time.monotonic() > ending_since + cleanup_timeout
            )
            if overdue or (interrupts and len(interrupts.received) > 2):
                break
    return _await_recovery(client, client.whole_run(run["id"]), interrupts)


def await_exploration(
    client: Client,
    exploration: Json,
    show: Callable[[Json], None],
    cleanup_timeout: float,
    interrupts: Interrupts | None = None,
) -> Json:
    """Gives it once it is over, or its cleanup has taken too long."""
    give_up_at = math.inf
    while not exploration["finishedAt"] and time.monotonic() < give_up_at:
        if interrupts and len(interrupts.received) > 2:
            break
        if exploration["phase"] == "Terminating":
            give_up_at = min(give_up_at, time.monotonic() + cleanup_timeout)
        time.sleep(1)
        show(exploration := patiently(client, "GET", f"explorations/{exploration['id']}"))
    return exploration


def report(run: Json, output: Format) -> Exit:
    if output is Format.JSON:
        terminal.say_json(run)
    write = terminal.warn if output is Format.JSON else terminal.say
    write(
        "\n".join([*load_views.tables(run["nodes"]), describe.verdict(run), describe.receipt(run["receipt"])])
    )
    if run["cleanup"]["state"] == "held":
        write(f"`pullcord abort {short_id(run['id'])}` removes what is held.")
    elif run["cleanup"]["state"] != "complete":
        write(f"`pullcord abort {short_id(run['id'])}` takes the cleanup up again; so does a server.")
    return exit_for(run)


def conclude(client: Client, run: Json, output: Format, reports: Reports) -> Exit:
    """A pipeline must not pass without the files that it asked for."""
    written = reports.write(client, run["id"])
    return report(run, output) or (Exit.SUCCEEDED if written else Exit.UNREACHABLE)

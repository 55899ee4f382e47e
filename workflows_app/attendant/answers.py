"""What the caller can ask for: each public method of `Answers`. Each question has a thread of its own."""

import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from workflows_app.attendant.orders import GATE, Order
from workflows_app.cli import artifacts, describe, load_views, startup, terminal
from workflows_app.cli.client import Client, ServerAway, server_url
from workflows_app.cli.compare import baseline_from
from workflows_app.cli.exits import CommandFailed
from workflows_app.cli.follow import follow, is_over, patiently
from workflows_app.cli.options import Format
from workflows_app.cli.start import own_engine
from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.templates.approval import AWAITING_APPROVAL

_GOING = ("Pending", "Running")
_AT_THE_GATE = (GATE, AWAITING_APPROVAL)


class _Unseen:
    def show(self, event: Json) -> None: ...

    def close(self) -> None: ...


def _explained(run: Json) -> Json:
    parts = [describe.tree(run["nodes"]), *load_views.tables(run["nodes"]), describe.verdict(run)]
    return {"run": run, "explanation": "\n".join([*parts, describe.receipt(run["receipt"])])}


class Answers:
    def __init__(self, context: str | None, sandbox: bool | str, cleanup_timeout: float) -> None:
        self._context, self._sandbox, self._cleanup_timeout = context, sandbox, cleanup_timeout
        self._stack, self._connecting = ExitStack(), threading.Lock()
        self._connected: Client | None = None
        self._submitting: dict[str, threading.Lock] = defaultdict(threading.Lock)  # by ticket
        self._started: dict[str, Json | None] = {}  # by ticket; None if it was withdrawn in time
        self._open: set[str] = set()  # the runs that end with the caller
        self._is_leaving = False

    @property
    def _client(self) -> Client:
        with self._connecting:
            if self._is_leaving and not self._connected:
                raise ServerAway("pullcord's own process is ending.")
            self._connected = self._connected or self._connect()
            return self._connected

    def _connect(self) -> Client:
        client = Client.connect()
        if not server_url():
            node = self._sandbox if isinstance(self._sandbox, str) else None
            with ExitStack() as stack:
                cluster = startup.on_cluster(self._context, True, bool(self._sandbox), node)
                client.driver = stack.enter_context(cluster)
                stack.enter_context(own_engine(client))
                self._stack = stack.pop_all()
        return client

    # Reading

    def call(self, method: str, path: str, body: Json | None, query: Json) -> Json:
        if ":" in path.partition("/")[0] or path.startswith("//"):  # the token would go along
            raise CommandFailed(f"{path!r:.80} is not a route; write one such as runs or queues.")
        return self._client.call(method, path.removeprefix("/api/v1/"), body, **query)

    def each(self, path: str, query: Json) -> list[Json]:
        return list(self._client.each(path, **query))

    def text(self, path: str) -> str:
        return self._client.text(path)

    def find(self, run: str) -> Json:
        return self._client.run(run)

    def get(self, run: str) -> Json:
        return _explained(self._client.whole_run(run))

    def list_artifacts(self, run: str) -> list[tuple[str, Json]]:
        return artifacts.places_of(self._client, run)

    def save_artifacts(self, run: str, places: list[tuple[str, Json]], folder: str) -> None:
        artifacts.download(self._client, run, places, Path(folder))

    def _head(self, run: str, **query: str) -> Json:
        return patiently(self._client, "GET", f"runs/{run}", None, **query)

    def events(self, run: str, after: int) -> Json:
        has_ended = is_over(self._head(run))
        wait = "0s" if has_ended else "1s"
        page = patiently(self._client, "GET", f"runs/{run}/events", after=str(after), wait=wait)
        return {"results": page["results"], "isLast": has_ended and not page["next"]}

    def plan(self, order: Json) -> Json:
        body = Order(**order).body_for(self._client)
        return self._client.call("POST", "plan", body)

    # Starting

    def start(self, ticket: str, order: Json, detach: bool) -> Json:
        asked = Order(**order)
        more: Json = {"baseline": baseline_from(asked.baseline)}
        if asked.strict:  # an earlier release's server refuses the field
            more["strict"] = True
        body = asked.body_for(self._client) | more
        with self._submitting[ticket]:
            if ticket in self._started or self._is_leaving:
                raise ServerAway("pullcord's own process is ending.")
            run = self._started[ticket] = self._client.call("POST", "runs", body)
            if not detach:
                self._open.add(run["id"])
        return run

    def withdraw(self, ticket: str) -> Json | None:
        """Gives the run of that `start`. If there is none yet, there never will be."""
        with self._submitting[ticket]:
            return self._started.setdefault(ticket, None)

    def await_gate(self, run: str) -> int | None:
        """Gives the gate's node, or None if the run ends without reaching it."""
        seen = 0
        while True:
            page = self.events(run, seen)
            for event in page["results"]:
                seen, subject = event["seq"], event["data"]
                if event["type"] == "run" and subject["phase"] not in _GOING:
                    return None
                if event["type"] == "node" and (subject["template"], subject["reason"]) == _AT_THE_GATE:
                    return int(subject["id"])

    # Ending

    def open_gate(self, run: str, gate: int) -> bool:
        """Gives whether the run was still waiting there."""
        try:
            patiently(self._client, "POST", f"runs/{run}/nodes/{gate}/approve", {})
        except ServerAway:
            raise
        except CommandFailed as error:
            if self._head(run)["phase"] in _GOING:
                self._order_abort(run, str(error))
            return False
        self._see_that_it_is_driven(run)
        return True

    def ends_within(self, run: str, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while True:
            left = max(0, deadline - time.monotonic())
            if self._head(run, wait=f"{min(left, 30):.3f}s")["finishedAt"]:
                return True
            if not left:
                return False

    def wait(self, run: str) -> Json:
        ended = follow(self._client, self._head(run), Format.JSON, self._cleanup_timeout, display=_Unseen())
        self._open.discard(run)  # also after `cleanup_timeout`, which nobody wants to wait for twice
        return _explained(ended)

    def _see_that_it_is_driven(self, run: str) -> None:
        """Without a server, a run whose own process has gone would never end."""
        if server_url() or run in self._open:
            return
        from workflows_app.services.runs import control, queries

        if control.is_left_undriven((found := queries.find_run(run)).id):
            control.take_over(self._client.driver, found)
            self._open.add(run)

    def _order_abort(self, run: str, reason: str, force: bool = False) -> None:
        try:
            patiently(self._client, "POST", f"runs/{run}/abort", {"reason": reason, "force": force})
        except ServerAway:
            raise
        except CommandFailed:
            if not is_over(self._head(run)):
                raise
        self._see_that_it_is_driven(run)

    def abort(self, run: str, reason: str, force: bool) -> Json:
        self._order_abort(run, reason, force)
        return self.wait(run)

    def let_go(self, run: str, reason: str, recover: bool) -> Json:
        """Unlike `abort`, it leaves what `keepOnFailure` holds. With `recover`, the next test finds calm."""
        if not self._head(run)["finishedAt"]:
            self._order_abort(run, reason)
        answer = self.wait(run)
        while recover and dig(answer, "run", "receipt", "recovery", "state") == "waiting":
            time.sleep(0.2)
            answer = self.get(run)
        return answer

    def _let_go_unasked(self, run: str) -> None:
        try:
            answer = self.let_go(run, "its Python caller has gone", recover=False)
            if not answer["run"]["receipt"]["verified"]:
                terminal.warn(answer["explanation"])
        except Exception as error:
            terminal.warn(f"Run {run} may still be going: {error} `pullcord abort {run}` ends it.")

    def leave(self) -> None:
        with self._connecting:
            self._is_leaving = True
        for ticket in list(self._submitting):
            self.withdraw(ticket)
        with self._stack, ThreadPoolExecutor(32) as pool:
            pool.map(self._let_go_unasked, list(self._open))

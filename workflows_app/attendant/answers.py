"""What the caller can ask for: each public method of `Answers`. Each question has a thread of its own."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from workflows_app.attendant.orders import GATE, Order
from workflows_app.cli import (
    artifacts,
    describe,
    exploration_files,
    exploration_views,
    load_views,
    startup,
    terminal,
)
from workflows_app.cli.client import Client, ServerAway, server_url
from workflows_app.cli.compare import baseline_from
from workflows_app.cli.exits import CommandFailed
from workflows_app.cli.follow import await_exploration, follow, is_over, patiently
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


def _stop_unasked(stop: Callable[[str, str], bool], subject: str) -> None:
    try:
        trouble = "" if stop(subject, "its Python caller has gone") else "The cleanup is not confirmed."
    except Exception as error:
        trouble = str(error)
    if trouble:
        terminal.warn(f"{trouble} `pullcord abort {subject}` takes it up again.")


class Answers:
    def __init__(self, context: str | None, sandbox: bool | str, cleanup_timeout: float) -> None:
        self._context, self._sandbox, self._cleanup_timeout = context, sandbox, cleanup_timeout
        self._stack, self._connecting = ExitStack(), threading.Lock()
        self._connected: Client | None = None
        self._submitting: dict[str, threading.Lock] = defaultdict(threading.Lock)  # by ticket
        self._started: dict[str, Json | None] = {}  # by ticket; None if it was withdrawn in time
        self._open: set[str] = set()  # the runs that end with the caller
        self._exploring: set[str] = set()  # likewise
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
        return self._submit(
            ticket, "runs", asked.body_for(self._client) | more, set() if detach else self._open
        )

    def _submit(self, ticket: str, route: str, body: Json, tied: set[str]) -> Json:
        with self._submitting[ticket]:
            if ticket in self._started or self._is_leaving:
                raise ServerAway("pullcord's own process is ending.")
            started = self._started[ticket] = self._client.call("POST", route, body)
            tied.add(started["id"])
        return started

    def withdraw(self, ticket: str) -> Json | None:
        """Gives what was started with it. If there is none yet, there never will be."""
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

    # Explorations

    def explore(
        self, ticket: str, paths: list[str], script: str | None, out: str | None, fields: Json
    ) -> Json:
        application, outputs = exploration_files.Application(paths), exploration_files.Outputs(out, None)
        fields |= exploration_files.script_from(script) if script else {}
        fields["baseline"] = exploration_files.baseline_from(fields["baseline"])
        outputs.check()
        body = fields | application.body_for(self._client, fields["namespace"])
        ended = self._await_exploration(self._submit(ticket, "explorations", body, self._exploring))
        folder = out if outputs.write(self._client, ended) else None
        return {"exploration": ended, "explanation": exploration_views.summary(ended, folder)}

    def _await_exploration(self, exploration: Json) -> Json:
        ended = await_exploration(self._client, exploration, lambda _: None, self._cleanup_timeout)
        self._exploring.discard(ended["id"])
        return ended

    def stop_exploring(self, exploration: str, reason: str) -> bool:
        """Gives whether its cleanup is over."""
        route = f"explorations/{exploration}"
        if not (found := patiently(self._client, "GET", route))["finishedAt"]:
            found = patiently(self._client, "POST", f"{route}/abort", {"reason": reason})
        return bool(self._await_exploration(found)["finishedAt"])

    # The caller's end

    def _stop_running(self, run: str, reason: str) -> bool:
        return bool(self.let_go(run, reason, recover=False)["run"]["receipt"]["verified"])

    def leave(self) -> None:
        with self._connecting:
            self._is_leaving = True
        for ticket in list(self._submitting):
            self.withdraw(ticket)
        with self._stack, ThreadPoolExecutor(32) as pool:
            for stop, ids in ((self._stop_running, self._open), (self.stop_exploring, self._exploring)):
                for each in list(ids):
                    pool.submit(_stop_unasked, stop, each)

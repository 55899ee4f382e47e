"""The two WebSockets. The channel layer only wakes them; what they send is read from the database."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlsplit

from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.db import Error as DatabaseError
from django.db import connection

from workflows_app import config
from workflows_app.api.authentication import token_of
from workflows_app.core.objects import Json
from workflows_app.models import Run
from workflows_app.services import live, queries, tokens
from workflows_app.services.errors import Refusal
from workflows_app.services.views import show_run

log = logging.getLogger(__name__)
Result = TypeVar("Result")
SIGNED_OUT, GONE, TRY_AGAIN = 4401, 4404, 1013
_EVENTS_PER_READ = 1000
# A row's time is taken before its transaction commits, and by another machine's clock.
_OVERLAP_SECONDS = 5
# Threads that keep their database connections, however many sockets there are.
_readers = ThreadPoolExecutor(4, "socket reader")


async def _read(query: Callable[[], Result]) -> Result:
    def attempt() -> Result:
        try:
            return query()
        except DatabaseError:
            connection.close()
            raise

    return await asyncio.get_running_loop().run_in_executor(_readers, attempt)


class _Feed(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    channel_layer_alias = "none"  # listening is left to `live`, which outlasts a Redis outage
    _pump: asyncio.Task[None] | None = None

    def open(self) -> str:
        """Gives the group whose news it follows."""
        raise NotImplementedError

    def fresh_frames(self) -> list[Any]:
        raise NotImplementedError

    def option(self, name: str) -> str:
        query: str = self.scope["query_string"].decode(errors="replace")
        return parse_qs(query).get(name, [""])[0]

    def _admit(self) -> tuple[int, str] | None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        origin = headers.get("origin")
        with suppress(Refusal, ValueError):
            if origin and origin != config.PUBLIC_URL and urlsplit(origin).netloc != headers.get("host"):
                return None
            token = token_of(headers.get("authorization", ""), self.scope["session"])
            return (token.pk, self.open()) if token else None
        return None

    async def connect(self) -> None:
        admitted = await _read(self._admit)
        if admitted is None:
            await self.close()
            return
        await self.accept()
        self._pump = asyncio.create_task(self._follow(*admitted))

    async def disconnect(self, code: int) -> None:
        if self._pump:
            self._pump.cancel()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """Clients have nothing to say here."""

    def _still_signed_in(self, token_id: int) -> bool:
        session = self.scope["session"]
        by_cookie = not any(name == b"authorization" for name, _ in self.scope["headers"])
        return bool(tokens.for_session(token_id)) and (not by_cookie or session.exists(session.session_key))

    async def _follow(self, token_id: int, group: str) -> None:
        code, checked_at = SIGNED_OUT, time.monotonic()
        try:
            async with live.following(group) as news:
                while True:
                    if time.monotonic() - checked_at >= live.TICK_SECONDS:
                        if not await _read(lambda: self._still_signed_in(token_id)):
                            break
                        checked_at = time.monotonic()
                    frames = await _read(self.fresh_frames)
                    for frame in frames:
                        await self.send_json(frame)
                    if not frames:
                        await news()
        except Run.DoesNotExist:
            code = GONE
        except Exception as error:
            log.info("a socket is closed: %r", error)
            code = TRY_AGAIN
        with suppress(Exception):
            await self.close(code)


class RunsFeed(_Feed):
    """A summary of each run as it changes, beginning with all active ones."""

    def open(self) -> str:
        self._sent: dict[object, float] = {}
        self._since: float | None = None
        return live.RUNS

    def fresh_frames(self) -> list[Any]:
        now = time.time()
        changed = Run.objects.filter(updated_at__gt=(self._since or now) - _OVERLAP_SECONDS)
        runs = changed if self._since else changed | Run.objects.filter(active=True)
        versions = dict(runs.values_list("pk", "updated_at"))
        unsent = [run_id for run_id, version in versions.items() if self._sent.get(run_id) != version]
        self._sent, self._since = dict(versions.items()), now
        shown = Run.objects.filter(pk__in=unsent).order_by("created_at")
        return [{"type": "run", "data": show_run(run)} for run in shown]


class EventsFeed(_Feed):
    """One run's events after `?after=`. With `?batch=true`, each frame is a list of all that are ready."""

    def open(self) -> str:
        self._run_id = queries.find_run(self.scope["url_route"]["kwargs"]["id"]).id
        self._after = min(int(self.option("after") or 0), 2**62)
        self._quiet_since = time.monotonic()
        return live.group_of(self._run_id)

    def fresh_frames(self) -> list[Any]:
        events: list[Json] = queries.events_after(self._run_id, self._after, _EVENTS_PER_READ)
        if events:
            self._after, self._quiet_since = events[-1]["seq"], time.monotonic()
            return [events] if self.option("batch") == "true" else events
        if time.monotonic() - self._quiet_since > live.TICK_SECONDS:
            Run.objects.values_list("pk").get(pk=self._run_id)
        return []

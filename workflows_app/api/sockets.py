"""The WebSockets. The channel layer only wakes them; what they send is read from the database."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit
from uuid import UUID

from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.db.models import Q

from workflows_app.api.authentication import identify_afresh
from workflows_app.api.socket_reads import read, read_together
from workflows_app.config.server import SERVER
from workflows_app.core.access.principal import Principal
from workflows_app.core.kube.objects import Json
from workflows_app.models import DeletedRun, Exploration, Run
from workflows_app.services.explore import control as explorations
from workflows_app.services.explore.representations import show_exploration
from workflows_app.services.process import live
from workflows_app.services.runs import queries
from workflows_app.services.store.refusals import Refusal
from workflows_app.services.store.representations import show_run

log = logging.getLogger(__name__)
SIGNED_OUT, GONE, TRY_AGAIN = 4401, 4404, 1013
_EVENTS_PER_READ = 1000
# A row's time is taken before its transaction commits, and by another machine's clock.
_OVERLAP_SECONDS = 5


class _Feed(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    channel_layer_alias = "none"  # listening is left to `live`, which outlasts a Redis outage
    _pump: asyncio.Task[None] | None = None

    def open(self, viewer: Principal) -> str:
        """Gives the group whose news it follows."""
        raise NotImplementedError

    async def news(self) -> tuple[list[str], bool]:
        """The frames to send, and whether more is ready at once."""
        raise NotImplementedError

    def option(self, name: str) -> str:
        query: str = self.scope["query_string"].decode(errors="replace")
        return parse_qs(query).get(name, [""])[0]

    def _header(self, name: str) -> str:
        value: bytes = dict(self.scope["headers"]).get(name.encode(), b"")
        return value.decode("latin-1")

    def _credentials(self) -> tuple[str, str | None]:
        return self._header("authorization"), self.scope["cookies"].get(settings.SESSION_COOKIE_NAME)

    def _admit(self) -> tuple[Principal, str] | None:
        origin = self._header("origin")
        with suppress(Refusal, ValueError):
            if origin and origin != SERVER.PUBLIC_URL and urlsplit(origin).netloc != self._header("host"):
                return None
            viewer = identify_afresh(*self._credentials())
            return (viewer, self.open(viewer)) if viewer else None
        return None

    async def connect(self) -> None:
        admitted = await read(self._admit)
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

    async def _send_until_the_viewer_changes(self, viewer: Principal, group: str) -> int:
        """Gives the code to close with. With other roles, a new handshake decides what they may see."""
        confirmed_at = time.monotonic()
        async with live.following(group) as wait:
            while True:
                frames, has_more = await self.news()
                # After the reading, so that nothing which happened since a change gets out.
                if frames or time.monotonic() - confirmed_at > live.TICK_SECONDS / 2:
                    present = await read_together(identify_afresh, *self._credentials())
                    if present != viewer:
                        return TRY_AGAIN if present else SIGNED_OUT
                    confirmed_at = time.monotonic()
                for frame in frames:
                    await self.send(frame)
                if not has_more:
                    await wait()

    async def _follow(self, viewer: Principal, group: str) -> None:
        try:
            code = await self._send_until_the_viewer_changes(viewer, group)
        except (Run.DoesNotExist, Exploration.DoesNotExist):
            code = GONE
        except Exception as error:
            log.info("a socket is closed: %r", error)
            code = TRY_AGAIN
        with suppress(Exception):
            await self.close(code)


class RunsFeed(_Feed):
    """A summary of each run as it changes, beginning with all active ones; and each deletion."""

    def open(self, viewer: Principal) -> str:
        self._in_sight = queries.in_sight(viewer, "home_namespace")
        self._sent: dict[object, float] = {}
        self._since: float | None = None
        return live.RUNS

    async def news(self) -> tuple[list[str], bool]:
        return list(map(json.dumps, await read(self._fresh_frames))), False

    def _fresh_frames(self) -> list[Json]:
        now = time.time()
        lately = (self._since or now) - _OVERLAP_SECONDS
        wanted = Q(updated_at__gt=lately) | (Q() if self._since else Q(active=True))
        versions = dict(Run.objects.filter(wanted, self._in_sight).values_list("pk", "updated_at"))
        deletions = dict(DeletedRun.objects.filter(self._in_sight, at__gt=lately).values_list("pk", "at"))
        versions |= deletions
        unsent = [run_id for run_id, version in versions.items() if self._sent.get(run_id) != version]
        self._sent, self._since = dict(versions.items()), now
        shown = Run.objects.filter(pk__in=unsent).order_by("created_at")
        return [
            *({"type": "run", "data": show_run(run)} for run in shown),
            *({"type": "deleted", "data": {"id": str(run_id)}} for run_id in unsent if run_id in deletions),
        ]


def _events_as_text(run_id: UUID, after: int) -> list[str]:
    events = queries.events_after(run_id, after, _EVENTS_PER_READ)
    if not events:
        Run.objects.values_list("pk").get(pk=run_id)
    return list(map(json.dumps, events))


class EventsFeed(_Feed):
    """One run's events after `?after=`. With `?batch=true`, each frame is a list of all that are ready."""

    def open(self, viewer: Principal) -> str:
        self._run_id = queries.find_run(self.scope["url_route"]["kwargs"]["id"], queries.runs_for(viewer)).id
        self._after = min(max(int(self.option("after") or 0), 0), 2**62)
        self._batched = self.option("batch") == "true"
        return live.group_of(self._run_id)

    async def news(self) -> tuple[list[str], bool]:
        events = await read_together(_events_as_text, self._run_id, self._after)
        self._after += len(events)  # they are numbered without gaps
        frames = [f"[{', '.join(events)}]"] if events and self._batched else events
        return frames, len(events) == _EVENTS_PER_READ


def _exploration_as_text(exploration_id: UUID) -> str:
    exploration = Exploration.objects.defer("application", "course").get(pk=exploration_id)
    return json.dumps({"type": "exploration", "data": show_exploration(exploration)})


class ExplorationFeed(_Feed):
    """The whole of one exploration, at first and whenever it has changed."""

    def open(self, viewer: Principal) -> str:
        self._id, self._sent = explorations.find(self.scope["url_route"]["kwargs"]["id"], viewer).id, ""
        return explorations.NEWS

    async def news(self) -> tuple[list[str], bool]:
        earlier, self._sent = self._sent, await read_together(_exploration_as_text, self._id)
        return [self._sent] * (self._sent != earlier), False

from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.core.asgi import get_asgi_application
from django.urls import path, re_path

from workflows_app.api.sockets import EventsFeed, ExplorationFeed, RunsFeed
from workflows_app.services.process.driver import DRIVER, Driver


async def _refuse(scope: Any, receive: Any, send: Any) -> None:
    await send({"type": "websocket.close"})


_route: Any = path
_fallback: Any = re_path
SOCKETS = [
    _route("ws/v1/runs", RunsFeed.as_asgi()),
    _route("ws/v1/runs/<str:id>", EventsFeed.as_asgi()),
    _route("ws/v1/explorations/<str:id>", ExplorationFeed.as_asgi()),
    _fallback(r"", _refuse),
]


def application_for(driver: Driver) -> Any:
    router = ProtocolTypeRouter(
        {"http": get_asgi_application(), "websocket": CookieMiddleware(URLRouter(SOCKETS))}
    )

    async def application(scope: Any, receive: Any, send: Any) -> None:
        await router({**scope, DRIVER: driver}, receive, send)

    return application

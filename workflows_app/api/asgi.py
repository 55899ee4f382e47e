from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.core.asgi import get_asgi_application
from django.urls import path, re_path

from workflows_app.api.sockets import EventsFeed, RunsFeed


async def _refuse(scope: Any, receive: Any, send: Any) -> None:
    await send({"type": "websocket.close"})


_route: Any = path
_fallback: Any = re_path
SOCKETS = [
    _route("ws/v1/runs", RunsFeed.as_asgi()),
    _route("ws/v1/runs/<str:id>", EventsFeed.as_asgi()),
    _fallback(r"", _refuse),
]

application = ProtocolTypeRouter(
    {"http": get_asgi_application(), "websocket": CookieMiddleware(URLRouter(SOCKETS))}
)

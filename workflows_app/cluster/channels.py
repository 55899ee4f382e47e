"""The WebSocket that carries exec and port-forward: each message starts with its channel's number."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import urlencode

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Subprotocol

from workflows_app.cluster.connection import Cluster, Login
from workflows_app.cluster.errors import error_for


@contextmanager
def open_channels(
    cluster: Cluster, path: str, query: Sequence[tuple[str, str]], *, timeout: float
) -> Iterator[ClientConnection]:
    url = f"ws{cluster.server.removeprefix('http')}{path}?{urlencode(query)}"
    login = cluster.login()
    with ExitStack() as stack:
        for is_repeat in (False, True):
            try:
                channels = stack.enter_context(_connect(cluster, login, url, timeout))
                break
            except InvalidStatus as error:
                if error.response.status_code != 401 or is_repeat:
                    raise error_for(error.response.status_code, bytes(error.response.body or b"")) from error
                login = cluster.login(rejected=login)
            except (OSError, WebSocketException) as error:
                raise cluster.unreachable(error) from error
        yield channels


def _connect(cluster: Cluster, login: Login, url: str, timeout: float) -> Any:
    secure: dict[str, Any] = {"ssl": login.credentials.tls, "server_hostname": cluster.tls_server_name}
    return connect(
        url,
        subprotocols=[Subprotocol("v4.channel.k8s.io")],
        additional_headers=login.credentials.headers,
        user_agent_header="pullcord",
        proxy=cluster.proxy_url,
        compression=None,
        open_timeout=timeout,
        close_timeout=0.2,
        max_size=None,
        **(secure if url.startswith("wss") else {}),
    )

"""The CLI speaks REST: to the server at PULLCORD_URL, or else to the same views inside its own process."""

import getpass
import os
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import parse_qsl, quote, urlsplit

from workflows_app.cli import startup
from workflows_app.cli.exits import CommandFailed, Exit
from workflows_app.core.kube.objects import Json

if TYPE_CHECKING:  # httpx is imported late, so that --help and lint do not wait for it
    import httpx

    from workflows_app.services.process.driver import Driver


class ServerAway(CommandFailed):
    def __init__(self, message: str) -> None:
        super().__init__(message, Exit.UNREACHABLE)


class NotThere(CommandFailed):
    """The server has no such thing, or no such route."""


def server_url() -> str | None:
    return os.environ.get("PULLCORD_URL") or None


def local_user() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "local"


def segment(collection: str, name: str) -> str:
    """A name that a user typed. A slash, or only dots, would lead to another route however quoted."""
    if "/" in name or not name.strip(".") or not name.isprintable():
        raise CommandFailed(f"None of the {collection} is named {name!r}.")
    return quote(name, safe="")


def route_of(collection: str, name: str) -> str:
    return f"{collection}/{segment(collection, name)}"


class Client:
    driver: "Driver"  # without a server: the cluster that its requests are about

    def __init__(self, http: "httpx.Client") -> None:
        self._http = http

    @classmethod
    def remote(cls, url: str) -> Self:
        import httpx

        token = os.environ.get("PULLCORD_TOKEN", "").strip()
        if not url.startswith(("http://", "https://")):
            raise CommandFailed("PULLCORD_URL must start with http:// or https://.")
        if not token or not (token.isascii() and token.isprintable()):
            advice = "Make one on the server's machine with `pullcord token create NAME`."
            raise CommandFailed(f"PULLCORD_URL needs a token in PULLCORD_TOKEN. {advice}")
        try:
            headers = {"Authorization": f"Bearer {token}"}
            return cls(httpx.Client(base_url=f"{url.rstrip('/')}/api/v1/", headers=headers, timeout=90))
        except httpx.InvalidURL as error:
            raise CommandFailed(f"PULLCORD_URL is not a URL: {error}") from error

    @classmethod
    def local(cls) -> Self:
        startup.open_database()
        startup.log_to_file()

        import httpx
        from django.core.handlers.wsgi import WSGIHandler

        from workflows_app.services.access.tokens import LOCAL_USER
        from workflows_app.services.process.driver import DRIVER, Driver

        handler, user = WSGIHandler(), local_user()

        def application(environ: Any, start_response: Any) -> Any:
            return handler({**environ, LOCAL_USER: user, DRIVER: client.driver}, start_response)

        client = cls(
            httpx.Client(base_url="http://localhost/api/v1/", transport=httpx.WSGITransport(application))
        )
        client.driver = Driver()
        return client

    @classmethod
    def connect(cls) -> Self:
        return cls.remote(url) if (url := server_url()) else cls.local()

    @staticmethod
    def _document(response: "httpx.Response") -> Json:
        try:
            document: Json = response.json() if response.content else {}
        except ValueError as error:
            raise ServerAway(
                f"{server_url()} does not answer as pullcord does (HTTP {response.status_code})."
            ) from error
        return document

    def _send(
        self, method: str, path: str, body: Json | None, query: Json, stream: bool = False
    ) -> "httpx.Response":
        import httpx

        params = {name: value for name, value in query.items() if value is not None} or None
        try:
            request = self._http.build_request(method, path, json=body, params=params)
            response = self._http.send(request, stream=stream)
            if response.is_success:
                return response
            response.read()
        except httpx.HTTPError as error:
            raise ServerAway(f"The server at {server_url()} cannot be reached: {error}") from error
        problem = self._document(response)
        detail = problem.get("detail") or f"HTTP {response.status_code}"
        if response.is_server_error:
            raise ServerAway(detail)
        if response.status_code == httpx.codes.NOT_FOUND:
            raise NotThere(detail)
        is_busy = response.status_code == httpx.codes.TOO_MANY_REQUESTS
        raise CommandFailed(
            detail, Exit.UNREACHABLE if is_busy else Exit.INVALID, problem.get("missingRules", "")
        )

    def call(self, method: str, path: str, body: Json | None = None, **query: Any) -> Json:
        return self._document(self._send(method, path, body, query))

    def text(self, path: str) -> str:
        return self._send("GET", path, None, {}).text

    def chunks(self, path: str) -> Iterator[bytes]:
        import httpx

        try:
            with closing(self._send("GET", path, None, {}, stream=True)) as response:
                yield from response.iter_bytes()
        except httpx.HTTPError as error:
            raise ServerAway(f"The download from {server_url()} broke off: {error}") from error

    def each(self, path: str, **query: Any) -> Iterator[Json]:
        while True:
            page = self.call("GET", path, **query)
            yield from page["results"]
            if not page["next"]:
                return
            # Behind a proxy, the server may not know its own address.
            query = dict(parse_qsl(urlsplit(page["next"]).query, keep_blank_values=True))

    def run(self, id_or_prefix: str) -> Json:
        if not id_or_prefix.replace("-", "").isalnum():
            raise CommandFailed(f"{id_or_prefix!r} is not a run's id; `pullcord list` shows them.")
        return self.call("GET", f"runs/{id_or_prefix}")

    def whole_run(self, id_or_prefix: str) -> Json:
        run = self.run(id_or_prefix)
        nodes = list(self.each(f"runs/{run['id']}/nodes", limit=5000))
        return {**run, "nodes": nodes, "receipt": self.call("GET", f"runs/{run['id']}/receipt")}

"""One cluster: its address, its credentials and a pool of connections to it."""

import ipaddress
import json
import re
import ssl
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlencode, urlsplit

import urllib3
from urllib3 import BaseHTTPResponse

from workflows_app.cluster.credentials import Credentials, load_credentials
from workflows_app.cluster.errors import BadKubeconfig, Invalid, Unavailable, error_for
from workflows_app.cluster.kubeconfig import Context, find_context
from workflows_app.core.objects import Json

if TYPE_CHECKING:
    from workflows_app.cluster.discovery import Resource

POOL_SIZE = 50
CONNECT_TIMEOUT = 5.0
REQUEST_TIMEOUT = 30.0
CHUNK = 1 << 16
_UNSAFE_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def segment(name: str) -> str:
    """`name` as exactly one segment of a path. An empty one would address the whole collection."""
    if name in ("", ".", "..") or "/" in name or "%" in name:
        raise Invalid(f"{name!r} is not a valid name")
    return quote(name, safe=":")


def pod_path(namespace: str, pod: str) -> str:
    return f"/api/v1/namespaces/{segment(namespace)}/pods/{segment(pod)}"


@dataclass(frozen=True, slots=True)
class Login:
    credentials: Credentials
    pool: urllib3.HTTPConnectionPool


class Cluster:
    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        self._kubeconfig = kubeconfig
        self.settings: Context = find_context(kubeconfig, context)
        self.context = self.settings.name
        self.namespace = self.settings.namespace
        self.server = self.settings.server
        self.in_cluster = self.settings.in_cluster
        self.tls_server_name: str | None = self.settings.cluster.get("tls-server-name")
        try:
            address = urlsplit(self.server)
            self.proxy_url: str | None = self.settings.cluster.get("proxy-url") or _ambient_proxy(self.server)
        except ValueError as error:
            raise BadKubeconfig(f"{self.server} is not a server address") from error
        self.resources: dict[str, dict[str, Resource]] = {}  # discovery's cache, by apiVersion and kind
        self._prefix = address.path
        self._login: Login | None = None
        self._lock = threading.Lock()

    def login(self, rejected: Login | None = None) -> Login:
        """The present credentials. Threads that were all refused with the same ones share one reload."""
        with self._lock:
            login = self._login
            if login is None or login is rejected or time.time() >= login.credentials.expires:
                credentials = load_credentials(self._reread() if login else self.settings)
                login = self._login = Login(credentials, self._pool(credentials))
            return login

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: Any = None,
        content_type: str = "application/json",
    ) -> Json:
        return self.decode(self.send(method, path, query=query, body=body, content_type=content_type))

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: Any = None,
        content_type: str = "application/json",
    ) -> BaseHTTPResponse:
        """The server's whole reply, whatever its status."""
        headers, payload = {"Accept": "application/json"}, None
        if body is not None:
            headers["Content-Type"] = content_type
            payload = _encode(body)
        target = f"{path}?{urlencode(query)}" if query else path
        return self.exchange(method, target, headers, payload, timeout=REQUEST_TIMEOUT, preload=True)

    def decode(self, response: BaseHTTPResponse) -> Json:
        if response.status >= 300:
            raise error_for(response.status, response.data)
        try:
            document = json.loads(response.data)
        except ValueError:
            document = None
        if not isinstance(document, dict):
            raise Unavailable(f"{self.server} does not answer like a Kubernetes API server")
        return document

    @contextmanager
    def stream(self, path: str, query: Mapping[str, str], *, silence: float) -> Iterator[BaseHTTPResponse]:
        """A successful reply whose body is still to be read."""
        response = self.exchange(
            "GET", f"{path}?{urlencode(query)}", {}, None, timeout=silence, preload=False
        )
        with self.reading(response):
            if response.status >= 300:
                raise error_for(response.status, response.read(CHUNK))
            yield response

    @contextmanager
    def reading(self, response: BaseHTTPResponse) -> Iterator[None]:
        try:
            yield
        except (urllib3.exceptions.HTTPError, HTTPException, OSError) as error:
            raise self.unreachable(error) from error
        finally:
            # A body read to its end has returned its connection already; any other must not be reused.
            response.close()
            response.release_conn()

    def exchange(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes | None,
        *,
        timeout: float,
        preload: bool,
        is_ours: Callable[[BaseHTTPResponse], bool] = lambda _: True,
    ) -> BaseHTTPResponse:
        """One request, repeated once with fresh credentials after a 401 that `is_ours` and not relayed."""

        def attempt(login: Login) -> BaseHTTPResponse:
            try:
                return login.pool.urlopen(
                    method,
                    self._prefix + target,
                    body=body,
                    headers={"User-Agent": "pullcord", **headers, **login.credentials.headers},
                    timeout=urllib3.Timeout(connect=min(timeout, CONNECT_TIMEOUT), read=timeout),
                    preload_content=preload,
                    retries=False,
                    redirect=False,
                    assert_same_host=False,
                )
            except (urllib3.exceptions.HTTPError, HTTPException, OSError) as error:
                if isinstance(error, urllib3.exceptions.SSLError):
                    self.login(rejected=login)  # so that the next request sees rotated certificates
                raise self.unreachable(error) from error

        login = self.login()
        response = attempt(login)
        if response.status != 401 or not is_ours(response):
            return response
        response.drain_conn()
        return attempt(self.login(rejected=login))

    def unreachable(self, error: BaseException) -> Unavailable:
        while cause := error.__cause__ or error.__context__:
            if isinstance(error, OSError):
                break
            error = cause
        return Unavailable(f"no answer from {self.server}: {error or type(error).__name__}")

    def _reread(self) -> Context:
        if self.in_cluster:
            return self.settings
        try:
            fresh = find_context(self._kubeconfig, self.context)
        except BadKubeconfig:
            return self.settings  # the file may be in the middle of being rewritten
        # Credentials meant for another server are never sent to this one.
        if fresh.server == self.server:
            self.settings = fresh
        return self.settings

    def _pool(self, credentials: Credentials) -> urllib3.HTTPConnectionPool:
        options: dict[str, Any] = {"maxsize": POOL_SIZE, "ssl_context": credentials.tls}
        if credentials.tls.verify_mode == ssl.CERT_NONE:
            options["cert_reqs"] = ssl.CERT_NONE
        if self.tls_server_name:
            options["server_hostname"] = self.tls_server_name
        try:
            if not self.proxy_url:
                return urllib3.PoolManager(**options).connection_from_url(self.server)
            if secret := urllib3.util.parse_url(self.proxy_url).auth:
                options["proxy_headers"] = urllib3.make_headers(proxy_basic_auth=unquote(secret))
            return urllib3.ProxyManager(self.proxy_url, **options).connection_from_url(self.server)
        except ValueError as error:
            raise BadKubeconfig(f"cannot use the server or proxy of {self.context!r}: {error}") from error


def _encode(body: Any) -> bytes:
    """JSON that reads the same as YAML, which is how the server parses an apply."""
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    return _UNSAFE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode(errors="replace")


def _ambient_proxy(server: str) -> str | None:
    """HTTPS_PROXY and NO_PROXY as kubectl reads them: loopback is exempt, and NO_PROXY may hold networks."""
    address = urlsplit(server)
    host, proxies = address.hostname or "", urllib.request.getproxies_environment()
    if address.scheme not in proxies or host == "localhost" or urllib.request.proxy_bypass(address.netloc):
        return None
    for network in ("127.0.0.0/8", "::1", *proxies.get("no", "").split(",")):
        try:
            if ipaddress.ip_address(host) in ipaddress.ip_network(network.strip(), strict=False):
                return None
        except ValueError:
            continue
    proxy = proxies[address.scheme]
    return proxy if "://" in proxy else f"http://{proxy}"

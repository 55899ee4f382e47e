"""Sends a step's HTTP request: directly, or through the API server to a Service's cluster name."""

import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache
from time import monotonic
from urllib.parse import urlsplit

import httpx

from workflows_app import config
from workflows_app.cluster.proxy import Reply, request_service
from workflows_app.core.actions import HttpRequest, service_named_by
from workflows_app.core.durations import format_duration
from workflows_app.core.objects import Json
from workflows_app.services import runtime
from workflows_app.services.effects.context import EffectFailed, called_off

_trust: Callable[[], ssl.SSLContext] = cache(httpx.create_ssl_context)


def _directly(request: HttpRequest, url: httpx.URL, timeout: float, limit_bytes: int) -> Reply:
    deadline, body = monotonic() + timeout, bytearray()
    headers = {name.encode(): value.encode() for name, value in request.flat_headers.items()}
    # A connection of its own: a kept one would hide that the server takes no new ones.
    with (
        httpx.Client(verify=_trust(), timeout=timeout) as client,
        client.stream(request.method.upper(), url, headers=headers, content=request.body) as response,
    ):
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) >= limit_bytes or monotonic() > deadline:
                break
        return Reply(response.status_code, dict(response.headers), bytes(body[:limit_bytes]))


def _exchange(request: HttpRequest, namespace: str, timeout: float, limit_bytes: int) -> Reply:
    cluster, service = runtime.current().cluster, service_named_by(request.url, namespace)
    url = httpx.URL(request.url)
    if service is None:
        return _directly(request, url, timeout, limit_bytes)
    if cluster.in_cluster:
        return _directly(
            request, url.copy_with(host=f"{service.name}.{service.namespace}.svc"), timeout, limit_bytes
        )
    return request_service(
        cluster,
        service.namespace,
        service.name,
        url.port or (443 if url.scheme == "https" else 80),
        scheme=url.scheme,
        method=request.method.upper(),
        path_and_query=url.raw_path.decode(),
        headers=request.flat_headers,
        body=None if request.body is None else request.body.encode(),
        timeout=timeout,
        limit_bytes=limit_bytes,
    )


def send(
    request: HttpRequest,
    namespace: str,
    timeout: float,
    cancelled: Callable[[], bool] = lambda: False,
    limit_bytes: int | None = None,
) -> Json:
    """On a thread of its own, so that neither a slow name lookup nor a silent server holds up an abort."""
    exchange: Future[Reply] = Future()

    def attempt() -> None:
        try:
            limit = limit_bytes or config.TUNING.limits.stdout_bytes
            exchange.set_result(_exchange(request, namespace, timeout, limit))
        except Exception as error:
            exchange.set_exception(error)

    host, deadline = urlsplit(request.url).hostname, monotonic() + timeout
    too_slow = EffectFailed("Timeout", f"no reply from {host} within {format_duration(timeout)}")
    threading.Thread(target=attempt, name="request", daemon=True).start()
    while not wait([exchange], min(0.1, deadline - monotonic())).done:
        if cancelled():
            raise called_off()
        if monotonic() >= deadline:
            raise too_slow
    try:
        reply = exchange.result()
    except httpx.TimeoutException as error:
        raise too_slow from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise EffectFailed("RequestFailed", f"the request to {host} failed: {error}") from error
    return {"statusCode": reply.status, "headers": reply.headers, "body": reply.body.decode(errors="replace")}

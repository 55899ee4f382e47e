"""Opens a TCP connection to one of a Service's ready pods, through the API server."""

import random
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException

from websockets.exceptions import ConnectionClosed

from workflows_app.cluster.channels import open_channels
from workflows_app.cluster.connection import CHUNK, Cluster, pod_path, segment
from workflows_app.cluster.errors import Unavailable
from workflows_app.cluster.read import list_objects
from workflows_app.core.objects import dig

DATA, FAILURE = 0, 1


@contextmanager
def forward(
    cluster: Cluster, namespace: str, service: str, port: int, *, timeout: float
) -> Iterator[socket.socket]:
    pod, pod_port = _ready_endpoint(cluster, namespace, service, port)
    path = f"{pod_path(namespace, pod)}/portforward"
    failures: list[str] = []
    near, far = socket.socketpair()

    def receive() -> None:
        opened: set[int] = set()
        with suppress(ConnectionClosed, OSError):
            while True:
                message = channels.recv(decode=False)
                # Each channel opens with the number of its port.
                channel, payload = message[0], message[1 if message[0] in opened else 3 :]
                opened.add(channel)
                if channel == DATA:
                    far.sendall(payload)
                elif payload:
                    failures.append(payload.decode(errors="replace"))
                    break
        with suppress(OSError):
            far.shutdown(socket.SHUT_RDWR)

    def send() -> None:
        with suppress(ConnectionClosed, OSError):
            while chunk := far.recv(CHUNK):
                channels.send(bytes([DATA]) + chunk)

    with far, near, open_channels(cluster, path, [("ports", str(pod_port))], timeout=timeout) as channels:
        for pump in (receive, send):
            threading.Thread(target=pump, name=f"forward-{service}", daemon=True).start()
        near.settimeout(timeout)
        try:
            yield near
        except (OSError, HTTPException) as error:
            reason = failures[0] if failures else error
            raise Unavailable(f"no answer from service {service!r} (pod {pod}): {reason}") from error
        finally:
            near.close()  # first, so that a pump blocked on it lets the channels close


def _ready_endpoint(cluster: Cluster, namespace: str, service: str, port: int) -> tuple[str, int]:
    found = cluster.request("GET", f"/api/v1/namespaces/{segment(namespace)}/services/{segment(service)}")
    names = [entry.get("name", "") for entry in found["spec"].get("ports") or [] if entry["port"] == port]
    if not names:
        raise Unavailable(f'no service port {port} found for service "{service}"')
    selector = f"kubernetes.io/service-name={service}"
    slices = list_objects(cluster, "discovery.k8s.io/v1", "EndpointSlice", namespace, labels=selector).items
    ready = [
        (endpoint["targetRef"]["name"], entry["port"])
        for piece in slices
        for entry in piece.get("ports") or []
        if entry.get("name", "") in names and entry.get("protocol") == "TCP"
        for endpoint in piece.get("endpoints") or []
        if dig(endpoint, "conditions", "ready") is not False and dig(endpoint, "targetRef", "kind") == "Pod"
    ]
    if not ready:
        raise Unavailable(f'no endpoints available for service "{service}"')
    return random.choice(ready)

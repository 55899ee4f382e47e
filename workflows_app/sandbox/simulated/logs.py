"""The kubelet's HTTPS endpoint, from which the API server fetches pod logs."""

import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, urlsplit

from workflows_app.sandbox.simulated.nodes import NODE_ADDRESS
from workflows_app.sandbox.simulated.pod import Container, SimulatedPod, timestamp


class LogServer(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(
        self, find_pod: Callable[[str, str], SimulatedPod | None], changed: threading.Condition
    ) -> None:
        super().__init__((NODE_ADDRESS, 0), _Handler)
        self.find_pod = find_pod
        self.changed = changed
        # Only the API server has a certificate from the sandbox's authority.
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="ca.crt")
        tls.verify_mode = ssl.CERT_REQUIRED
        tls.load_cert_chain("server.crt", "server.key")
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)


class _Handler(BaseHTTPRequestHandler):
    server: LogServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Every request would otherwise add a line to the node's log."""

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        match address.path.split("/"):
            case ["", "containerLogs", namespace, pod, container]:
                self._serve_log(namespace, pod, container, dict(parse_qsl(address.query)))
            case _:
                self._refuse(400, "the simulated node runs no containers; this needs the real node")

    do_POST = do_GET

    def _serve_log(self, namespace: str, pod_name: str, name: str, options: dict[str, str]) -> None:
        pod = self.server.find_pod(namespace, pod_name)
        container = pod.containers.get(name) if pod else None
        if container is None or container.started is None:
            reason = (container and container.script.waiting) or {"reason": "ContainerCreating"}
            self._refuse(
                400, f'container "{name}" in pod "{pod_name}" is waiting to start: {reason["reason"]}'
            )
            return
        if options.get("previous") == "true" and not container.restarts:
            self._refuse(400, f'previous terminated container "{name}" in pod "{pod_name}" not found')
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if log := _render(container, options):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(log), log))
        if options.get("follow") == "true":
            with self.server.changed:
                self.server.changed.wait_for(
                    lambda: not container.is_running or self.server.find_pod(namespace, pod_name) is not pod
                )
        self.wfile.write(b"0\r\n\r\n")

    def _refuse(self, status: int, message: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", str(len(message.encode())))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(message.encode())


def _render(container: Container, options: dict[str, str]) -> bytes:
    lines = container.script.stdout.encode().splitlines(keepends=True)
    if "tailLines" in options:
        lines = lines[max(0, len(lines) - int(options["tailLines"])) :]
    if options.get("timestamps") == "true":
        lines = [f"{timestamp(container.started or 0)} ".encode() + line for line in lines]
    return b"".join(lines)[: int(options["limitBytes"]) if "limitBytes" in options else None]

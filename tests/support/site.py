"""A web server on loopback that records its requests and answers as it is told."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0)).decode()
        site.requests.append(
            {"method": self.command, "path": self.path, "headers": self.headers, "body": body}
        )
        if self.path == "/hang":
            site.released.wait()
        with suppress(OSError):
            self.send_response(site.statuses.get(self.path, 200))
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            if self.path in site.locations:
                self.send_header("Location", site.locations[self.path])
            self.end_headers()
            self.wfile.write(site.bodies.get(self.path, "ok").encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.statuses, self.bodies, self.released = [], {}, {}, threading.Event()
        self.locations = {}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    @property
    def paths(self):
        return [request["path"] for request in self.requests]

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

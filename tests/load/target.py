"""Runs in a pod: a server whose behaviour is known, and that counts what it is asked."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

state = {"requests": 0, "errors": 0, "seen": [], "mode": "well", "until": 0}
lock = threading.Lock()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if self.path.startswith("/control"):
            if body:
                mode, seconds = json.loads(body)
                state.update(mode=mode, until=time.time() + seconds)
            return self.send(200, json.dumps(state))
        mode = state["mode"] if time.time() < state["until"] else "well"
        with lock:
            number = state["requests"] = state["requests"] + 1
            # A tenth fail, and another fifth are slow.
            fails = mode == "failing" or (self.path == "/known" and number % 10 == 0)
            state["errors"] += fails
            if number <= 100:
                state["seen"].append([self.command, self.path, dict(self.headers), body])
        if self.path == "/known":
            time.sleep(0.8 if number % 5 == 1 else 0.3)
        time.sleep(30 * (mode == "hanging"))
        return self.send(503 if fails else 404 if self.path == "/absent" else 200, "ok")

    def send(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode())))
        if self.command == "POST":
            self.send_header("Set-Cookie", "pod=this")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass

    do_GET = do_POST = do_PUT = answer


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, *_):
        pass


if __name__ == "__main__":
    Server(("", 8080), Handler).serve_forever()

"""One service of the test applications. The JSON in its first argument says how well it behaves.

calls: what `/` calls, in order. Each has `to`, and may have `timeout`, `keeps` (its connection), `retries`,
  `reconnects`, `optional` and `fallback` (another such call).
startSeconds: how long it takes to listen.
asks: `/` puts a job in Redis and waits for its result. It may have `timeout` and `optional`.
works: it takes those jobs, and makes its calls for each. It may have `timeout` and `reconnects`.
"""

import contextlib
import json
import os
import signal
import socket
import socketserver
import sys
import threading
import time

CONFIG = json.loads(sys.argv[1])


class Link:
    def __init__(
        self, to, timeout=None, keeps=False, retries=0, reconnects=True, optional=False, fallback=None
    ):
        self.address, self.timeout, self.keeps, self.retries = (to, 80), timeout, keeps, retries
        self.reconnects, self.optional, self.fallback = reconnects, optional, fallback and Link(**fallback)
        self.idle, self.has_given_up = [], False

    def ask(self, connection):
        try:
            connection.sendall(b"GET / HTTP/1.1\r\n" + b"Connection: close\r\n" * (not self.keeps) + b"\r\n")
            if not (answer := connection.recv(1024)):
                raise ConnectionResetError
        except OSError:
            connection.close()
            raise
        self.idle.append(connection) if self.keeps else connection.close()
        return b" 200 " in answer

    def once(self):
        if self.has_given_up:
            return False
        try:
            return self.ask(self.idle.pop())
        except IndexError:
            pass
        except TimeoutError:
            self.idle.clear()
            return False
        except OSError:
            self.idle.clear()
            self.has_given_up = not self.reconnects
        try:
            return self.ask(socket.create_connection(self.address, self.timeout))
        except OSError:
            return False

    def call(self):
        began = time.monotonic()
        for _ in range(1 + self.retries):
            if self.once():
                return True
            if time.monotonic() - began > 0.5:
                break
        return bool(self.fallback and self.fallback.call()) or self.optional


LINKS = [Link(**each) for each in CONFIG.get("calls", [])]


def redis(connection, command):
    connection.sendall(command + b"\r\n")
    if not (reply := connection.recv(1024)):
        raise ConnectionResetError
    return reply.split()


def ask_a_worker(timeout=None, optional=False):
    job = os.urandom(8).hex().encode()
    try:
        with socket.create_connection(("queue", 6379), timeout) as connection:
            redis(connection, b"LPUSH jobs " + job)
            return redis(connection, b"BRPOP %b 2" % job)[-1] == b"True" or optional
    except OSError:
        return optional


def work(timeout=None, reconnects=True):
    has_worked = False
    while reconnects or not has_worked:
        with contextlib.suppress(OSError), socket.create_connection(("queue", 6379), timeout) as connection:
            while True:
                reply, has_worked = redis(connection, b"BRPOP jobs 1"), True
                if reply[1:]:
                    redis(connection, b"LPUSH %b %r" % (reply[-1], all(link.call() for link in LINKS)))
        time.sleep(0.5)


def answer(path):
    if path == b"/" and "asks" in CONFIG:
        return ask_a_worker(**CONFIG["asks"])
    return path == b"/healthz" or (path == b"/" and all(link.call() for link in LINKS))


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        while request := self.request.recv(4096):
            closes = b"connection: close" in request.lower()
            status = b"200 OK" if answer(request.split()[1]) else b"503 Unavailable"
            self.request.sendall(b"HTTP/1.1 %b\r\nContent-Length: 0\r\n\r\n" % status)
            if closes:
                return


class Server(socketserver.ThreadingTCPServer):
    daemon_threads, allow_reuse_address, request_queue_size = True, True, 256

    def handle_error(self, *_):
        pass


signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
threading.Event().wait(CONFIG.get("startSeconds", 0))
if "works" in CONFIG:
    threading.Thread(target=work, kwargs=CONFIG["works"], daemon=True).start()
Server(("", 8080), Handler).serve_forever()

"""PostgreSQL and Redis servers of the tests' own, on loopback."""

import atexit
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import redis

from tests.support.waiting import wait_for

_reservations = ExitStack()
atexit.register(_reservations.close)


def free_port():
    """It refuses connections until a server that is told its number listens there.

    Linux lets that server share it with our bound socket, and meanwhile gives it to nobody else.
    """
    holder = _reservations.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    port = holder.getsockname()[1]
    if sys.platform != "linux":
        holder.close()
    return port


def program(name):
    in_debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = str(in_debian[-1]) if in_debian else shutil.which(name)
    assert found, f"{name} is not installed; `make test` installs it"
    return found


@contextmanager
def running(command, **options):
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


class _Store:
    """It can be stopped and started again on the same port."""

    def __init__(self):
        self.port, self.process, self.account = free_port(), None, {}
        self._running = ExitStack()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _answers(self):
        try:
            self.ping()
        except (psycopg.Error, redis.RedisError):
            return False
        return True

    def start(self):
        self.process = self._running.enter_context(running(self.command(), **self.account))
        wait_for(self._answers, what=type(self).__name__)

    def stop(self):
        self._running.close()


class PostgreSQL(_Store):
    def __init__(self):
        super().__init__()
        self.url = f"postgresql://pullcord@127.0.0.1:{self.port}/postgres"
        self._folder = tempfile.mkdtemp(prefix="pullcord-postgresql-")
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self.account = {"user": "nobody", "cwd": "/"}
            shutil.chown(self._folder, "nobody")
        options = ["-U", "pullcord", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(
            [program("initdb"), "-D", self._folder, *options], check=True, capture_output=True, **self.account
        )

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def command(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F", "-N", "300"]
        return [program("postgres"), "-D", self._folder, *options]

    def ping(self):
        psycopg.connect(self.url).close()


class Redis(_Store):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def ping(self):
        redis.Redis.from_url(self.url).ping()

    def flush(self):
        redis.Redis.from_url(self.url).flushall()


@contextmanager
def postgresql():
    """Gives its URL."""
    with PostgreSQL() as store:
        yield store.url


@contextmanager
def redis_server():
    """Gives its URL and its process."""
    with Redis() as store:
        yield store.url, store.process


@contextmanager
def production_stores(pullcord):
    """Gives an installation its PostgreSQL and Redis, and ends its processes before them."""
    with PostgreSQL() as database, Redis() as broker, pullcord:
        pullcord.settings |= {"DATABASE_URL": database.url, "REDIS_URL": broker.url}
        yield database, broker

"""PostgreSQL and Redis servers of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import redis

from tests.support.waiting import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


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
            process.send_signal(2)


def _answers(connect, errors):
    try:
        return bool(connect())
    except errors:
        return False


@contextmanager
def postgresql():
    """Gives its URL."""
    # PostgreSQL refuses to run as root.
    account = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="pullcord-postgresql-") as folder:
        if account:
            shutil.chown(folder, "nobody")
        initialise = [
            program("initdb"),
            "-D",
            folder,
            "-U",
            "pullcord",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(initialise, check=True, capture_output=True, **account)
        port = free_port()
        url = f"postgresql://pullcord@127.0.0.1:{port}/postgres"
        command = [
            program("postgres"),
            "-D",
            folder,
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
            "-k",
            "",
            "-F",
            "-N",
            "300",
        ]
        with running(command, **account):
            wait_for(
                lambda: _answers(lambda: psycopg.connect(url).close() or True, psycopg.Error),
                what="PostgreSQL",
            )
            yield url


@contextmanager
def redis_server():
    """Gives its URL and its process."""
    port = free_port()
    with running(
        [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    ) as process:
        wait_for(lambda: _answers(redis.Redis("127.0.0.1", port).ping, redis.RedisError), what="Redis")
        yield f"redis://127.0.0.1:{port}/0", process

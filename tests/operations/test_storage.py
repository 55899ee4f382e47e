"""A full disk, a second server, and a database that is not this release's."""

import re
import resource
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from tests.support.kube import leftovers
from tests.support.waiting import wait_for
from tests.support.workflows import apply, config_map, serial, suspend, workflow


def sql(pullcord, statement):
    with closing(sqlite3.connect(pullcord.home / "pullcord.sqlite3", timeout=60)) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture
def no_room(pullcord):
    """A small file system as the home where mounting is permitted, and else a limit on the size of files."""
    pullcord.home.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", pullcord.home]
    is_mounted = subprocess.run(mount, capture_output=True).returncode == 0

    @contextmanager
    def filled(server):
        # SQLite would go on in the room that its log already has.
        wait_for(lambda: sql(pullcord, "PRAGMA wal_checkpoint(TRUNCATE)")[0][0] == 0)
        with suppress(OSError):
            (pullcord.home / "ballast").write_bytes(bytes(16 << 20))
        yield f"the disk that holds {pullcord.home} is full"
        (pullcord.home / "ballast").unlink()

    @contextmanager
    def limited(server):
        process = psutil.Process(server.process.popen.pid)
        before = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (4096, before[1]))
        yield f"disk I/O error. Check whether the disk that holds {pullcord.home} is full"
        process.rlimit(resource.RLIMIT_FSIZE, before)

    yield filled if is_mounted else limited
    if is_mounted:
        subprocess.run(["umount", "--lazy", pullcord.home], check=True)


def test_a_full_disk_and_a_second_server_are_named_and_damage_nothing(pullcord, no_room, kubectl, namespace):
    server = pullcord.serve(PULLCORD_LEASE="3s")
    source = workflow(serial("main", "make", "hold"), apply("make", config_map("a")), suspend("hold"))
    run = server.submit(source, namespace)
    second = pullcord("serve", "--port", "0")
    assert second.code == 2
    assert f"A server is already using {pullcord.home}" in second.stderr
    run.until("hold", phase="Running")

    with no_room(server) as cause:
        wait_for(lambda: cause in server.http.get("status").text)
        for refusal in (server.post(source, namespace), run.post("abort")):
            assert refusal.status_code == 503
            assert cause in refusal.json()["detail"]
        server.process.wait_for_output(re.escape(cause))
        assert (run["phase"], run["abort"]) == ("Running", None)
        # No process can renew its heartbeat either.
        wait_for(lambda: not server.http.get("status").json()["processes"]["worker"])
        said = " ".join(part["message"] for part in server.http.get("status").json()["parts"])
        assert "cannot be started or aborted" in said
        assert not re.search("aborts are stored|go on|No worker", said)

    run.abort().ends("Aborted")
    assert leftovers(kubectl) == []
    assert len(server.http.get("runs", params={"namespace": namespace}).json()["results"]) == 1
    assert sql(pullcord, "PRAGMA integrity_check") == [("ok",)]
    assert "Traceback" not in server.process.stderr


def test_first_starts_agree_and_a_later_releases_database_is_left_alone(pullcord):
    starts = [pullcord.start("migrate") for _ in range(2)]
    assert [(each.wait().code, each.stderr) for each in starts] == [(0, "")] * 2
    sql(pullcord, "INSERT INTO django_migrations VALUES (NULL, 'workflows_app', '9999_later', '2100-01-01')")
    before = sql(pullcord, "SELECT * FROM django_migrations")

    server, doctor = pullcord.start("serve", "--port", "0"), pullcord.start("doctor")

    assert (server.wait().code, doctor.wait().code) == (2, 4)
    assert "upgraded by a later release of pullcord (migration 9999_later)" in server.stderr
    assert re.search(r"database +failed +this database was upgraded.*\n.*\ncluster +ok", doctor.stdout)
    assert sql(pullcord, "SELECT * FROM django_migrations") == before

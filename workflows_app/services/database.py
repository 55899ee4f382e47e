"""Transactions, and making the database ready for use."""

import fcntl
import hashlib
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from uuid import UUID

from django.core.management import call_command
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from workflows_app import environment
from workflows_app.models import Installation, Run

log = logging.getLogger(__name__)
# SQLite's own way of waiting for its one writer is to sleep and look again; a lock hands over at once.
_sqlite_writer = threading.RLock()


@contextmanager
def writing() -> Iterator[None]:
    with _sqlite_writer if connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
        yield


def locked_run(run_id: UUID) -> Run:
    """Whoever writes several of a run's rows takes this first, so that writers cannot deadlock."""
    return Run.objects.select_for_update(no_key=True).get(pk=run_id)


def lock_installation() -> None:
    """Orders the transactions that decide between runs, such as who deletes a shared object."""
    if connection.vendor != "sqlite":
        list(Installation.objects.select_for_update().values_list("pk"))


@contextmanager
def surviving_errors(what: str) -> Iterator[None]:
    """For work that the sweep repeats: a failure is logged, and a broken connection is not used again."""
    try:
        yield
    except Run.DoesNotExist:
        log.debug("%s: the run has been deleted", what)
    except DatabaseError as error:
        log.warning("%s: the database failed: %s", what, error)
        connection.close()
    except Exception:
        log.exception("%s failed", what)


@cache
def installation_id() -> str:
    return str(Installation.objects.get().uid)


def _needs_migrating() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def _sole_migrator() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (environment.private_home() / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            connection.cursor().execute("PRAGMA journal_mode=WAL")
            yield
    else:
        connection.cursor().execute("SELECT pg_advisory_lock(hashtext('pullcord.migrate'))")
        try:
            yield
        finally:
            connection.cursor().execute("SELECT pg_advisory_unlock(hashtext('pullcord.migrate'))")


def prepare() -> None:
    fingerprint = hashlib.sha256(b"pullcord.fingerprint:" + environment.secret_key().encode()).hexdigest()
    with _sole_migrator():
        if _needs_migrating():
            call_command("migrate", verbosity=0, skip_checks=True)
        installation, _ = Installation.objects.get_or_create(pk=1, defaults={"key_fingerprint": fingerprint})
    if installation.key_fingerprint != fingerprint:
        raise environment.BadSetting(
            "this database was written with another key: set PULLCORD_SECRET_KEY to the one its other "
            "processes use, or restore the file secret-key in PULLCORD_HOME"
        )

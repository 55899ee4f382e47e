"""What a background thread does about an error: it logs it and goes on, or waits for the database."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db import Error as DatabaseError
from django.db import InterfaceError, OperationalError, connection

from workflows_app.config import environment, logs
from workflows_app.models import Run

Result = TypeVar("Result")
_SQLITE_CANNOT_WRITE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
log = logging.getLogger(__name__)
_COMPLAINT_SECONDS = 10
_next_complaint = 0.0


def explain(error: DatabaseError) -> str:
    if getattr(error.__cause__, "sqlite_errorname", "").startswith(_SQLITE_CANNOT_WRITE):
        question = f"Check whether the disk that holds {environment.home()} is full"
        return f"{error}. {question}; if so nothing is damaged, and runs go on once there is room."
    return " ".join(str(error).split())


def _complain(what: str, error: DatabaseError) -> None:
    """In an outage every thread fails every second, and all for one reason."""
    global _next_complaint
    is_outage = isinstance(error, OperationalError | InterfaceError)
    log.log(logging.DEBUG if is_outage else logging.WARNING, "%s: the database failed: %s", what, error)
    if is_outage and time.monotonic() >= _next_complaint:
        _next_complaint = time.monotonic() + _COMPLAINT_SECONDS
        logging.getLogger(logs.STORAGE).warning("The database cannot be used: %s", explain(error))


@contextmanager
def surviving_errors(what: str) -> Iterator[None]:
    """For work that the poller repeats: a failure is logged, and a broken connection is not used again."""
    try:
        yield
    except Run.DoesNotExist:
        log.debug("%s: the run has been deleted", what)
    except DatabaseError as error:
        _complain(what, error)
        connection.close()
    except Exception:
        log.exception("%s failed", what)


_PATIENCE_SECONDS = 60
_PAUSE_SECONDS = 0.25


def persist(store: Callable[[], Result]) -> Result:
    """For news that would otherwise be lost. `store` must be safe to repeat."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return store()
        except (OperationalError, InterfaceError):
            if time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(_PAUSE_SECONDS)

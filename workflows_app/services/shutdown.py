"""Leaving in good order: take no new work, let what is in flight finish, and hand over the rest."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db.models import F

from workflows_app.models import EffectRow, Run
from workflows_app.services import leases
from workflows_app.services.database import surviving_errors, writing

log = logging.getLogger(__name__)
begun = threading.Event()

_lock = threading.Lock()
_in_flight = 0


@contextmanager
def working() -> Iterator[bool]:
    """Gives whether new work may still start. What may not, another process's sweep finds."""
    global _in_flight
    with _lock:
        _in_flight += 1
    try:
        yield not begun.is_set()
    finally:
        with _lock:
            _in_flight -= 1


def await_work_in_flight(seconds: float, hurry: threading.Event) -> None:
    deadline = time.monotonic() + seconds
    if _in_flight:
        log.info("waiting up to %g s for the work in flight", seconds)
    while _in_flight and time.monotonic() < deadline and not hurry.wait(0.02):
        pass


def hand_over() -> None:
    """Ends this process's leases, so that nobody waits for them to expire. Nothing may renew them now."""
    if held := leases.held():
        log.warning("handing over unfinished work: %d claims", len(held))
    for subject, token in held:
        with surviving_errors("handing over"), writing():
            if isinstance(subject, UUID):
                leased = Run.objects.filter(pk=subject, lease_token=token)
                leased.update(lease_token=F("lease_token") + 1, lease_until=0)
            else:
                claimed = EffectRow.objects.filter(pk=subject, claims=token, claimed_until__isnull=False)
                claimed.update(claimed_until=time.time())

"""What this process is working on, so that its heartbeat can keep those claims from expiring."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from workflows_app import config
from workflows_app.models import EffectRow, Run
from workflows_app.services.database import writing

_lock = threading.Lock()
_held: set[tuple[UUID | int, int]] = set()  # a run's or an effect's id, and the fencing token


def expiry() -> float:
    return time.time() + config.LEASE_SECONDS


@contextmanager
def holding(subject: UUID | int, token: int) -> Iterator[None]:
    with _lock:
        _held.add((subject, token))
    try:
        yield
    finally:
        with _lock:
            _held.discard((subject, token))


def held() -> list[tuple[UUID | int, int]]:
    with _lock:
        return list(_held)


def renew_all() -> None:
    """A row that is locked is passed over: its holder may be frozen, and the others must not wait for it."""
    for subject, token in held():
        with writing():
            if isinstance(subject, UUID):
                leased = Run.objects.filter(pk=subject, lease_token=token, lease_until__gt=0)
                if leased.select_for_update(no_key=True, skip_locked=True).values_list("pk"):
                    leased.update(lease_until=expiry())
            else:
                claimed = EffectRow.objects.filter(pk=subject, claims=token, claimed_until__isnull=False)
                if claimed.select_for_update(skip_locked=True).values_list("pk"):
                    claimed.update(claimed_until=expiry())

"""When the API server answers 429, every thread of this process holds back for as long as it asks."""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader

from workflows_app.cluster.errors import Unavailable

LONGEST_PAUSE = 60.0
_is_urgent: ContextVar[bool] = ContextVar("is_urgent", default=False)


@contextmanager
def urgently(is_urgent: bool = True) -> Iterator[None]:
    """Requests made inside wait only when they are refused themselves, so that faults are reverted first."""
    token = _is_urgent.set(is_urgent)
    try:
        yield
    finally:
        _is_urgent.reset(token)


def pause_asked_for(response: BaseHTTPResponse) -> float:
    try:
        seconds = Retry().get_retry_after(response)
    except InvalidHeader:
        seconds = None
    return min(seconds or 1, LONGEST_PAUSE)


class Throttle:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._quiet_until = 0.0

    def hold_back(self, seconds: float) -> float:
        """Gives the moment when the refused request may be sent again."""
        until = time.monotonic() + seconds
        with self._lock:
            self._quiet_until = max(self._quiet_until, until)
        return until

    def wait(self, own_turn: float, deadline: float) -> None:
        while (turn := own_turn if _is_urgent.get() else self._quiet_until) > (now := time.monotonic()):
            if turn > deadline:
                raise Unavailable(f"the API server is overloaded, and asks for a pause of {turn - now:.0f} s")
            # Spread out, or all who waited would be refused together again.
            time.sleep((turn - now) * random.uniform(1, 1.25))

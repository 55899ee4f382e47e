import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_for(condition: Callable[[], T | None], timeout: float = 60, what: str = "") -> T:
    """Polls until `condition` returns something truthy, and returns that."""
    __tracebackhide__ = True
    deadline, pause = time.monotonic() + timeout, 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout:g} s for {what or 'a condition'}; last saw {value!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value

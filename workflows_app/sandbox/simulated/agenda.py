"""A queue of keys, each due at some time and worked on by one thread at a time."""

import heapq
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_WAIT = 3600


class Agenda:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._due: dict[str, float] = {}
        self._heap: list[tuple[float, str]] = []
        self._busy: set[str] = set()

    def add(self, key: str, due: float) -> None:
        """A key that is already waiting keeps the earlier of its two times."""
        with self._changed:
            if due < self._due.get(key, math.inf):
                self._due[key] = due
                self._offer(key)

    @contextmanager
    def take(self) -> Iterator[str]:
        key = self._next()
        try:
            yield key
        finally:
            with self._changed:
                self._busy.remove(key)
                self._offer(key)

    def _offer(self, key: str) -> None:
        if key in self._due and key not in self._busy:
            heapq.heappush(self._heap, (self._due[key], key))
            self._changed.notify()

    def _next(self) -> str:
        with self._changed:
            while True:
                wait = self._heap[0][0] - time.time() if self._heap else LONGEST_WAIT
                if wait > 0:
                    self._changed.wait(min(wait, LONGEST_WAIT))
                    continue
                due, key = heapq.heappop(self._heap)
                if self._due.get(key) == due and key not in self._busy:
                    del self._due[key]
                    self._busy.add(key)
                    self._changed.notify()  # another thread takes over waiting for the next one
                    return key

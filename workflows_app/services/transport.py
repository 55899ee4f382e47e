"""Celery's in-process transport, made to block on a condition where the original sleeps and polls."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

_arrival = threading.Condition()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        with _arrival:
            super()._put(queue, message, **options)
            _arrival.notify_all()


class Transport(memory.Transport):
    Channel = Channel

    channels: list[Any]
    cycle: Any

    def _has_messages(self) -> bool:
        return any(channel._size(queue) for channel in self.channels for queue in channel._active_queues)

    def drain_events(self, connection: Any, timeout: float | None = None, **options: Any) -> None:
        with _arrival:
            if not _arrival.wait_for(self._has_messages, timeout):
                raise TimeoutError
        try:
            self.cycle.get(self._deliver, timeout=timeout)
        except Empty:
            raise TimeoutError from None

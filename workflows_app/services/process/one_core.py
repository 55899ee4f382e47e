"""Keeps the threads of a busy process on one core.

Python runs one of them at a time anyway. Spread over several cores, a thread loses its turn at each database
row and each write to a socket, and then queues behind all the others.
"""

import ctypes
import os
import sys
import threading
import time
from contextlib import suppress

_LOOK_SECONDS = 0.25
_BUSY_SHARE = 0.2


def _move_the_others(cores: set[int]) -> None:
    for thread in threading.enumerate():
        if thread.native_id and thread is not threading.current_thread():
            with suppress(OSError):  # it has ended, or the system does not allow this
                os.sched_setaffinity(thread.native_id, cores)


def gather_while_busy(stop: threading.Event) -> None:
    """Its own thread stays free, and the others follow it. So the kernel still chooses which core that is."""
    if sys.platform != "linux":
        return
    present_core, used = ctypes.CDLL(None).sched_getcpu, time.process_time()
    while not stop.wait(_LOOK_SECONDS):
        before, used = used, time.process_time()
        is_busy = used - before > _BUSY_SHARE * _LOOK_SECONDS
        _move_the_others({present_core()} if is_busy else os.sched_getaffinity(0))
    _move_the_others(os.sched_getaffinity(0))

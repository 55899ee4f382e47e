"""The line to `workflows_app.attendant`, the process that does the work.

Being another process, it keeps Django out of the caller's, and is there to clean up if the caller is killed.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pullcord._errors import NotFound, Refused, Unreachable

if TYPE_CHECKING:  # these are imported late, which keeps `import pullcord` quick
    import socket
    import subprocess

# In a caller's environment these are its own project's. pullcord must not write to that database.
_NOT_OURS = ("DATABASE_URL", "REDIS_URL", "DJANGO_", "CELERY_")
_started: set[Attendant] = set()


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"a {type(value).__name__} is not text, a number, a list or a dict")


def as_json(value: object, **style: Any) -> str:
    try:
        return json.dumps(value, default=_plain, allow_nan=False, **style)
    except (TypeError, ValueError, RecursionError) as error:
        raise Refused(f"This cannot be written as JSON: {error}.") from None


def _pair() -> tuple[socket.socket, socket.socket]:
    import socket

    ends = socket.socketpair()
    for end in ends:
        end.setblocking(True)  # whatever default timeout the caller has set
    return ends


class Attendant:
    """It starts with the first question, and again after its end."""

    def __init__(self, choice: Mapping[str, object], settings: Mapping[str, str]) -> None:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_OURS)}
        self._choice, self._environment = choice, {**inherited, **settings}
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def _lifeline(self) -> socket.socket:
        import subprocess

        if self._running and self._running[0].poll() is not None:
            self._forget()
        if not self._running:
            ours, theirs = _pair()
            arguments = [str(theirs.fileno()), as_json(self._choice)]
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "workflows_app.attendant", *arguments],
                    env=self._environment,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # out of reach of Ctrl-C, and of a kill of the caller's group
                )
            self._running = process, ours
            _started.add(self)
        return self._running[1]

    def ask(self, what: str, /, **arguments: object) -> Any:
        """Each question has a socket of its own, so that threads and interruptions mix nothing up."""
        __tracebackhide__ = True
        import socket

        question = as_json([what, arguments]).encode()
        ours, theirs = _pair()
        try:
            with ours, ours.makefile("rb") as reader:
                with theirs, self._lock:
                    socket.send_fds(self._lifeline(), [b"?"], [theirs.fileno()])
                ours.sendall(question)
                ours.shutdown(socket.SHUT_WR)
                reply = json.load(reader)
        except (ConnectionError, json.JSONDecodeError):
            advice = "`pullcord list` shows what it left, and `pullcord abort` cleans that up."
            raise Unreachable(f"pullcord's own process has ended. {advice}") from None
        match reply:
            case {"error": "refused"}:
                raise Refused(reply["message"], reply["missingRules"])
            case {"error": kind}:
                raise (NotFound if kind == "missing" else Unreachable)(reply["message"])
        return reply["answer"]

    def close(self) -> None:
        """Returns when it has aborted what was still running, and cleaned up."""
        with self._lock:
            if self._running:
                import socket

                process, lifeline = self._running
                with suppress(OSError):
                    lifeline.shutdown(socket.SHUT_WR)
                process.wait()
                self._forget()

    def _forget(self) -> None:
        if self._running:
            self._running[1].close()
        self._running = None
        _started.discard(self)


@atexit.register
def _close_all() -> None:
    for attendant in list(_started):
        attendant.close()


def _leave_them_to_the_parent() -> None:
    """A fork that held a lifeline would hide the parent's death."""
    for attendant in list(_started):
        attendant._lock = threading.Lock()
        attendant._forget()


os.register_at_fork(after_in_child=_leave_them_to_the_parent)

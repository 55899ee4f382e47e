"""A command in a container whose input or output is too large to hold."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from workflows_app.cluster.channels import Channels, open_channels
from workflows_app.cluster.connection import Cluster, pod_path
from workflows_app.cluster.errors import CommandInterrupted
from workflows_app.cluster.excerpt import Excerpt
from workflows_app.cluster.exec import CANCEL_CHECK_SECONDS, OUTCOME, STDERR, STDOUT, exit_code_in
from workflows_app.core.kube.objects import ObjectRef

_STDIN = 0
_SEND_SECONDS, _SILENCE_SECONDS = 15, 60


class Stream:
    """Container runtimes may drop the end of what a command wrote once it exits, and report a success.

    So a command with much to say should end by reading a line, and get it only when all has been read.
    """

    def __init__(self, channels: Channels, check: Callable[[], None]) -> None:
        self._channels, self._check = channels, check
        self._unread, self._stderr = b"", Excerpt(600)
        self._exit_code: int | None = None

    def _receive(self) -> None:
        give_up_at, message = time.monotonic() + _SILENCE_SECONDS, None
        while message is None:
            self._check()
            if time.monotonic() > give_up_at:
                raise CommandInterrupted(f"nothing came from the container for {_SILENCE_SECONDS} s")
            try:
                message = self._channels.receive(CANCEL_CHECK_SECONDS)
            except ConnectionError as error:
                raise CommandInterrupted(f"the connection to the container was lost: {error}") from error
        channel, data = message
        if channel == STDOUT:
            self._unread = data
        elif channel == STDERR:
            self._stderr.add(data)
        elif channel == OUTCOME and data:
            self._exit_code = exit_code_in(json.loads(data))

    def read(self, size: int) -> bytes:
        """It may give less, and gives nothing only once the command has exited."""
        while not self._unread and self._exit_code is None:
            self._receive()
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    def write(self, data: bytes) -> None:
        self._check()
        try:
            if self._exit_code is None:
                self._channels.send(_STDIN, data)
        except OSError as error:
            raise CommandInterrupted(f"the connection to the container was lost: {error}") from error

    def finish(self) -> tuple[int, str]:
        """Waits for the exit code, and gives it with an excerpt of standard error."""
        while self._exit_code is None:
            self._receive()
        return self._exit_code, " ".join(bytes(self._stderr).decode(errors="replace").split())


@contextmanager
def open_stream(
    cluster: Cluster, pod: ObjectRef, container: str, command: Sequence[str], check: Callable[[], None]
) -> Iterator[Stream]:
    """`check` is called often, and ends the stream by raising."""
    query = [("container", container), *((name, "true") for name in ("stdin", "stdout", "stderr"))]
    query += [("command", word) for word in command]
    path = f"{pod_path(pod.namespace, pod.name)}/exec"
    with open_channels(cluster, path, query, timeout=_SEND_SECONDS) as channels:
        yield Stream(channels, check)

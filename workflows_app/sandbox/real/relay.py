"""Carries connections from the host's loopback to the API server in the node's private network."""

import socket
import threading
from contextlib import suppress


def relay(listener: socket.socket) -> None:
    """`listener` was opened outside and stays there; connections made here go to the same port inside."""
    while True:
        with suppress(ConnectionError):
            outside, _ = listener.accept()
            threading.Thread(target=_join, args=[outside, listener.getsockname()], daemon=True).start()


def _join(outside: socket.socket, address: tuple[str, int]) -> None:
    with suppress(OSError), outside, socket.create_connection(address) as inside:
        for end in (outside, inside):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(target=_copy, args=[inside, outside], daemon=True)
        replies.start()
        _copy(outside, inside)
        replies.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)

"""Keeps the start and the end of output of any length, in bounded memory."""


class Excerpt:
    def __init__(self, limit_bytes: int) -> None:
        self._head_limit = limit_bytes // 2
        self._tail_limit = limit_bytes - self._head_limit
        self._head = bytearray()
        self._tail = bytearray()
        self._omitted = 0

    def add(self, chunk: bytes) -> None:
        room = self._head_limit - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        if (excess := len(self._tail) - self._tail_limit) > 0:
            del self._tail[:excess]
            self._omitted += excess

    def __bytes__(self) -> bytes:
        marker = b"\n[... %d bytes omitted ...]\n" % self._omitted if self._omitted else b""
        return bytes(self._head + marker + self._tail)

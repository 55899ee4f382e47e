"""Stored files as a tar archive, which is made as it is read."""

import tarfile
from collections.abc import Iterable, Iterator

from workflows_app.models import ArtifactFile
from workflows_app.services.artifacts import store

BLOCK = 64 * 1024


def _padding(size: int, block: int) -> int:
    return -size % block


class Archive:
    def __init__(self, files: Iterable[tuple[str, ArtifactFile]], made_at: float) -> None:
        self._members = []
        for place, file in files:
            member = tarfile.TarInfo(place)
            member.size, member.mtime = file.size, int(made_at)
            member.mode = 0o755 if file.executable else 0o644
            self._members.append((member.tobuf(tarfile.GNU_FORMAT), file))
        content = sum(
            len(header) + file.size + _padding(file.size, tarfile.BLOCKSIZE) for header, file in self._members
        )
        self._end = 2 * tarfile.BLOCKSIZE + _padding(content + 2 * tarfile.BLOCKSIZE, BLOCK)
        self.size = content + self._end  # a multiple of BLOCK

    def __iter__(self) -> Iterator[bytes]:
        for header, file in self._members:
            yield header
            yield from store.chunks_of(file)
            yield bytes(_padding(file.size, tarfile.BLOCKSIZE))
        yield bytes(self._end)

"""Takes the files of one artifact out of a pod's tar stream. Nothing is unpacked under its own name."""

import posixpath
import tarfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import IO

from workflows_app.core.base.limits import Limits
from workflows_app.core.base.wording import quoted

_MOST_HOPS = 8


@dataclass(frozen=True)
class Entry:
    path: str
    size: int = 0
    key: str = ""
    sha256: str = ""
    executable: bool = False
    problem: str = ""


class PastTheLimit(Exception):
    pass


def _is_plain(name: str) -> bool:
    return name.isprintable() and not {"", ".", ".."} & set(name.replace("\\", "/").split("/"))


class Unpacking:
    """`entries` has what was got, also if `read` raises."""

    def __init__(self, root: str, limits: Limits, save: Callable[[IO[bytes]], tuple[str, str]]) -> None:
        self._root, self._limits, self._save = root, limits, save
        self._files: dict[str, Entry] = {}  # by their names in the archive
        self._links: dict[str, str] = {}
        self._size = 0
        self.entries: list[Entry] = []

    def _path_of(self, name: str) -> str:
        return name.removeprefix(f"{self._root}/")

    def _allow(self, name: str, size: int) -> None:
        self._size += size
        if self._size > self._limits.artifact_bytes:
            limit = self._limits.describe("artifact_bytes")
            raise PastTheLimit(f"{quoted(self._path_of(name))}, of {size:,} bytes, takes it past {limit}")

    def read(self, stream: IO[bytes]) -> None:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=64 * 1024, encoding="utf-8") as archive:
            for count, member in enumerate(archive):
                # The first of a folder's entries is the folder itself.
                if count > self._limits.artifact_files:
                    limit = self._limits.describe("artifact_files")
                    raise PastTheLimit(f"it has more files and folders than {limit}")
                self._take(archive, member)
        for name in self._links:
            self._follow(name)

    def _take(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        name = member.name.removeprefix("./")
        if member.isdir():
            return
        if not _is_plain(name) or name.partition("/")[0] != self._root:
            self.entries.append(Entry("", problem=f"the name {quoted(name)} is not safe for a file"))
        elif member.issym():
            self._links[name] = posixpath.join(posixpath.dirname(name), member.linkname)
        elif member.islnk():
            self._links[name] = member.linkname
        elif member.isfile():
            self._allow(name, member.size)
            content = archive.extractfile(member)
            assert content
            key, sha256 = self._save(content)
            self._files[name] = Entry(
                self._path_of(name), member.size, key, sha256, bool(member.mode & 0o100)
            )
            self.entries.append(self._files[name])
        else:
            self.entries.append(Entry(self._path_of(name), problem="it is a pipe or a device"))

    def _follow(self, name: str) -> None:
        """Only among the artifact's own files, of which a link becomes a copy."""
        target = name
        for _ in range(_MOST_HOPS):
            target = posixpath.normpath(self._links.get(target, target))
        if found := self._files.get(target):
            self._allow(name, found.size)
            self.entries.append(replace(found, path=self._path_of(name)))
        else:
            is_inside = target.partition("/")[0] == self._root
            where = "is no file of the artifact" if is_inside else "is outside the artifact"
            self.entries.append(
                Entry(self._path_of(name), problem=f"it is a link to {quoted(target)}, which {where}")
            )

"""Copies artifacts out of pods and into them, through the helper containers."""

import posixpath
import tarfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.errors import CommandInterrupted
from workflows_app.cluster.stream import open_stream
from workflows_app.core.artifacts import helpers
from workflows_app.core.artifacts.fields import Artifact
from workflows_app.core.kube.objects import ObjectRef
from workflows_app.services.artifacts.archive import BLOCK, Archive
from workflows_app.services.artifacts.unpacking import Unpacking
from workflows_app.services.handlers.endings import Again, EffectFailed

_ABSENT, _BEHIND_A_LINK = 3, 4
_PACK = f"""
cd -P "$1" || exit {_ABSENT}
[ "$PWD" = "$1" ] || exit {_BEHIND_A_LINK}
[ -e "./$2" ] || [ -L "./$2" ] || exit {_ABSENT}
tar -cf - "./$2" || {{ read -r -t 5 line; exit 1; }}
read -r line
"""
# This version of the protocol cannot close standard input, so the archive's length says where it ends.
# The files are open to all, since the main container may run as another user.
_UNPACK = f"""
mkdir -p "$1" && cd "$1" || exit
dd bs={BLOCK} count="$2" iflag=fullblock status=none | tar -xof - && chmod -R a+rwX .
"""
# So that copies leave most of a worker's threads and memory to other work. Aborted runs have their own.
_SLOTS = {is_aborted: threading.Semaphore(4) for is_aborted in (False, True)}
NOT_WRITTEN = "the container did not write it"


@contextmanager
def slot(is_aborted: bool = False) -> Iterator[None]:
    if not _SLOTS[is_aborted].acquire(blocking=False):
        raise Again(0.5)
    try:
        yield
    finally:
        _SLOTS[is_aborted].release()


def copy_out(
    cluster: Cluster, pod: ObjectRef, artifact: Artifact, unpacking: Unpacking, check: Callable[[], None]
) -> str:
    """Gives what went wrong in the pod, if anything did."""
    command = ["sh", "-c", _PACK, "sh", *posixpath.split(f"{helpers.MIRROR}{artifact.path.rstrip('/')}")]
    with open_stream(cluster, pod, helpers.OUTBOUND, command, check) as stream:
        is_whole = False
        with suppress(tarfile.ReadError):
            unpacking.read(cast(IO[bytes], stream))
            is_whole = True
        stream.write(b"\n")
        code, said = stream.finish()
    if code == _ABSENT or not (code or unpacking.entries):
        return NOT_WRITTEN
    if code == _BEHIND_A_LINK:
        return "a folder on its path is a link"
    if code or not is_whole:
        return f"it could not all be read: {said or 'the copy was cut short'}"
    return ""


def copy_in(
    cluster: Cluster, pod: ObjectRef, mount: int, archive: Archive, check: Callable[[], None]
) -> None:
    command = ["sh", "-c", _UNPACK, "sh", helpers.inbound_folder(mount), str(archive.size // BLOCK)]
    with open_stream(cluster, pod, helpers.INBOUND, command, check) as stream:
        for chunk in filter(None, archive):
            stream.write(chunk)
        code, said = stream.finish()
    if code:
        raise EffectFailed("ArtifactNotMounted", f"an artifact could not be written: {said}")


def release(cluster: Cluster, pod: ObjectRef, helper: str, check: Callable[[], None]) -> None:
    with open_stream(cluster, pod, helper, ["touch", helpers.done_file(helper)], check) as stream:
        code, said = stream.finish()
    if code:
        raise CommandInterrupted(f"{helper} could not be told to end: {said or f'exit code {code}'}")

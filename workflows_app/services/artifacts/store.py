"""The files themselves. A key is a run's id and a random name, so no user's text becomes a path."""

import hashlib
import io
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import IO, NamedTuple

from django.core.files import File
from django.core.files.storage import FileSystemStorage, Storage

from workflows_app.config.artifacts import ARTIFACTS, OFF
from workflows_app.core.base.limits import KIB
from workflows_app.core.base.wording import shorten
from workflows_app.models import ArtifactFile
from workflows_app.services.store.refusals import StoreFailed

CHUNK = 256 * KIB


class Saved(NamedTuple):
    key: str
    sha256: str


@cache
def _backend() -> tuple[Storage, tuple[type[Exception], ...]]:
    if ARTIFACTS.place == OFF:
        raise StoreFailed(
            "This installation keeps no artifacts. Set PULLCORD_ARTIFACT_STORE to an S3 bucket, or to a "
            "folder that all its processes share; in the Helm chart, set artifacts.s3 or artifacts.claim."
        )
    if ARTIFACTS.place.startswith("s3://"):
        from workflows_app.services.artifacts import s3

        return s3.Bucket(ARTIFACTS.place), (OSError, *s3.ERRORS)
    return FileSystemStorage(ARTIFACTS.place), (OSError,)


@contextmanager
def _storage() -> Iterator[Storage]:
    storage, errors = _backend()
    try:
        yield storage
    except errors as error:
        cause = shorten(str(error), 300).rstrip(".")
        raise StoreFailed(f"The artifact store (PULLCORD_ARTIFACT_STORE) failed: {cause}.") from error


class _Hashing(io.RawIOBase):
    def __init__(self, source: IO[bytes]) -> None:
        self._source, self.digest = source, hashlib.sha256()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        self.digest.update(data := self._source.read(size))
        return data


def save(folder: object, source: IO[bytes]) -> Saved:
    key, content = f"{folder}/{uuid.uuid4().hex}", _Hashing(source)
    try:
        with _storage() as storage:
            storage.save(key, File(content))  # type: ignore[arg-type]
    except Exception:
        discard([key])
        raise
    return Saved(key, content.digest.hexdigest())


def discard(keys: list[str]) -> None:
    """What stays behind goes with its run."""
    with suppress(StoreFailed), _storage() as storage:
        for key in keys:
            storage.delete(key)


def chunks_of(file: ArtifactFile) -> Iterator[bytes]:
    """A file that is not as it was saved raises in place of its last chunk."""
    digest, held = hashlib.sha256(), b""
    with _storage() as storage, storage.open(file.key) as content:
        while chunk := content.read(CHUNK):
            digest.update(chunk)
            if held:
                yield held
            held = chunk
    if digest.hexdigest() != file.sha256:
        raise StoreFailed(f"The artifact store no longer has {file.name}/{file.path} as it was saved.")
    yield held


def delete_all(run_id: uuid.UUID) -> None:
    """With what a worker that died had half written."""
    with _storage() as storage, suppress(FileNotFoundError):
        for name in storage.listdir(str(run_id))[1]:
            storage.delete(f"{run_id}/{name}")
        storage.delete(str(run_id))


def obstacle() -> str:
    """Found before a run, and not after the hours that its results took."""
    try:
        discard([save("checks", io.BytesIO()).key])
    except StoreFailed as error:
        return str(error)
    return ""

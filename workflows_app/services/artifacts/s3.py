"""Imported only where it is configured, since boto3 is large."""

import io
from contextlib import suppress
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO, Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

from workflows_app.core.base.limits import KIB, MIB

ERRORS: tuple[type[Exception], ...] = (Boto3Error, BotoCoreError, ClientError)
_PART, _PIECE = 8 * MIB, 64 * KIB


class _InPieces(io.FileIO):
    """boto3 asks for a megabyte at a time to sign a part, and every thread's heap would keep that much."""

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size and min(size, _PIECE))


def _refill(part: IO[bytes], content: "File[bytes]") -> int:
    part.seek(0)
    while piece := content.read(min(_PIECE, _PART - part.tell())):
        part.write(piece)
    size = part.truncate()
    part.seek(0)
    return size


class Bucket(S3Storage):  # type: ignore[misc]
    """Its endpoint, region and credentials are found as by AWS's own tools."""

    def __init__(self, url: str) -> None:
        name, _, prefix = url.removeprefix("s3://").partition("/")
        super().__init__(
            bucket_name=name,
            location=prefix.strip("/"),
            # No call may hold up an abort for long.
            client_config=Config(
                connect_timeout=5,
                read_timeout=15,
                retries={"total_max_attempts": 3},
                request_checksum_calculation="when_required",
            ),
        )

    @cached_property
    def connection(self) -> Any:
        """One for all threads: each would cost megabytes, and the client behind it is safe to share."""
        return super().connection

    def _target(self, name: str) -> dict[str, str]:
        return {"Bucket": self.bucket_name, "Key": self._normalize_name(name)}

    def _save(self, name: str, content: "File[bytes]") -> str:
        """Parts pass through a file: boto3 would hold them in memory, which each thread's heap then keeps."""
        client, target = self.connection.meta.client, self._target(name)
        with TemporaryFile() as file, _InPieces(file.fileno(), "r+", closefd=False) as part:
            if _refill(part, content) < _PART:
                client.put_object(**target, Body=part)
                return name
            target["UploadId"], sent = client.create_multipart_upload(**target)["UploadId"], list[Any]()
            try:
                while not sent or _refill(part, content):
                    number = {"PartNumber": len(sent) + 1}
                    sent.append({**number, "ETag": client.upload_part(**target, **number, Body=part)["ETag"]})
                client.complete_multipart_upload(**target, MultipartUpload={"Parts": sent})
            except Exception:
                with suppress(*ERRORS):
                    client.abort_multipart_upload(**target)
                raise
        return name

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        """The library's own file downloads the whole object before it gives a byte."""
        return File(self.connection.meta.client.get_object(**self._target(name))["Body"], name)

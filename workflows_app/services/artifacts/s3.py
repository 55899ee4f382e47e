"""Imported only where it is configured, since boto3 is large."""

from functools import cached_property
from typing import Any

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

from workflows_app.core.base.limits import MIB

ERRORS: tuple[type[Exception], ...] = (Boto3Error, BotoCoreError, ClientError)
_PART = 5 * MIB  # the least that S3 takes


class Bucket(S3Storage):  # type: ignore[misc]
    """Its endpoint, region and credentials are found as by AWS's own tools."""

    def __init__(self, url: str) -> None:
        name, _, prefix = url.removeprefix("s3://").partition("/")
        super().__init__(
            bucket_name=name,
            location=prefix.strip("/"),
            # One part in memory at a time, and no call that could hold up an abort for long.
            transfer_config=TransferConfig(_PART, multipart_chunksize=_PART, use_threads=False),
            client_config=Config(connect_timeout=5, read_timeout=15, retries={"total_max_attempts": 3}),
        )

    @cached_property
    def connection(self) -> Any:
        """One for all threads: each would cost megabytes, and the client behind it is safe to share."""
        return super().connection

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        """The library's own file downloads the whole object before it gives a byte."""
        return File(self.bucket.Object(self._normalize_name(name)).get()["Body"], name)

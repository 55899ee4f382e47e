"""Where artifacts are kept, and how long copying them may take."""

import re
from pathlib import Path
from typing import Annotated

from workflows_app.config import environment
from workflows_app.config.fields import Seconds, Settings, from_text

OFF = "off"


def _place(text: str) -> str:
    text = text.strip()
    if text in ("", OFF) or re.fullmatch(r"s3://[A-Za-z0-9][A-Za-z0-9._-]*(/[^?#]*)?", text):
        return text
    if "://" in text:
        raise ValueError(f"it must be a folder, s3://BUCKET/PREFIX, or {OFF}")
    return str(Path(text).expanduser().absolute())


class Artifacts(Settings):
    STORE: Annotated[str, from_text(_place)] = ""
    TIMEOUT: Seconds = 600
    ABORT_TIMEOUT: Seconds = 60

    @property
    def place(self) -> str:
        return self.STORE or str(environment.home() / "artifacts")


ARTIFACTS = Artifacts.read("PULLCORD_ARTIFACT_")

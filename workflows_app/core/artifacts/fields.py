"""What a Task or a Group says about artifacts."""

import posixpath
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from workflows_app.core.base.wording import quoted
from workflows_app.core.kube.objects import Json
from workflows_app.core.schema.fields import Name, Schema
from workflows_app.core.schema.intents import Intent
from workflows_app.core.steps.template import Template


def _check_path(path: str) -> str:
    if not path.startswith("/") or not path.strip("/.") or not path.isprintable():
        raise ValueError(f"{quoted(path)} must be a whole path in the container, such as /out/result.json")
    if ".." in path.split("/"):
        raise ValueError(f"{quoted(path)} must not hold '..'")
    return posixpath.normpath(f"/{path.lstrip('/')}") + "/" * path.endswith("/")


ContainerPath = Annotated[str, AfterValidator(_check_path)]


class Artifact(Schema):
    name: Name
    path: ContainerPath
    """A file or a folder in the main container. End a folder's path with `/`."""


class Mount(Schema):
    name: Name
    path: ContainerPath
    """The folder in which the main container finds the artifact's files."""
    from_: Name | None = None
    """The template that keeps it, if several keep one of this name."""


class WithArtifacts(Template):
    artifacts: list[Artifact] = Field(default_factory=list)
    """Files and folders to keep when the main container ends, however it ends."""
    mount_artifacts: list[Mount] = Field(default_factory=list)
    """Artifacts of earlier steps, which are in place when the main container starts."""

    @field_validator("artifacts")
    @classmethod
    def _names_differ(cls, artifacts: list[Artifact]) -> list[Artifact]:
        if len({each.name for each in artifacts}) < len(artifacts):
            raise ValueError("each artifact of a template needs a name of its own")
        return artifacts

    @field_validator("mount_artifacts")
    @classmethod
    def _paths_differ(cls, mounts: list[Mount]) -> list[Mount]:
        if len({each.path.rstrip("/") for each in mounts}) < len(mounts):
            raise ValueError("each mounted artifact needs a folder of its own")
        return mounts


def names_kept_by(source: Json) -> list[str]:
    """As written, and so perhaps with mistakes."""
    listed = source.get("artifacts")
    entries = listed if isinstance(listed, list) else []
    return [each["name"] for each in entries if isinstance(each, dict) and isinstance(each.get("name"), str)]


def copying_intents(source: Json, namespace: str) -> Iterator[Intent]:
    commands = ("get", "get exec", "create exec")
    if source.get("mountArtifacts"):
        detail = "its own, to copy artifacts in"
        yield Intent("call", "v1", "Pod", namespace, requests=commands, detail=detail)
    if source.get("artifacts"):
        detail = "its own, to copy artifacts out"
        yield Intent("call", "v1", "Pod", namespace, requests=(*commands, "list", "patch"), detail=detail)

"""The fields around a workflow's spec."""

from typing import Annotated, Literal

from pydantic import Field

from workflows_app.core.kube.objects import NAMESPACE_PATTERN
from workflows_app.core.schema.fields import Name, Schema

API_VERSION = "pullcord.dev/v1"
# How `Definition.borrows_name` gets from the command to a server.
BORROWED_NAME = "pullcord.dev/borrowed-name"
# Where `convert` lists the checks and actions that it could not carry over.
UNCONVERTED = "unconverted"


class Metadata(Schema):
    name: Name
    """Runs, revisions and baselines are grouped by it."""
    namespace: Annotated[str, Field(pattern=f"^{NAMESPACE_PATTERN}$")] | None = None
    """Where it runs, unless the command or the request says otherwise."""
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)


class Envelope(Schema):
    api_version: Literal["pullcord.dev/v1"]
    kind: Literal["Workflow"]
    metadata: Metadata

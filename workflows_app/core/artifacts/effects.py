from workflows_app.core.artifacts.fields import Artifact
from workflows_app.core.base.records import Record
from workflows_app.core.model.effects import EngineEffect, Known, Lane


class KeepArtifacts(EngineEffect, stored_as="KeepArtifacts"):
    """Copies a job's files to the store, and then lets its helpers go. Its tag is the job's name."""

    lane = Lane.TRAILING
    job: Known
    step: str
    artifacts: list[Artifact]
    awaited: list[str]  # the names that expressions read
    is_one_of_many: bool
    has_run: bool
    stops: bool  # the job is over, and what still runs of it is to be stopped
    asked_at: float


class Source(Record):
    """What one step kept under a name, and where it goes."""

    node: int
    step: str
    name: str
    mount: int  # the position in `mountArtifacts`
    folder: str


class MountArtifacts(EngineEffect, stored_as="MountArtifacts"):
    """Copies files from the store into a pod, and then lets it start. Its tag is the job's key."""

    pod: Known
    sources: list[Source]

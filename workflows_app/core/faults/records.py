"""A fault's undo record. The database has a copy, and so has the object that carries the fault."""

from contextlib import suppress
from typing import Literal, NamedTuple

from pydantic import Field, ValidationError

from workflows_app.core.base.records import Stored
from workflows_app.core.faults.workload import WORKLOAD_KINDS
from workflows_app.core.kube.objects import Json, dig

ANNOTATION_PREFIX = "fault.pullcord.dev/"
Outcome = Literal["pending", "restored", "deleted", "kept", "irreversible", "blocked"]


class FaultRecord(Stored, stored_as="FaultRecord"):
    id: str = Field(pattern=r"^[a-z0-9-]{1,20}$")
    method: str  # the name of its injector
    run: str
    expires_at: float  # of its lease
    ends_at: float | None = None  # no lease goes beyond this
    # Tells the object from a copy of it, which has the annotation but not the fault.
    subject: str
    images: dict[str, str] = Field(default_factory=dict)  # what a pod-failure replaced, by container
    inert_image: str = ""
    stored_images: dict[str, str] = Field(default_factory=dict)  # where a webhook rewrites the inert image
    taint: dict[str, str] = Field(default_factory=dict)  # what a node fault sets, unless that is a cordon
    was_there: bool = False  # set by someone else, so it stays
    pods: list[str] = Field(default_factory=list)  # the UIDs of those that the taint removes
    replicas: int | None = None  # what a workload is scaled to
    replicas_before: int = 0  # any fault
    layer: int = 0  # higher for a later scale
    restarted_at: str = ""  # of the restart before this one
    restores: bool = False  # whether that one's annotation is put back
    notes: dict[str, str] = Field(default_factory=dict)  # whatever a plug-in's `revert` needs to know
    # A merge patch that takes a plug-in's fault back if the plug-in has gone. It is kept out of the
    # annotation, and never taken from one: others can write those.
    undo_patch: Json = Field(default_factory=dict)

    @property
    def key(self) -> str:
        return ANNOTATION_PREFIX + self.id

    @property
    def annotation(self) -> dict[str, str]:
        return {self.key: self.model_dump_json(exclude_defaults=True, exclude={"undo_patch"})}


class Reversal(NamedTuple):
    """How far an undo got, in the receipt's words."""

    outcome: Outcome
    message: str = ""


def subject_of(live: Json) -> str:
    """A Chaos Mesh object is annotated before it has a UID, but its name is unique to the step."""
    metadata = live["metadata"]
    has_uid = live["kind"] in ("Pod", "Node", *WORKLOAD_KINDS)
    return str(metadata["uid"] if has_uid else f"{metadata['namespace']}/{metadata['name']}")


def records_on(live: Json) -> list[FaultRecord]:
    records = []
    for key, text in (dig(live, "metadata", "annotations") or {}).items():
        if key.startswith(ANNOTATION_PREFIX):
            with suppress(ValidationError):
                records.append(FaultRecord.model_validate_json(text))
    return [record for record in records if record.subject == subject_of(live)]


def carries(live: Json, fault_id: str) -> bool:
    return any(record.id == fault_id for record in records_on(live))


def container_name(fault_id: str) -> str:
    return f"pullcord-{fault_id}"

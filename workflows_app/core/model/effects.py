"""What decisions ask of the world. Each has a handler in `services.effects`."""

from collections.abc import Iterator
from enum import StrEnum
from typing import ClassVar, Literal

from pydantic import Field

from workflows_app.core.access.reach import Reach
from workflows_app.core.base.records import Record, Stored
from workflows_app.core.kube.objects import Json, ObjectRef
from workflows_app.core.schema.targets import Requirement, Target
from workflows_app.core.schema.workflow import Safety

Lifetime = Literal["run", "revision", "workflow", "forever"]


class Lane(StrEnum):
    FORWARD = "forward"  # dropped once its node or its run is ending
    OBSERVE = "observe"  # changes nothing, so nothing waits for it
    WIND_DOWN = "wind-down"
    URGENT = "urgent"  # winds down on threads of its own, ahead of all else
    TRAILING = "trailing"  # goes on after its step has finished: only deletions wait for it


class Effect(Stored, stored_as=""):
    lane: ClassVar[Lane] = Lane.FORWARD
    # False where a second go could do harm: a lost outcome then fails with OutcomeUnknown.
    repeatable: ClassVar[bool] = True
    # True where no failure may end it: it is tried until it succeeds.
    must_succeed: ClassVar[bool] = False

    def objections(self, reach: Reach, safety: Safety) -> Iterator[str]:
        """Why the run of someone who is not an admin may not have this done. With no rule, it never may."""
        if self.lane in (Lane.WIND_DOWN, Lane.URGENT):
            return  # They take back what was allowed, and nothing may stand in their way.
        yield f"only an admin's run may carry out {self.stored_as}"


class EngineEffect(Effect, stored_as=""):
    """Any run may ask for it: its subject comes from the run's id, or from what an allowed effect gave."""

    def objections(self, reach: Reach, safety: Safety) -> Iterator[str]:
        return iter(())


class Known(Record):
    """One incarnation of an object."""

    ref: ObjectRef
    uid: str

    @classmethod
    def of(cls, live: Json) -> "Known":
        return cls(ref=ObjectRef.of(live), uid=live["metadata"]["uid"])

    def stub(self) -> Json:
        """Stands for the object once it is gone."""
        metadata = {"name": self.ref.name, "namespace": self.ref.namespace, "uid": self.uid}
        return {"apiVersion": self.ref.api_version, "kind": self.ref.kind, "metadata": metadata}


class Interest(Record):
    """Objects whose changes a node wants to see: by name, by controller, or by labels."""

    api_version: str
    kind: str
    namespace: str
    name: str = ""
    owner: str = ""
    requirements: list[Requirement] = Field(default_factory=list)

    @classmethod
    def in_object(cls, ref: ObjectRef) -> "Interest":
        return cls(api_version=ref.api_version, kind=ref.kind, namespace=ref.namespace, name=ref.name)

    @classmethod
    def in_target(cls, target: Target) -> "Interest":
        return cls(
            api_version=target.api_version,
            kind=target.kind,
            namespace=target.namespace or "",
            name=target.name or "",
            requirements=target.requirements,
        )


class CreateNamespace(EngineEffect, stored_as="CreateNamespace"):
    name: str


class Keeping(Record):
    """How the keeper treats the objects of one step."""

    keep: Lifetime = "run"
    repair: bool = False
    ignore_fields: list[str] = Field(default_factory=list)
    adopt: bool = False
    step: str = ""
    history: bool = True  # whether what outlives the run is also stored as a ControllerRevision


class ApplyObjects(Effect, stored_as="ApplyObjects"):
    """Gives `objects`: those applied, as the cluster then held them."""

    manifests: list[Json]
    namespace: str
    as_jobs: bool = False  # every object runs once, whatever its kind
    hold_results: bool = True
    keeping: Keeping = Field(default_factory=Keeping)

    def objections(self, reach: Reach, safety: Safety) -> Iterator[str]:
        return reach.applying(self.manifests, self.namespace)


class Look(EngineEffect, stored_as="Look"):
    """Sends a sighting of each object, or of its absence."""

    lane = Lane.OBSERVE
    objects: list[Known]
    with_pods: bool = False


class Survey(Effect, stored_as="Survey"):
    """Gives the matching `objects` and the list's `version`."""

    lane = Lane.OBSERVE
    target: Target

    def objections(self, reach: Reach, safety: Safety) -> Iterator[str]:
        return reach.reading(*self.target.place)


class StopJobs(Effect, stored_as="StopJobs"):
    lane = Lane.URGENT
    objects: list[Known]


class Collect(Effect, stored_as="Collect"):
    """Saves the logs and events of ended jobs and lets their objects go. Gives `stdout`."""

    lane = Lane.WIND_DOWN
    objects: list[Known]
    artifacts: list[str] = Field(default_factory=list)  # the names of those whose text it gives too


class Revert(Effect, stored_as="Revert"):
    """One try at each undo record of the node, or of the whole run, newest first."""

    lane = Lane.URGENT


class Clean(Effect, stored_as="Clean"):
    """Undoes and deletes until the cluster confirms it: for the run, or for a node's own namespace."""

    lane = Lane.URGENT
    must_succeed = True
    namespace: str = ""
    keep_objects: bool = False


class Prune(Effect, stored_as="Prune"):
    """Deletes the run-once objects of a finished subtree ahead of the run's end."""

    lane = Lane.WIND_DOWN
    under: str


class AwaitLocks(EngineEffect, stored_as="AwaitLocks"):
    """Ends when no earlier run that asked for one of this run's locks is still going."""


class AwaitRecovery(EngineEffect, stored_as="AwaitRecovery"):
    """After the run: tells the receipt whether what the run touched is ready again."""

    lane = Lane.OBSERVE


class CatchLateArrivals(Effect, stored_as="CatchLateArrivals"):
    lane = Lane.WIND_DOWN

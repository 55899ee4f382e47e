"""What a QueueJob asks of its queue."""

from collections.abc import Iterator
from typing import Literal

from workflows_app.core.access.reach import Reach
from workflows_app.core.base.records import Record
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.effects import Effect, EngineEffect, Lane
from workflows_app.core.queues.admission import EntryState
from workflows_app.core.schema.workflow import Safety

# Of pods. A custom kind's controller may complete their template. If unknown, they have only requests.
Maker = Literal["pullcord", "built-in", "custom", "unknown"]


class Wanted(Record):
    name: str
    replicas: int
    pod: Json
    maker: Maker = "pullcord"


class Standing(Record):
    state: EntryState = EntryState.WAITING
    place: int = 0
    reason: str = ""
    message: str = ""


class JoinQueue(Effect, stored_as="JoinQueue"):
    """Gives `grace`: the seconds that admitted pods have to be scheduled. A job keeps its first place."""

    ticket: str  # new each time the job is queued, and a label of its pods
    queue: str
    priority: int
    pod_sets: list[Wanted]

    def objections(self, reach: Reach, safety: Safety) -> Iterator[str]:
        return reach.applying([wanted.pod for wanted in self.pod_sets], "")


class AwaitStanding(EngineEffect, stored_as="AwaitStanding"):
    """Gives the job's `Standing` once it differs, or nothing if the ticket is no longer the job's."""

    lane = Lane.OBSERVE
    ticket: str
    known: Standing


class RemovePods(Effect, stored_as="RemovePods"):
    """Saves the logs of the node's pods of these names, deletes them, and waits until they have ended."""

    lane = Lane.WIND_DOWN
    names: list[str]


class ReturnQuota(RemovePods, stored_as="ReturnQuota"):
    """Also waits until none of the node's other pods runs, and then gives up the reservation."""

    lane = Lane.URGENT
    ticket: str
    for_good: bool
    has_workloads: bool = False  # which are deleted, in place of pods

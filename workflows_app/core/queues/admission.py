"""Whose turn it is: one pass over the jobs of all queues, which share the cluster's room."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from workflows_app.core.access.principal import Principal, Role
from workflows_app.core.queues.preemption import fewest
from workflows_app.core.queues.quantities import Resources, format_quantity, total
from workflows_app.core.queues.room import Claim, Room

DEFAULT_QUEUE, DEFAULT_OVERTAKES = "default", 5
OVER_QUOTA = "WaitingForQuota"
_AUTOSCALERS = "If an autoscaler is to add nodes, it must see the pods: set the queue with --quota-only"


class EntryState(StrEnum):
    WAITING = "waiting"
    ADMITTED = "admitted"
    PREEMPTED = "preempted"  # told to stop its pods
    LEAVING = "leaving"  # its pods are ending
    RESTING = "resting"  # released, and about to wait again
    REFUSED = "refused"

    @property
    def holds_quota(self) -> bool:
        return self in (EntryState.ADMITTED, EntryState.PREEMPTED, EntryState.LEAVING)


@dataclass(frozen=True, slots=True)
class Policy:
    quota: Resources = field(default_factory=dict)
    preemption: bool = False
    max_overtakes: int = DEFAULT_OVERTAKES
    quota_only: bool = False  # an autoscaler adds nodes only once it sees pods that wait for them


class Entry(Claim):
    queue: str
    priority: int = 0
    queued_at: float
    home: str = ""  # the namespace that its run was submitted to
    submitter: Principal | None = None
    state: EntryState = EntryState.WAITING
    overtaken: int = 0
    place: int = 0
    reason: str = ""
    message: str = ""

    def may_preempt(self, other: "Entry") -> bool:
        is_within_reach = self.submitter is None or self.submitter.may(Role.OPERATOR, other.home)
        return other.priority < self.priority and is_within_reach


def _over_quota(entry: Entry, policy: Policy, holders: Sequence[Entry]) -> str:
    used = total(holder.demand for holder in holders if holder.queue == entry.queue)
    return "; ".join(
        f"it needs {name} {format_quantity(name, wanted)}, and {format_quantity(name, free)} "
        f"of the quota of {format_quantity(name, limit)} is free"
        for name, limit in sorted(policy.quota.items())
        if (wanted := entry.demand.get(name, 0)) > (free := max(0, limit - used.get(name, 0)))
    )


def _beyond_quota(entry: Entry, policy: Policy) -> str:
    return "; ".join(
        f"it needs {name} {format_quantity(name, wanted)}, "
        f"and the whole quota is {format_quantity(name, limit)}"
        for name, limit in sorted(policy.quota.items())
        if (wanted := entry.demand.get(name, 0)) > limit
    )


@dataclass(frozen=True, slots=True)
class _Blocked:
    entry: Entry
    lacks_room: bool
    making_room: bool


class _Pass:
    def __init__(self, entries: list[Entry], policies: Mapping[str, Policy], room: Room | None) -> None:
        self._policies, self._room = policies, room
        self._holders = [entry for entry in entries if entry.state.holds_quota]
        self._free = room.free(self._holders) if room else {}
        self._blocked: list[_Blocked] = []
        self._places: dict[str, int] = {}

    def _room_for(self, entry: Entry) -> Room | None:
        return None if self._policies[entry.queue].quota_only else self._room

    def _lacks_room(self, entry: Entry) -> str:
        return room.place(entry, dict(self._free)) if (room := self._room_for(entry)) else ""

    def _fits_without(self, entry: Entry, gone: Sequence[Entry]) -> bool:
        tickets = {other.ticket for other in gone}
        staying = [holder for holder in self._holders if holder.ticket not in tickets]
        if _over_quota(entry, self._policies[entry.queue], staying):
            return False
        room = self._room_for(entry)
        return not (room and room.place(entry, room.free(staying, gone)))

    def _competes(self, entry: Entry, blocked: _Blocked) -> bool:
        room = self._room_for(entry)
        same_nodes = blocked.lacks_room and room and room.share_nodes(entry, blocked.entry)
        return blocked.entry.queue == entry.queue or bool(same_nodes)

    def _bars_the_way(self, blocked: _Blocked) -> bool:
        limit = self._policies[blocked.entry.queue].max_overtakes
        return blocked.making_room or blocked.entry.overtaken >= limit

    def _make_room(self, entry: Entry) -> bool:
        going = [holder for holder in self._holders if holder.state is not EntryState.ADMITTED]
        lesser = [
            holder
            for holder in self._holders
            if (holder.state, holder.queue) == (EntryState.ADMITTED, entry.queue)
            and entry.may_preempt(holder)
        ]
        lesser.sort(key=lambda holder: (holder.priority, -holder.queued_at))
        victims = fewest(lesser, lambda chosen: self._fits_without(entry, [*going, *chosen]))
        for victim in victims or []:
            victim.state, victim.reason = EntryState.PREEMPTED, "Preempted"
            victim.message = f"a job of priority {entry.priority} needs its room"
        return victims is not None

    def _wait(self, entry: Entry, reason: str, message: str) -> None:
        entry.place = self._places[entry.queue] = self._places.get(entry.queue, 0) + 1
        entry.reason, entry.message = reason, message

    def consider(self, entry: Entry) -> None:
        policy = self._policies[entry.queue]
        if too_large := _beyond_quota(entry, policy):
            entry.state, entry.reason, entry.message = EntryState.REFUSED, "NeverFits", too_large
            return
        ahead = [blocked for blocked in self._blocked if self._competes(entry, blocked)]
        barred = any(map(self._bars_the_way, ahead))
        over_quota, lacks_room = _over_quota(entry, policy, self._holders), self._lacks_room(entry)
        if not (over_quota or lacks_room or barred):
            self._admit(entry, ahead)
            return
        making_room = policy.preemption and not barred and self._make_room(entry)
        if making_room:
            self._wait(entry, "MakingRoom", f"other jobs are being stopped; {over_quota or lacks_room}")
        elif over_quota:
            self._wait(entry, OVER_QUOTA, over_quota)
        elif lacks_room:
            self._wait(entry, "WaitingForRoom", f"{lacks_room}. {_AUTOSCALERS}")
        else:
            self._wait(entry, "WaitingForTurn", "a job ahead of it may not be overtaken any more")
        # Holding others back helps only a job that would fit once the admitted ones have ended.
        if not lacks_room or self._fits_without(entry, self._holders):
            # Room that a preemption frees would otherwise go to any queue.
            wants_room = bool(lacks_room) and (making_room or not over_quota)
            self._blocked.append(_Blocked(entry, wants_room, making_room))

    def _admit(self, entry: Entry, overtaken: list[_Blocked]) -> None:
        entry.state, entry.place, entry.reason, entry.message = EntryState.ADMITTED, 0, "", ""
        self._holders.append(entry)
        if self._room:
            self._room.place(entry, self._free)
        for blocked in overtaken:
            blocked.entry.overtaken += 1


def admit(entries: Sequence[Entry], policies: Mapping[str, Policy], room: Room | None) -> list[Entry]:
    """The entries as they stand afterwards, in the same order. Without `room`, only quotas count."""
    after = [entry.model_copy() for entry in entries]
    turn = _Pass(after, policies, room)
    for entry in sorted(after, key=lambda entry: (-entry.priority, entry.queued_at)):
        if entry.state is EntryState.WAITING:
            turn.consider(entry)
    return after

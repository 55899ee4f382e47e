"""A lasting fault from its injection to its end: it must stay on live targets, and reach those that join."""

from pydantic import Field

from workflows_app.core.base.durations import format_duration
from workflows_app.core.base.records import Stored
from workflows_app.core.base.wording import counted
from workflows_app.core.faults import evidence
from workflows_app.core.faults.base import Fault
from workflows_app.core.faults.carriers import is_going, killed_for_memory, why_lost
from workflows_app.core.faults.injection import Draw, Standing
from workflows_app.core.faults.network import NetworkChaos
from workflows_app.core.faults.records import records_on
from workflows_app.core.faults.safety import choices_of
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.effects import Known
from workflows_app.core.model.signals import Sighting
from workflows_app.core.steps.step import Step

_REPLACEMENT_SECONDS = 60
# A pod that ends by itself, as a benchmark does, is soon followed by the end of the fault's step.
_NATURAL_END_SECONDS = 3
_NAMES_SHOWN = 5
_MEASURE_SECONDS = 0.9  # just under the first poll's delay
_LAST_MEASURES = 3
BARE = "without-targets"
NO_LAST_COUNTS = "did not give its last counts"


class Injection(Stored, stored_as="Injection"):
    expires_at: float | None = None
    fault_ids: list[str] = Field(default_factory=list)  # of the injections after the first
    coming: Draw | None = None  # being injected
    hit: Draw = Field(default_factory=Draw)  # and still there
    drawn: bool = False  # a fault on machines, or in a remote cluster, has no pods to follow
    checking: bool = False
    check_again: bool = False
    trouble: str = ""  # why the latest check failed
    were_deleted: bool = False
    bare_since: float | None = None
    bare_seconds: float = 0
    spent_since: float | None = None  # a lack of memory has ended the stress in every target
    evidence_by_source: dict[str, evidence.Evidence] = Field(default_factory=dict)
    measured_at: float = 0
    unmeasured: list[str] = Field(default_factory=list)
    last_measures: int = 0  # checks that began after its end


def names_of(pods: list[Known]) -> list[str]:
    return [f"{pod.ref.namespace}/{pod.ref.name}".lstrip("/") for pod in pods]


def listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(name.split("/", 1)[-1] for name in names[:_NAMES_SHOWN]) + more


def _without(pods: list[Known], others: list[Known]) -> list[Known]:
    uids = {pod.uid for pod in others}
    return [pod for pod in pods if pod.uid not in uids]


class Holding:
    def __init__(self, step: Step, fault: Fault) -> None:
        self._step, self._fault, self.state = step, fault, step.memory(Injection)

    @property
    def fault_ids(self) -> list[str]:
        return [self._step.label, *self.state.fault_ids]

    def is_news(self, sighting: Sighting) -> bool:
        """A sighting may be stale, so it is only a reason to look."""
        live: Json = sighting.object
        own = [record for record in records_on(live) if record.id in self.fault_ids]
        has_changed = any(why_lost(live, each) or killed_for_memory(live, each) for each in own)
        return sighting.deleted or not own or is_going(live) or has_changed

    def add(self, draw: Draw) -> None:
        step, hit = self._step, self.state.hit
        targets, peers = _without(draw.targets, hit.targets), _without(draw.peers, hit.peers)
        if self.state.drawn:
            step.node.results["targets"] = list(
                dict.fromkeys(step.node.results["targets"] + names_of(targets))
            )
            late = listed(names_of(targets + peers))
            step.warn(
                "TargetJoined", f"{late} came while the fault was in effect, and ran without it at first."
            )
        hit.targets, hit.peers = hit.targets + targets, hit.peers + peers
        self.state.drawn |= bool(hit.targets)
        self._note_whether_bare()

    def _bare_modes(self) -> list[str]:
        """Of each end that has no pod left."""
        fault, hit = self._fault, self.state.hit
        choices = choices_of(fault)[: 1 if isinstance(fault, NetworkChaos) and fault.external_targets else 2]
        ends = zip(choices, (hit.targets, hit.peers), strict=False)
        return [choice.mode for choice, pods in ends if self.state.drawn and not pods]

    def _note_whether_bare(self) -> None:
        state, now = self.state, self._step.now
        if self._bare_modes():
            state.bare_since = state.bare_since or now
        elif state.bare_since:
            state.bare_seconds += now - state.bare_since
            state.bare_since, state.were_deleted = None, False

    def _note_memory_kills(self, standing: Standing) -> None:
        step, state, results = self._step, self.state, self._step.node.results
        if killed := standing.out_of_memory:
            results["outOfMemory"] = list(dict.fromkeys(results.get("outOfMemory", []) + killed))
            over = f" That ended the stress in {listed(names_of(standing.spent))}." if standing.spent else ""
            step.warn("OutOfMemory", f"The kernel killed {listed(killed)} for lack of memory.{over}")
        if standing.spent and not _without(standing.live.targets, standing.spent):
            state.spent_since = state.spent_since or step.now
        elif state.spent_since:
            state.bare_seconds, state.spent_since = state.bare_seconds + step.now - state.spent_since, None

    def update(self, standing: Standing) -> None:
        step, state = self._step, self.state
        before, after = state.hit.targets + state.hit.peers, standing.live.targets + standing.live.peers
        if (gone := _without(before, after)) and standing.were_deleted:
            step.warn("TargetLost", f"{listed(names_of(gone))} went away while the fault was in effect.")
        state.hit, state.were_deleted = standing.live, state.were_deleted or standing.were_deleted
        self._note_whether_bare()
        self._note_memory_kills(standing)
        self.add_evidence(standing.evidence)
        # One answer after its end is enough.
        is_again = state.last_measures > 1
        state.unmeasured = [name for name in standing.unmeasured if name in state.unmeasured or not is_again]
        if standing.spared:
            step.warn("TargetSpared", f"A pod that came to match was not hit. {standing.spared}")
        if standing.lost:
            step.fail("FaultLost", standing.lost)

    def add_evidence(self, by_source: dict[str, evidence.Evidence]) -> None:
        known = self.state.evidence_by_source
        for source, counts in by_source.items():
            known[source] = evidence.highest(known.get(source, {}), counts)
        counts = evidence.total(count for each in known.values() for count in each.items())
        self._step.node.results["evidence"] = counts

    def takes_a_measure(self) -> bool:
        """It costs a command in each pod, so a burst of news gets one."""
        step, state = self._step, self.state
        is_due = bool(step.node.control.ending) or step.now > state.measured_at + _MEASURE_SECONDS
        state.measured_at = step.now if is_due else state.measured_at
        state.last_measures += bool(step.node.control.ending)
        return is_due

    @property
    def _had_effect(self) -> bool:
        results = self._step.node.results
        return any(results.get("evidence", {}).values()) or bool(results.get("outOfMemory"))

    @property
    def awaits_evidence(self) -> bool:
        return bool(self.state.unmeasured) and self.state.last_measures < _LAST_MEASURES

    def judge_effect(self) -> None:
        step, counts, silent = self._step, self._step.node.results.get("evidence"), self.state.unmeasured
        if self._had_effect or not (counts or silent or self._fault.require_effect):
            return
        doubt = "The fault was in place, but was not seen to do anything"
        doubt += f" ({counted(counts)})." if counts else "."
        doubt += f" {listed(silent)} did not say." if silent else ""
        (step.fail if self._fault.require_effect else step.warn)("NoEffect", doubt)

    def fail_if_bare(self, at_the_end: bool) -> None:
        step, state = self._step, self.state
        if state.bare_since is None:
            return
        may_be_replaced = not at_the_end and set(self._bare_modes()) == {"all"}
        patience = (
            _REPLACEMENT_SECONDS if may_be_replaced else 0 if state.were_deleted else _NATURAL_END_SECONDS
        )
        if step.now < state.bare_since + patience:
            step.set_timer(BARE, state.bare_since + patience)
        else:
            took = format_duration(round(self.seconds_in_effect, 1))
            step.fail("FaultLost", f"Its pods went away after {took}, so the fault has no target left.")

    @property
    def seconds_in_effect(self) -> float:
        state = self.state
        until = min(
            state.bare_since or state.spent_since or self._step.now, state.expires_at or self._step.now
        )
        return max(0, until - float(self._step.node.results["injectedAt"]) - state.bare_seconds)

"""From what the experiments showed to what is wrong. One cause is one finding, and it must be met twice."""

from collections.abc import Iterator
from typing import NamedTuple

from workflows_app.core.explore.experiments import Experiment, Knowledge, Trial
from workflows_app.core.explore.results import Kind
from workflows_app.core.explore.workflows import STUCK_CALLS, hang_ms

STORM = 3.5  # times the usual calls
_FEW_CALLS = 2  # a second; so few say nothing of how many a failure would bring without retries
_CLEAREST_FIRST = ("away", "refuse", "roll", "kill", "cut", "drain", "pair", "slow", "reroute")


class Cause(NamedTuple):
    kind: Kind
    workload: str
    dependency: str = ""

    @property
    def id(self) -> str:
        return ".".join(filter(None, self))


def storm_rate(knowledge: Knowledge, caller: str, dependency: str) -> float:
    """The refused calls a second from which they count as multiplied."""
    usual = knowledge.calls.pairs.get((caller, dependency)) or 0
    return round(
        max(STORM * (usual if usual >= _FEW_CALLS else knowledge.load_rate), 1.5 * knowledge.load_rate)
    )


class _Blame:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._tried = knowledge, knowledge.by_experiment()

    def _refusals(self, caller: str, dependency: str) -> list[Trial]:
        return self._tried.get(Experiment(action="refuse", workload=caller, dependencies=(dependency,)), [])

    def _storm(self, trial: Trial) -> float:
        """By how much the calls passed the mark; 0 if they did not."""
        experiment = trial.experiment
        mark = storm_rate(self._knowledge, experiment.workload, experiment.dependencies[0])
        times = trial.figures.get("refusedPerSecond", 0) / mark
        return times if times >= 1 else 0

    def _only_passes_a_storm_on(self, trial: Trial) -> bool:
        calls, name = self._knowledge.calls, trial.experiment.workload
        above = [(from_, to) for from_, to in calls.pairs if to == name or to in calls.upstream(name)]
        storms = (self._storm(each) for ends in above for each in self._refusals(*ends))
        return self._storm(trial) < 2 * max(storms, default=0)

    def _hangs(self, trial: Trial) -> bool:
        figures, limits = trial.figures, self._knowledge.limits
        assert limits
        is_felt = figures.get("p95", 0) > hang_ms(limits) or figures.get("callsStuck", 0) >= STUCK_CALLS
        return is_felt and figures.get("callsWaiting") != 0

    def _who_stays_broken(self, name: str) -> Iterator[Cause]:
        """Nothing, until it is known which of its callers come back by themselves."""
        callers = self._knowledge.calls.callers(name)
        trials = {caller: self._refusals(caller, name) for caller in callers}
        if stuck := [caller for caller, each in trials.items() if any(one.is_stuck for one in each)]:
            yield from (Cause("no-recovery", caller, name) for caller in stuck)
        elif self._knowledge.blind or all(trials.values()):
            is_untested = len(callers) == 1 and not any(one.counts for one in trials[callers[0]])
            yield Cause("no-recovery", callers[0], name) if is_untested else Cause("no-recovery", name)

    def _of_workload(self, trial: Trial) -> Iterator[Cause]:
        action, name = trial.experiment.action, trial.experiment.workload
        workload, callers = self._knowledge.survey.workloads[name], self._knowledge.calls.callers(name)
        is_alone = workload.replicas == 1
        if trial.is_stuck:
            yield from self._who_stays_broken(name)
        if not (trial.failed_requests or trial.is_blocked):
            return
        if action == "kill" and is_alone:
            yield Cause("single-point-of-failure", name)
        elif trial.is_stuck:
            return
        elif action == "kill":
            # A new pod that gets requests too early fails them after a kill as after a rollout.
            rolls = self._tried.get(Experiment(action="roll", workload=name), [])
            is_the_rollout = not workload.served.readiness or any(each.failed_requests for each in rolls)
            yield Cause("unsafe-rollout" if is_the_rollout else "single-point-of-failure", name)
        elif action == "roll":
            yield Cause("unsafe-rollout", name)
        elif action == "drain":
            # With a budget its pods went one at a time, as in a rollout.
            is_the_rollout = bool(workload.budget) and not (trial.is_blocked or workload.is_careful)
            yield Cause("unsafe-rollout" if is_the_rollout else "node-loss", name)
        elif len(callers) == 1 and not self._knowledge.blind:
            yield Cause("hard-dependency", callers[0], name)

    def _of_edge(self, trial: Trial) -> Iterator[Cause]:
        experiment = trial.experiment
        ends = (experiment.workload, "+".join(experiment.dependencies))
        if trial.is_stuck and experiment.action != "pair":
            yield Cause("no-recovery", *ends)
        if experiment.action == "refuse" and self._storm(trial) and not self._only_passes_a_storm_on(trial):
            yield Cause("retry-storm", *ends)
        if experiment.action == "cut" and self._hangs(trial):
            yield Cause("missing-timeout", *ends)
        elif trial.failed_requests and experiment.action == "pair":
            yield Cause("combination", *ends)
        elif trial.figures.get("errors") and trial.failed_requests and experiment.action in ("cut", "refuse"):
            yield Cause("hard-dependency", *ends)

    def causes(self, trial: Trial) -> Iterator[Cause]:
        if trial.counts:
            yield from (Cause("cascading-restart", name) for name in trial.restarted)
            yield from self._of_edge(trial) if trial.experiment.dependencies else self._of_workload(trial)


def suspected(knowledge: Knowledge) -> dict[Cause, list[Trial]]:
    """With the trials that met each. The first shows it most clearly."""
    blame, found = _Blame(knowledge), dict[Cause, list[Trial]]()
    for trial in sorted(knowledge.trials, key=lambda each: _CLEAREST_FIRST.index(each.experiment.action)):
        if trial.experiment.workload in knowledge.survey.workloads:
            for cause in blame.causes(trial):
                found.setdefault(cause, []).append(trial)
    # Such a dependency neither fails fast nor recovers.
    worse = {cause[1:] for cause in found if cause.kind in ("missing-timeout", "no-recovery")}
    return {
        cause: met
        for cause, met in found.items()
        if cause.kind != "hard-dependency" or cause[1:] not in worse
    }

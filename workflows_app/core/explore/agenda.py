"""Which experiment comes next, and which are left out and why."""

from collections.abc import Iterator

from workflows_app.core.explore.causes import Cause, suspected
from workflows_app.core.explore.experiments import Experiment, Knowledge, Trial
from workflows_app.core.explore.results import Action, Gap
from workflows_app.core.explore.survey import Workload
from workflows_app.core.explore.workflows import substitutes_for

_MOST_TRIES = 2  # of an experiment that gave no answer
_NO_ANSWER = {"inconclusive", "unwell"}


def _answered(trials: list[Trial]) -> bool:
    return len(trials) >= _MOST_TRIES or any(each.outcome not in _NO_ANSWER for each in trials)


class Agenda:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._workloads = knowledge, knowledge.survey.workloads
        self.tried, self.suspects = knowledge.by_experiment(), suspected(knowledge)
        calls = knowledge.calls
        self._is_guessed = knowledge.limits is None or bool(knowledge.blind)
        self._reached = calls.reached() if calls.reached() and not self._is_guessed else set(self._workloads)
        self._downstream, self._pairs = calls.downstream(), calls.pairs
        self._width = {name: len(calls.upstream(name)) for name in self._workloads}
        self._confirmed = {cause for cause, met in self.suspects.items() if met[1:]}
        reasons = {
            each: self._why_not(each) for each in self._candidates() if not _answered(self._trials(each))
        }
        self.skipped = {each: why for each, why in reasons.items() if why}
        self.waiting = sorted(reasons.keys() - self.skipped.keys(), key=self._rank)

    def _trials(self, experiment: Experiment) -> list[Trial]:
        return self.tried.get(experiment, [])

    def _outcomes(self, action: Action, workload: str, *dependencies: str) -> set[str]:
        experiment = Experiment(action=action, workload=workload, dependencies=dependencies)
        return {trial.outcome for trial in self._trials(experiment) if trial.outcome not in _NO_ANSWER}

    def _candidates(self) -> Iterator[Experiment]:
        for name, workload in self._workloads.items():
            if not self._why_not_at_all(workload):
                for action in ("kill", "roll", "drain", "away"):
                    yield Experiment(action=action, workload=name)
        for caller, dependency in () if self._knowledge.blind else self._pairs:
            if {caller, dependency} <= self._reached & self._workloads.keys():
                yield from self._on_edge(caller, dependency)

    def _on_edge(self, caller: str, dependency: str) -> Iterator[Experiment]:
        for action in ("cut", "refuse", "slow"):
            yield Experiment(action=action, workload=caller, dependencies=(dependency,))
        if self._outcomes("refuse", caller, dependency) != {"survived"} or caller not in self._downstream:
            return
        reroute = Experiment(action="reroute", workload=caller, dependencies=(dependency,))
        if substitutes_for(self._knowledge, caller, dependency):
            yield reroute
        for other in {name for trial in self._trials(reroute) for name in trial.substitutes}:
            if self._outcomes("refuse", caller, other) in ({"survived"}, {"untouched"}):
                yield Experiment(
                    action="pair", workload=caller, dependencies=tuple(sorted((dependency, other)))
                )

    def _why_not_at_all(self, workload: Workload) -> str:
        if workload.name in self._knowledge.brief.skip:
            return "you asked to skip it"
        return workload.spared or "the load never reaches it" * (workload.name not in self._reached)

    def _why_not(self, experiment: Experiment) -> str:
        ends = [self._workloads[name] for name in (experiment.workload, *experiment.dependencies)]
        if experiment.action in self._knowledge.brief.skip:
            return f"you asked to skip {experiment.action}"
        for each in ends:
            if why := self._why_not_at_all(each):
                return f"{each.name} is left out, since {why}"
            if each.host_network and experiment.dependencies:
                return f"{each.name} uses its node's network"
        if experiment.action not in ("kill", "cut"):
            # Each would only break it again, and cost a new copy.
            for cause in self._confirmed:
                is_the_same = experiment.dependencies == () or cause.workload == ends[0].name
                if cause.kind == "no-recovery" and cause.dependency == ends[-1].name and is_the_same:
                    return f"{cause.workload} does not recover once {cause.dependency} has been away"
        if experiment.dependencies:
            is_idle = self._pairs.get((ends[0].name, ends[1].name)) == 0 and experiment.action in (
                "cut",
                "slow",
            )
            is_busy = "survived" in self._outcomes("refuse", ends[0].name, ends[1].name)
            return "this load makes no such call while all is well" * (is_idle and not is_busy)
        return self._why_not_on(ends[0], experiment.action)

    def _why_not_on(self, workload: Workload, action: Action) -> str:
        name, knowledge = workload.name, self._knowledge
        if action in ("drain", "away") and workload.kind == "DaemonSet":
            return "a DaemonSet is neither drained nor scaled"
        if action == "roll" and workload.replicas == 1 and workload.stateful:
            return "with one pod that holds data, it is the same as losing that pod"
        if action == "away" and not knowledge.calls.callers(name):
            return (
                ""
                if knowledge.blind and name not in knowledge.calls.entries
                else "no other workload calls it"
            )
        if action != "drain":
            return ""
        if knowledge.survey.nodes is None:
            return "the nodes cannot be listed"
        if knowledge.survey.nodes < 2:
            return "there is only one node"
        if workload.replicas == 1:
            return "with one pod, it is the same as losing that pod"
        is_spread = workload.crowded_node[1] == 1 and not workload.budget_blocks
        return "no node has two of its pods, and no budget forbids an eviction" * is_spread

    def _likelihood(self, experiment: Experiment) -> int:
        workload = self._workloads[experiment.workload]
        by_action: dict[Action, int] = {
            "kill": 9 if workload.replicas == 1 else 3,
            "roll": 2 if workload.is_careful and not workload.drops_pods else 8,
            "drain": 7,
            "cut": 6,
            "refuse": 5,
            "away": 4,
            "reroute": 4,
            "pair": 8,
            "slow": 1,
        }
        is_off_the_path = self._downstream and experiment.workload not in self._downstream
        return by_action[experiment.action] - 6 * bool(is_off_the_path)

    def _rank(self, experiment: Experiment) -> tuple[int, int, str]:
        """The likeliest first. Then the widest, but callers before callees, whose storms they may cause."""
        width = self._width[experiment.workload]
        is_widest_first = (
            not experiment.dependencies and experiment.workload not in self._knowledge.calls.entries
        )
        order = width if experiment.dependencies else -width if is_widest_first else -len(self._width)
        return -self._likelihood(experiment), order, experiment.name

    def _repeats(self, cause: Cause) -> Experiment | None:
        """What would confirm it, unless that has had its second run."""
        first = self.suspects[cause][0].experiment
        trials = self._trials(first)
        is_spent = sum(each.counts for each in trials) > 1 or len(trials) > _MOST_TRIES
        return None if cause in self._confirmed or is_spent else first

    def next(self) -> Experiment | None:
        stuck = {
            trial.experiment.workload
            for trial in self._knowledge.trials
            if trial.is_stuck and not trial.experiment.dependencies
        }
        blaming = [each for each in self.waiting if each.action == "refuse" and each.dependencies[0] in stuck]
        weak = [self._repeats(cause) for cause in self.suspects if cause.kind != "hard-dependency"]
        # The other experiments on its edge mostly confirm a note.
        notes = [self._repeats(cause) for cause in self.suspects if cause.kind == "hard-dependency"]
        return next(filter(None, (*weak, *blaming, *self.waiting, *notes)), None)

    def gaps(self) -> Iterator[Gap]:
        knowledge = self._knowledge
        if knowledge.blind:
            yield Gap(what="the calls between workloads, and all experiments on them", why=knowledge.blind)
        for name, workload in self._workloads.items():
            if why := self._why_not_at_all(workload):
                yield Gap(what=name, why=why)
        for name in knowledge.survey.strays:
            yield Gap(what=name, why="it is no Deployment, StatefulSet or DaemonSet")
        for name, servers in knowledge.calls.outside.items():
            yield Gap(what=f"{name}'s calls to {', '.join(servers[:5])}", why="they leave the application")
        yield from (Gap(what=each.title, why=why) for each, why in self.skipped.items())

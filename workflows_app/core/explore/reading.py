"""Reads what a finished run of an experiment showed."""

from dataclasses import dataclass

from workflows_app.core.explore import calls
from workflows_app.core.explore.experiments import Experiment, Knowledge, Trial
from workflows_app.core.explore.survey import Survey
from workflows_app.core.explore.workflows import FAULTS, LOAD, OBSERVER
from workflows_app.core.faults.holding import NO_LAST_COUNTS
from workflows_app.core.kube.objects import Json
from workflows_app.core.load.limits import in_words
from workflows_app.core.load.verdict import BASELINE_UNHEALTHY, NOT_RECOVERED, SLO_VIOLATED

_MORE_CALLS, _MORE_CALLS_SHARE = 1.5, 0.1  # times the usual rate, plus this share of the load's


@dataclass(frozen=True)
class Ended:
    """A run, with its nodes by template, as the API shows them."""

    id: str
    phase: str
    reason: str
    message: str
    nodes: dict[str, Json]

    @property
    def windows(self) -> list[Json]:
        found: list[Json] = (self.nodes.get(LOAD, {}).get("load") or {}).get("windows", [])
        return found

    @property
    def lacks_counts(self) -> str:
        """Evidence that is too low would hide a storm or a hang, or make usual calls look like one."""
        return next(
            (node["message"] for node in self.nodes.values() if NO_LAST_COUNTS in node["message"]), ""
        )

    def evidence(self, step: str) -> dict[str, float]:
        return self.nodes.get(step, {}).get("evidence") or {}

    def rates(self, step: str) -> dict[str, float]:
        seconds = max(self.nodes.get(step, {}).get("inEffectSeconds") or 0, 1)
        return {name: count / seconds for name, count in self.evidence(step).items()}


def _learn_edges(knowledge: Knowledge, experiment: Experiment, run: Ended, survey: Survey) -> list[str]:
    """Adds those that show only when another fails. Gives what the caller turned to."""
    usual = knowledge.calls.pairs
    seen = calls.observed(survey, knowledge.brief.urls, run.rates(OBSERVER), knowledge.load_rate)
    knowledge.calls.edges += [
        edge.model_copy(update={"calls_per_second": 0})
        for edge in seen.edges
        if (edge.from_, edge.to) not in usual
    ]
    return [
        to
        for (from_, to), rate in seen.pairs.items()
        if from_ == experiment.workload
        and to not in experiment.dependencies
        and (rate or 0)
        > (usual.get((from_, to)) or 0) * _MORE_CALLS + knowledge.load_rate * _MORE_CALLS_SHARE
    ]


def trial_of(
    knowledge: Knowledge, experiment: Experiment, run: Ended, survey: Survey, restarted: dict[str, int]
) -> Trial:
    trial = Trial(experiment=experiment, run=run.id, outcome="inconclusive", message=run.message)
    faults = [run.nodes[name] for name in FAULTS if name in run.nodes]
    during = [window for window in run.windows if window["kind"] == "fault"]
    if run.reason == BASELINE_UNHEALTHY:
        trial.outcome = "unwell"
    elif run.reason == "DrainBlocked":
        trial.outcome, trial.is_blocked, trial.message = (
            "broke",
            True,
            faults[0]["message"].partition(". ")[2],
        )
    elif run.reason in ("SafetyLimit", "UnsuitableTarget", "NotSupported", "Forbidden", "NotAllowed"):
        trial.outcome = "refused"
    elif not during or any(node["phase"] != "Succeeded" for node in faults):
        pass
    elif run.lacks_counts:
        trial.message = run.lacks_counts
    elif not any(count for name in FAULTS for count in run.evidence(name).values()):
        trial.outcome, trial.message = "untouched", "The fault met no traffic."
    elif run.windows[0]["reason"]:
        trial.message = f"It was not healthy just before. {run.windows[0]['message']}"
    elif {window["reason"] for window in during} <= {"", SLO_VIOLATED}:
        worst = max(during, key=lambda window: (bool(window["reason"]), window["errors"]))
        _judge(trial, run, worst, restarted)
        if experiment.action == "reroute":
            trial.substitutes = _learn_edges(knowledge, experiment, run, survey)
    return trial


def _judge(trial: Trial, run: Ended, window: Json, restarted: dict[str, int]) -> None:
    experiment, last = trial.experiment, run.windows[-1]
    hit = "" if experiment.dependencies else experiment.workload
    trial.restarted = {name: count for name, count in restarted.items() if name != hit}
    trial.failed_requests = bool(window["reason"])
    trial.stays_broken = last["reason"] == NOT_RECOVERED
    figures = {name: window[name] for name in ("requests", "errors", "errorRate", "p95", "recoverySeconds")}
    figures |= {name: run.evidence(OBSERVER).get(name) for name in ("callsWaiting", "callsStuck")}
    figures["refusedPerSecond"] = run.rates(FAULTS[0]).get("connectionsRefused")
    trial.figures = {name: round(value, 3) for name, value in figures.items() if value is not None}
    trial.outcome = "broke" if window["reason"] or trial.stays_broken or trial.restarted else "survived"
    parts = [
        f"{window['errors']} of {window['requests']} requests failed",
        f"p95 {in_words('p95', window['p95'])}",
    ]
    parts += [f"{name} restarted" for name in trial.restarted] + ["no recovery"] * trial.stays_broken
    trial.message = ", ".join(parts)

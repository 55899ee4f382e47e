"""A confirmed cause in words, with its evidence, its fix, and a workflow that replays it."""

import yaml

from workflows_app.core.base.durations import format_duration
from workflows_app.core.explore import workflows
from workflows_app.core.explore.causes import Cause, storm_rate
from workflows_app.core.explore.experiments import Knowledge, Trial
from workflows_app.core.explore.fixes import fix_for
from workflows_app.core.explore.results import Finding, FindingEvidence, Kind, Severity
from workflows_app.core.kube.objects import Json

SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low", "note")
_SEVERITY: dict[Kind, Severity] = {
    "single-point-of-failure": "high",
    "no-recovery": "high",
    "missing-timeout": "high",
    "cascading-restart": "medium",
    "unsafe-rollout": "medium",
    "node-loss": "medium",
    "retry-storm": "medium",
    "combination": "low",
    "hard-dependency": "note",
}
_MAY_FAIL = {"errorRate": 1, "p95": "10m"}


class _Plain(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def as_yaml(*documents: Json) -> str:
    return yaml.dump_all(documents, Dumper=_Plain, sort_keys=False, default_flow_style=None, width=110)


def replay_steps(knowledge: Knowledge, cause: Cause, trial: Trial) -> list[Json | list[Json]]:
    """The experiment, judged only by what this cause does."""
    steps = workflows.steps_of(knowledge, trial.experiment, is_replay=True)
    by_name = {each["name"]: each for step in steps for each in (step if isinstance(step, list) else [step])}
    slo, limits = by_name[workflows.LOAD]["load"]["slo"], knowledge.limits
    assert limits
    if cause.kind in ("no-recovery", "retry-storm", "cascading-restart"):
        slo["during"] = _MAY_FAIL
    if cause.kind == "missing-timeout":
        slo["during"] = {**_MAY_FAIL, "p95": format_duration(workflows.hang_ms(limits) / 1000)}
        if observer := by_name.get(workflows.OBSERVER):
            observer["expect"] = [
                f"evidence.callsWaiting == 0 || evidence.callsStuck < {workflows.STUCK_CALLS}"
            ]
    elif cause.kind == "retry-storm":
        most = storm_rate(knowledge, cause.workload, cause.dependency)
        by_name["fault"]["expect"] = [f"evidence.connectionsRefused < {most} * inEffectSeconds"]
    elif cause.kind == "cascading-restart":
        steps += workflows.unrestarted(knowledge.survey.workloads[cause.workload])
    return steps


def _summary(knowledge: Knowledge, cause: Cause, trial: Trial) -> str:
    name, dependency, figures = cause.workload, cause.dependency.replace("+", " and "), trial.figures
    experiment, limits = trial.experiment, knowledge.limits
    assert limits
    harm = f"{figures.get('errors', 0):.0f} of {figures.get('requests', 0):.0f} requests failed"
    if not figures.get("errors"):
        harm = f"p95 rose to {format_duration(round(figures.get('p95', 0) / 1000, 2))}"
    lost = experiment.dependencies[0] if experiment.dependencies else experiment.workload
    usual = knowledge.calls.pairs.get((name, dependency)) or 0
    sentences: dict[Kind, str] = {
        "single-point-of-failure": f"When one pod of {name} was lost, {harm}.",
        "unsafe-rollout": f"While pods of {name} were replaced, {harm}.",
        "node-loss": f"A node of {name} cannot be drained. {trial.message}"
        if trial.is_blocked
        else f"When a node of {name} was drained, {harm}.",
        "missing-timeout": f"When {dependency} goes silent, {name} hangs: its calls were still waiting "
        f"after {format_duration(limits.timeout - 1)}.",
        "no-recovery": f"It still failed {format_duration(limits.recover_within)} after {lost} was back"
        + (f": {name} does not recover." if dependency else "."),
        "cascading-restart": f"While {lost} was away, pods of {name} restarted, though nothing had hit them.",
        "retry-storm": f"While {dependency} refuses it, {name} calls it "
        f"{figures.get('refusedPerSecond', 0):.0f} times a second, up from {usual:.0f}.",
        "combination": f"{name} survives the loss of either of {dependency}, but without both, {harm}.",
        "hard-dependency": f"{name} needs {dependency}: without it requests fail fast, and then recover.",
    }
    return sentences[cause.kind]


def finding_for(knowledge: Knowledge, cause: Cause, met: list[Trial]) -> Finding:
    replay = workflows.document(cause.id.replace("+", "."), replay_steps(knowledge, cause, met[0]))
    figures = met[0].figures | {"restarts": met[0].restarted.get(cause.workload, 0)}
    return Finding(
        id=cause.id,
        kind=cause.kind,
        severity=_SEVERITY[cause.kind],
        workload=cause.workload,
        dependency=cause.dependency or None,
        summary=_summary(knowledge, cause, met[0]),
        evidence=FindingEvidence(runs=[trial.run for trial in met], figures=figures),
        replay=as_yaml(replay),
        fix=fix_for(cause, met[0], knowledge.survey),
        new=cause.id not in knowledge.brief.known,
    )

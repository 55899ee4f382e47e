"""The results of an exploration so far."""

from collections.abc import Iterable

from workflows_app.core.base.durations import format_duration
from workflows_app.core.explore.agenda import Agenda
from workflows_app.core.explore.course import Course
from workflows_app.core.explore.experiments import Experiment, Trial
from workflows_app.core.explore.findings import SEVERITIES, finding_for
from workflows_app.core.explore.results import (
    Coverage,
    ExperimentResult,
    Finding,
    Gap,
    Graph,
    GraphWorkload,
    Outcome,
    Results,
    Standing,
)
from workflows_app.core.kube.objects import Json
from workflows_app.core.load.limits import in_words


def _result(
    experiment: Experiment, outcome: Outcome, trials: Iterable[Trial] = (), message: str = ""
) -> ExperimentResult:
    return ExperimentResult.model_validate(
        {
            **experiment.model_dump(),
            "name": experiment.name,
            "title": experiment.title,
            "outcome": outcome,
            "message": message,
            "runs": [trial.run for trial in trials if trial.run],
        }
    )


def _of_trials(experiment: Experiment, trials: list[Trial], showing: set[str]) -> ExperimentResult:
    """`showing` are the runs that met a cause: a caller may hang or retry without the load's noticing."""
    answers = [each for each in trials if each.counts or each.outcome == "untouched"]
    outcomes = {"broke" if each.run in showing else each.outcome for each in answers}
    if len(outcomes) > 1:
        return _result(
            experiment,
            "inconclusive",
            trials,
            f"It did not repeat: {'; then '.join(each.message for each in answers)}.",
        )
    outcome: Outcome = next(
        (each for each in ("survived", "broke", "untouched") if each in outcomes), "inconclusive"
    )
    return _result(experiment, outcome, trials, (answers or trials)[-1].message)


def _standing(findings: Iterable[Finding], experiments: list[ExperimentResult]) -> Standing:
    outcomes = {each.outcome for each in experiments}
    if worst := next((each.severity for each in findings), None):
        return worst
    # What is taken away or slowed is expected to be missed.
    if any(each.outcome == "broke" and each.action not in ("away", "slow") for each in experiments):
        return "inconclusive"
    return (
        "inconclusive"
        if "inconclusive" in outcomes
        else "survived"
        if outcomes & {"survived", "broke"}
        else "untried"
    )


def _graph(course: Course, findings: list[Finding], experiments: list[ExperimentResult]) -> Graph:
    def on(name: str, dependency: str | None) -> Standing:
        return _standing(
            (
                each
                for each in findings
                if each.workload == name
                and (
                    dependency in (each.dependency or "").split("+")
                    if dependency
                    else each.severity != "note"
                )
            ),
            [
                each
                for each in experiments
                if each.workload == name
                and (dependency in each.dependencies if dependency else not each.dependencies)
            ],
        )

    return Graph(
        workloads=[
            GraphWorkload(
                name=name,
                kind=each.kind,
                replicas=each.replicas,
                entry=name in course.calls.entries,
                result=on(name, None),
            )
            for name, each in course.survey.workloads.items()
        ],
        edges=[edge.model_copy(update={"result": on(edge.from_, edge.to)}) for edge in course.calls.edges],
    )


def _activity(course: Course) -> str:
    turn = course.turn
    if turn and turn.experiment:
        again = any(trial.experiment == turn.experiment for trial in course.trials)
        return f"{'Again, to confirm' if again else 'Now'}: {turn.experiment.title}."
    if turn:
        return (
            f"Trying the fix for {turn.fix}." if turn.fix else "Measuring the baseline, and who calls whom."
        )
    if not course.namespace:
        return (
            "Deploying a copy." if course.copies == 1 else "Deploying a new copy in place of the broken one."
        )
    return "Waiting for the application to be ready."


def results_of(course: Course, is_aborted: bool = False) -> Results:
    agenda, turn = Agenda(course), course.turn
    findings, unconfirmed = [], []
    for cause, met in agenda.suspects.items():
        if met[1:]:
            findings.append(finding := finding_for(course, cause, met))
            run, finding.fix.proven = course.fixes.get(cause.id, ("", False))
            finding.fix.run = run or None
        elif cause.kind != "hard-dependency":
            unconfirmed.append(Gap(what=cause.id, why=f"it was met only once: {met[0].message}"))
    findings.sort(
        key=lambda each: (
            SEVERITIES.index(each.severity),
            -each.evidence.figures.get("errorRate", 0),
            each.id,
        )
    )

    showing = {trial.run for met in agenda.suspects.values() for trial in met}
    refused = {each: trials for each, trials in agenda.tried.items() if trials[-1].outcome == "refused"}
    results = {
        each: _of_trials(each, trials, showing)
        for each, trials in agenda.tried.items()
        if each not in refused
    }
    done, skipped = list(results.values()), list(agenda.gaps())
    skipped += [
        Gap(what=each.title, why=trials[-1].message.removeprefix("fault: "))
        for each, trials in refused.items()
    ]
    waiting = [each for each in agenda.waiting if each not in results]
    if course.ending or is_aborted:
        is_spent = course.ending and course.ending.reason == "BudgetSpent"
        why = "the budget was spent" if is_spent else "the exploration ended first"
        skipped += [Gap(what=each.title, why=why) for each in waiting]
    else:
        if turn and turn.experiment:
            trials = [
                *agenda.tried.get(turn.experiment, []),
                Trial(experiment=turn.experiment, run=turn.run, outcome="unwell"),
            ]
            results[turn.experiment] = _result(turn.experiment, "running", trials)
        results |= {each: _result(each, "planned") for each in waiting if each not in results}
    doubtful = [Gap(what=each.title, why=each.message) for each in done if each.outcome == "inconclusive"]
    return Results(
        message="" if course.ending or is_aborted else _activity(course),
        limits=course.limits,
        graph=_graph(course, findings, done),
        experiments=list(results.values()),
        findings=findings,
        coverage=Coverage(
            tried=[each.title for each in done if each.outcome != "inconclusive"],
            skipped=skipped,
            inconclusive=unconfirmed + doubtful,
        ),
    )


def verdict(course: Course, results: Results) -> tuple[str, str, str]:
    """The phase, the reason and the message of one that has ended by itself."""
    ending, weak = course.ending, [each for each in results.findings if each.severity != "note"]
    assert ending
    new, tried = sum(each.new for each in weak), len(results.coverage.tried)
    noun = f"{'new ' * (new < len(weak))}weakness{'es' * (new > 1)}"
    count = f"{new or 'No'} {noun} in {tried} experiment{'s' * (tried != 1)}."
    is_cut_short = ending.reason not in ("Completed", "BudgetSpent")
    more = " The budget was spent before all were tried." * (ending.reason == "BudgetSpent")
    if new:
        return "Failed", "WeaknessesFound", f"{count}{more} {ending.message}".strip()
    if is_cut_short:
        return "Failed", ending.reason, ending.message
    if not tried:
        return "Failed", "NothingToTry", f"No experiment could be carried out; the coverage says why.{more}"
    return "Succeeded", ending.reason, count + more


def limits_in_words(limits: Json | None) -> str:
    """Of `limits`, as the API gives them."""
    if not limits:
        return ""
    usual, during = (
        ", ".join(f"{name} {in_words(name, limits[name + when])}" for name in ("errorRate", "p95"))
        for when in ("", "During")
    )
    return f"{usual}; during a fault {during}; recovery within {format_duration(limits['recoverWithin'])}"

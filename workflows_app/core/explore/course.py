"""An exploration from its start to its end, one run at a time."""

from typing import Literal

from workflows_app.core.base.moments import parse_moment
from workflows_app.core.base.records import Record
from workflows_app.core.explore import calls, workflows
from workflows_app.core.explore.agenda import Agenda
from workflows_app.core.explore.causes import Cause
from workflows_app.core.explore.experiments import Experiment, Knowledge, Trial
from workflows_app.core.explore.findings import replay_steps
from workflows_app.core.explore.fixes import fix_for
from workflows_app.core.explore.reading import Ended, trial_of
from workflows_app.core.explore.survey import Survey, restarted_since
from workflows_app.core.faults.image import PULL_ADVICE
from workflows_app.core.kube.objects import Json
from workflows_app.core.load.verdict import BASELINE_UNHEALTHY

_READY_SECONDS = 180
_UNHEALTHY = "The load failed before any fault, so none was injected."
_MOST_COPIES, _MOST_BASELINES = 20, 3
_UNWELL_IN_A_ROW = 2  # and then it needs a new copy; as many again end the exploration


class Turn(Record):
    """A run. It is stored before it is started, so that a crash neither loses nor doubles it."""

    number: int
    workflow: Json
    experiment: Experiment | None = None
    fix: str = ""  # the id of a finding
    spoils_the_copy: bool = False
    restarts: dict[str, int] = {}  # just before, by pod
    run: str = ""


class Ending(Record):
    reason: Literal[
        "Completed",
        "BudgetSpent",
        "DeployFailed",
        "BaselineUnhealthy",
        "NothingToTry",
        "StayedBroken",
        "CannotRun",
    ]
    message: str = ""


class Course(Knowledge):
    started_at: float = 0  # of the first experiment: slow images and baselines must not spend the budget
    copies: int = 1  # the number of the one that is wanted now
    turns: int = 0
    turn: Turn | None = None
    unready_since: float | None = None
    unwell: int = 0
    fixes: dict[str, tuple[str, bool]] = {}  # by finding: the run that tried it, and whether it passed
    ending: Ending | None = None

    def _begin(self, workflow: Json, survey: Survey, **purpose: object) -> None:
        self.turns += 1
        restarts = {pod.uid: pod.restarts for each in survey.workloads.values() for pod in each.pods}
        self.turn = Turn.model_validate(
            {"number": self.turns, "workflow": workflow, "restarts": restarts, **purpose}
        )

    def _start_afresh(self, why: str) -> None:
        self.unready_since = None
        if self.live or self.copies >= _MOST_COPIES:
            last = next((each for each in reversed(self.trials) if each.outcome != "unwell"), None)
            since = f" since the experiment to {last.experiment.title}" if last else ""
            self.ending = Ending(
                reason="StayedBroken", message=f"The application has been unwell{since}. {why}"
            )
        else:
            self.copies, self.namespace = self.copies + 1, ""

    def _remember(self, survey: Survey) -> None:
        """Only the pods are new. The workloads stay as they were first found, whatever a fix does to them."""
        if self.limits is None:
            self.survey = survey
            self.calls = calls.guessed(survey, self.brief.urls)
        self.survey.routes = survey.routes
        for name, workload in self.survey.workloads.items():
            workload.pods = survey.workloads[name].pods if name in survey.workloads else []

    def _not_ready(self, survey: Survey) -> str:
        """Of those that were ready at first."""
        return next(
            (
                f"{name} is not ready: {workload.unready}."
                for name, workload in survey.workloads.items()
                if workload.unready
                and name in self.survey.workloads
                and not self.survey.workloads[name].unready
            ),
            "",
        )

    def _untried_fix(self, agenda: Agenda) -> Cause | None:
        for cause, met in agenda.suspects.items() if self.brief.fix else ():
            if met[1:] and cause.id not in self.fixes and fix_for(cause, met[0], self.survey).patch:
                return cause
        return None

    def choose(self, survey: Survey, now: float) -> None:
        """Begins the next turn, or ends. It does neither while the application is not ready."""
        self._remember(survey)
        if self.limits is None:
            if survey.workloads:
                self._begin(workflows.baseline(self), survey)
            else:
                self.ending = Ending(
                    reason="NothingToTry", message="There is no Deployment, StatefulSet or DaemonSet."
                )
            return
        self.started_at = self.started_at or now
        agenda = Agenda(self)
        experiment, cause = agenda.next(), self._untried_fix(agenda)
        is_late = bool(experiment and self.brief.budget and now >= self.started_at + self.brief.budget)
        experiment = None if is_late else experiment
        if not (experiment or cause):
            self.ending = Ending(reason="BudgetSpent" if is_late else "Completed")
        elif why := self._not_ready(survey):
            self.unready_since = self.unready_since or now
            if now > self.unready_since + _READY_SECONDS:
                self._start_afresh(why)
        elif experiment:
            self.unready_since = None
            self._begin(workflows.of_experiment(self, experiment), survey, experiment=experiment)
        elif cause:
            self.unready_since, trial = None, agenda.suspects[cause][0]
            self._begin_a_fix(agenda, cause, trial, survey)

    def _begin_a_fix(self, agenda: Agenda, cause: Cause, trial: Trial, survey: Survey) -> None:
        workloads = self.survey.workloads
        # The patch replaces pods, which is the end of a caller that never reconnects.
        stuck = [
            workloads[each.workload]
            for each in agenda.suspects
            if (each.kind, each.dependency) == ("no-recovery", cause.workload)
        ]
        patching = workflows.fix_steps(fix_for(cause, trial, self.survey), workloads[cause.workload], stuck)
        workflow = workflows.document(
            f"explore.fix.{cause.id}", [*patching, *replay_steps(self, cause, trial)]
        )
        self._begin(workflow, survey, fix=cause.id, spoils_the_copy=bool(stuck))

    def _go_blind(self, why: str) -> None:
        if self.blind:
            self.ending = Ending(reason="CannotRun", message=why)
        self.blind = self.blind or why.removeprefix(f"{workflows.OBSERVER}: ")

    def on_refusal(self, why: str) -> None:
        """The turn's run could not be started."""
        turn, self.turn = self.turn, None
        assert turn
        if turn.experiment:
            self.trials.append(Trial(experiment=turn.experiment, outcome="refused", message=why))
        elif turn.fix:
            self.fixes[turn.fix] = ("", False)
        else:
            self._go_blind(why)

    def _on_baseline(self, run: Ended, survey: Survey) -> None:
        observer = run.nodes.get(workflows.OBSERVER, {})
        # With only some pods' calls, the others would pass for workloads that the load never reaches.
        if observer.get("phase") == "Failed" or (run.phase == "Succeeded" and run.lacks_counts):
            # Without it no edge is tried, so it gets another go, unless its image is missing.
            if PULL_ADVICE in observer["message"] or self.turns >= _MOST_BASELINES:
                self._go_blind(observer["message"])
        elif run.phase != "Succeeded":
            unready = [
                f"{name} is not ready: {each.unready}."
                for name, each in survey.workloads.items()
                if each.unready
            ]
            message = " ".join([run.nodes.get(workflows.LOAD, {}).get("message") or run.message, *unready])
            self.ending = Ending(reason="BaselineUnhealthy", message=f"{_UNHEALTHY} {message}")
        else:
            # The observers' start is no part of it.
            calm = [window for window in run.windows if window["kind"] != "fault" and window["requests"]]
            requests = sum(window["requests"] for window in calm)
            seconds = sum(parse_moment(each["finishedAt"]) - parse_moment(each["startedAt"]) for each in calm)
            self.load_rate = requests / seconds
            errors = sum(window["errors"] for window in calm)
            self.limits = self.brief.limits(errors / requests, min(window["p95"] for window in calm))
            if workflows.OBSERVER in run.nodes:
                self.calls = calls.observed(
                    survey, self.brief.urls, run.rates(workflows.OBSERVER), self.load_rate
                )
            else:
                self.blind = self.blind or "no pod can be observed"

    def _on_fix(self, turn: Turn, run: Ended) -> None:
        """If a new copy is unwell with the patch too, the patch is to blame."""
        is_proven = run.phase == "Succeeded"
        if self.unwell != 1:
            self.fixes[turn.fix], self.unwell = (run.id, is_proven), 0
        if (turn.spoils_the_copy or not is_proven) and self._untried_fix(Agenda(self)):
            self._start_afresh(run.message)

    def on_end(self, run: Ended, survey: Survey) -> None:
        turn, self.turn = self.turn, None
        assert turn
        if not (turn.experiment or turn.fix):
            self._on_baseline(run, survey)
            return
        self.unwell = self.unwell + 1 if run.reason == BASELINE_UNHEALTHY else 0
        if turn.experiment is None:
            self._on_fix(turn, run)
            return
        trial = trial_of(self, turn.experiment, run, survey, restarted_since(turn.restarts, survey))
        self.trials.append(trial)
        # A live one gets the next baselines to come back in. Restarted pods would back off for long.
        if not self.live and (trial.stays_broken or trial.restarted):
            self._start_afresh(run.message)
        if self.unwell >= 2 * _UNWELL_IN_A_ROW:
            self.ending = Ending(reason="StayedBroken", message=f"A new copy is unwell too. {run.message}")
        elif self.unwell == _UNWELL_IN_A_ROW:
            self._start_afresh(run.message)

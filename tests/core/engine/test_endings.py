"""Deadlines, timeouts, background steps, pause, abort and onExit."""

import pytest

from tests.core.engine.test_coverage import Slowed
from tests.faults.scene import pod_fault
from tests.support.jobs import group, pod_job
from tests.support.simulation import Simulation
from tests.support.workflows import http_check, parallel, serial, step, suspend, task, workflow
from workflows_app.core.model.state import Stage

STUCK = {"annotations": {"sandbox.pullcord.dev/waiting": "ImagePullBackOff"}}
CONTINUOUS = {"mode": "Continuous"}


def simulation(*templates, **spec):
    return Simulation(workflow(*templates, **spec))


@pytest.mark.parametrize(
    ("child", "phase", "reason", "parent"),
    [
        (suspend("a"), "Succeeded", "EndedAsPlanned", "Succeeded"),
        (http_check("a", check=CONTINUOUS), "Succeeded", "CheckPassed", "Succeeded"),
        (task("a", 100), "Stopped", "EndedAsPlanned", "Failed"),
        (task("a", body=STUCK), "Failed", "NeverStarted", "Failed"),
        (step("a", "Approval"), "Failed", "Timeout", "Failed"),
        (http_check("a", check={"successThreshold": 50}), "Failed", "Timeout", "Failed"),
    ],
)
def test_what_a_deadline_means(child, phase, reason, parent):
    own = simulation(serial("main", "a"), {**child, "deadline": "5s"}).finish()
    inherited = simulation(serial("main", "a", deadline="5s"), child).finish()

    for result in (own, inherited):
        assert (result["a"].phase, result["a"].reason, result.span("a")) == (phase, reason, (0, 5))
    assert own["main"].phase == ("Failed" if phase == "Failed" else "Succeeded")
    assert inherited["main"].phase == parent
    assert (inherited["main"].reason == "DeadlineExceeded") == (parent == "Failed")


def test_a_deadline_that_leaves_a_step_unstarted_fails_the_parent():
    result = simulation(serial("main", "a", "b", deadline="5s"), suspend("a"), task("b")).finish()

    assert result.phases() == {"main": "Failed", "a": "Succeeded", "b": "Skipped"}
    assert result.run.message == "main: Its time was up, but b had not started."


def test_a_timeout_fails_the_node_and_stops_its_children():
    result = simulation(parallel("main", "a", "b", timeout="5s"), suspend("a"), task("b", 100)).finish()

    assert result.phases() == {"main": "Failed", "a": "Stopped", "b": "Stopped"}
    assert (result.run.reason, result.run.jobs["stopped"]) == ("Timeout", 1)


def test_the_runs_timeout():
    result = simulation(task("main", 100), timeout="5s").finish()

    assert (result.run.phase, result.run.reason, result.span("main")) == ("Failed", "Timeout", (0, 5))


@pytest.mark.parametrize(("least", "phase"), [(40, "Stopped"), (50, "Failed")])
def test_stopped_work_is_still_measured_and_judged(least, phase):
    fields = {"metrics": {"rate": {"regex": r"rate=(\d+)"}}, "expect": [f"metrics.rate > {least}"]}

    result = simulation(task("main", 100, stdout="rate=42", deadline="5s", **fields)).finish()

    assert (result["main"].phase, result["main"].metrics["rate"]["value"]) == (phase, 42)


@pytest.mark.parametrize("parent", [serial, parallel])
def test_later_steps_wait_until_a_background_step_is_established(parent):
    check = http_check("check", check={**CONTINUOUS, "failureThreshold": 0}, background=True)
    templates = (
        parent("main", "check", "load", "work"),
        check,
        task("load", 100, background=True),
        task("work", 5),
    )

    result = Simulation(workflow(*templates), probes=lambda elapsed: 200 if elapsed > 2.5 else 503).finish()

    assert [result.span(name) for name in ("check", "load", "work")] == [(0, 8), (3, 8), (3, 8)]
    assert result.phases() == {
        "main": "Succeeded",
        "check": "Succeeded",
        "load": "Stopped",
        "work": "Succeeded",
    }


@pytest.mark.parametrize(
    ("load", "reason"),
    [
        (task("load", 1), "EndedEarly"),
        (task("load", 1, retry={"limit": 1}), "EndedEarly"),
        (task("load", 1, exit_code=1), "ExactlyOneJobIsFailed"),
        (task("load", 1, allowEarlyEnd=True), "Completed"),
        (task("load", 100, deadline="1s"), "Completed"),
        (task("load", 100, forEach=[1, 2], forEachParallelism=2), "Completed"),
    ],
)
def test_background_work_must_last(load, reason):
    result = simulation(
        serial("main", "load", "work"), {**load, "background": True}, task("work", 5)
    ).finish()

    assert result.run.reason == reason


@pytest.mark.parametrize(
    ("seconds", "exit_code", "phase"), [(1, 0, "Aborted"), (1, 1, "Aborted"), (99, 0, "Succeeded")]
)
def test_a_system_step_that_ends_by_itself_aborts_the_run(seconds, exit_code, phase):
    monitor = task("monitor", seconds, exit_code, system=True)

    result = simulation(serial("main", "monitor", "work"), monitor, task("work", 5)).finish()

    assert result.run.phase == result["main"].phase == result["work"].phase == phase
    assert (result.run.abort and (result.run.abort.source, result.run.abort.by)) in (
        None,
        ("system", "monitor"),
    )


def test_pause_starts_nothing_new_while_deadlines_hold():
    paused = simulation(serial("main", "a", "b"), suspend("a", "3s"), task("b", 1))

    result = paused.at(1, paused.pause).at(10, lambda: paused.pause(False)).finish()

    assert (result.span("a"), result.span("b")) == ((0, 3), (10, 11))


def test_abort_reverts_then_stops_then_runs_on_exit_then_cleans():
    report = task("report", outputs={"saw": "run.phase + ' ' + steps['a'].phase"})
    aborted = simulation(serial("main", "a", "b"), task("a", 100), task("b"), report, onExit="report")

    result = aborted.at(2, aborted.abort).finish()

    acts = [kind for kind, _ in result.performed if kind not in ("Look", "Collect")]
    assert acts == ["ApplyObjects", "Revert", "StopJobs", "ApplyObjects", "Clean"]
    assert result.phases() == {"main": "Aborted", "a": "Aborted", "b": "Skipped", "report": "Succeeded"}
    assert result["report"].outputs == {"saw": "Aborted Aborted"}


@pytest.mark.parametrize(
    ("main_code", "on_exit", "reason"),
    [
        (0, task("exit"), "Completed"),
        (0, task("exit", exit_code=1), "OnExitFailed"),
        (0, task("exit", 1000), "OnExitFailed"),
        (1, task("exit", exit_code=1), "ExactlyOneJobIsFailed"),
    ],
)
def test_on_exit_can_fail_a_run_but_not_hide_why_it_failed(main_code, on_exit, reason):
    result = simulation(task("main", exit_code=main_code), on_exit, onExit="exit").finish()

    assert result.run.reason == reason
    assert result.span("exit")[1] <= 300


def test_a_forced_abort_cuts_on_exit_short():
    aborted = simulation(task("main", 100), task("exit", 100), onExit="exit")

    result = (
        aborted.at(1, aborted.abort).at(2, aborted.abort).at(5, lambda: aborted.abort(force=True)).finish()
    )

    assert (result["exit"].phase, result.span("exit"), result.run.phase) == ("Aborted", (1, 5), "Aborted")


def test_a_failed_run_finishes_first_and_is_cleaned_when_its_hold_ends():
    held = simulation(task("main", exit_code=1), keepOnFailure="1m").finish(until=[Stage.HOLDING])
    finished_at = held.run.finished_at

    assert (held.run.phase, held.run.cleanup_state) == ("Failed", "held")
    held.finish()
    assert (held.run.cleanup_state, held.run.finished_at) == ("complete", finished_at)
    assert round(held.now - finished_at) == 60


def test_only_a_failure_or_an_automatic_abort_is_held():
    ends = (Stage.HOLDING, Stage.DONE)
    by_person = simulation(task("main", 9), keepOnFailure="1m")
    by_check = Simulation(
        workflow(http_check("main", abortWithStatusCheck=True), keepOnFailure="1m"), lambda _: 500
    )

    assert simulation(task("main"), keepOnFailure="1m").finish(ends).run.cleanup_state == "complete"
    assert by_person.at(1, by_person.abort).finish(ends).run.cleanup_state == "complete"
    assert by_check.finish(ends).run.cleanup_state == "held"


class KillingUnheard(Slowed):
    """The kill ends every pod, and no watch says so."""

    def _perform(self, request):
        if request.effect.stored_as == "Inject":
            for pod in self.pods.values():
                pod["status"]["containerStatuses"][0]["state"] = {"terminated": {"exitCode": 137}}
        super()._perform(request)


@pytest.mark.parametrize("victim", [task("a", 100), group("a", 1, pod_job(100))])
@pytest.mark.parametrize(("world", "phase"), [(KillingUnheard, "Failed"), (Slowed, "Stopped")])
def test_a_background_step_that_ends_right_after_a_kill_looks_at_its_pods_first(victim, world, phase):
    source = workflow(
        serial("main", "a", "fault"), {**victim, "background": True}, pod_fault("pod-kill", "web")
    )

    result = world(source).finish()

    assert (result["a"].phase, result["main"].phase) == (
        phase,
        "Failed" if phase == "Failed" else "Succeeded",
    )

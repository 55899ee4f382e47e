import pytest

from tests.support.kube import leftovers
from tests.support.waiting import wait_for
from tests.support.witness import pod_creations
from tests.support.workflows import (
    FOREVER,
    IMAGE,
    parallel,
    pod_template,
    serial,
    step,
    suspend,
    task,
    with_missing_image,
)

RUNNING = "ExactlyOneJobIsRunning"


def test_output_passes_from_step_to_step_and_outlasts_the_pods(start, kubectl):
    run = start(
        serial("main", "first", "both"),
        task("first", stdout="41", outputs={"next": "int(stdout) + 1"}),
        parallel("both", "second", "second"),
        task("second", stdout="got ${{ steps['first'].outputs.next }}"),
    ).ends("Succeeded")

    assert [log["text"].strip() for log in run.all("logs")] == ["41", "got 42", "got 42"]
    assert len(run.all("logs", step="both")) == 2
    assert run["jobs"]["successful"] == len(run.all("jobs", **{"class": "successful"})) == 3
    assert list(run.outcomes().values()) == ["deleted"] * 3
    assert leftovers(kubectl) == []


def test_a_failing_container_fails_the_run_with_its_last_words(start):
    run = start(task("main", exit_code=7, stdout="disk full")).ends("Failed", "ExactlyOneJobIsFailed")

    assert "exited with code 7" in run["message"]
    assert "disk full" in run["message"]
    assert run.node("main")["exitCode"] == 7


def test_a_missing_image_shows_at_once_and_then_fails_the_task(start, kubectl):
    pod = with_missing_image(pod_template())
    body = {"container": pod["spec"]["containers"][0], "annotations": pod["metadata"]["annotations"]}

    run = start(step("main", "Task", task=body)).ends("Failed")

    assert "localhost/no-such-image:1" in run["message"]
    shown = [event["data"] for event in run.all("events") if event["type"] == "node"]
    assert any(node["phase"] == "Running" and "ErrImageNeverPull" in node["message"] for node in shown)
    assert leftovers(kubectl) == []


def test_a_pod_that_the_cluster_refuses_fails_with_its_message(start):
    run = start(task("main", body={"podSpec": {"dnsPolicy": "Sideways"}})).ends("Failed")

    assert "Sideways" in run["message"]
    assert run.outcomes() == {}


def test_abort_of_a_pod_that_cannot_be_scheduled(start, kubectl):
    run = start(task("main", body={"podSpec": {"nodeSelector": {"no-such": "node"}}}))
    wait_for(lambda: "Unschedulable" in str(run.nodes("main")))

    run.abort().ends("Aborted", timeout=25)  # less than it would take to give up on the pod

    assert run["jobs"]["stopped"] == 1
    assert leftovers(kubectl) == []


@pytest.mark.parametrize("spec", [{}, {"ephemeralNamespace": True}])
def test_abort_straight_after_the_submission(start, kubectl, spec):
    runs = [start(parallel("main", *["wait"] * 15), task("wait", FOREVER), **spec).abort() for _ in range(3)]

    for run in runs:
        run.ends("Aborted")
        assert run["namespace"] not in kubectl("get", "namespaces", "--selector=pullcord.dev/run")
    assert leftovers(kubectl) == []


def test_the_main_container_decides_while_a_sidecar_goes_on(start, kubectl):
    sidecar = {"name": "side", "image": IMAGE, "command": ["sh", "-c", "trap exit TERM; sleep 9999 & wait"]}
    body = {
        "podSpec": {"containers": [sidecar]},
        "annotations": {"sandbox.pullcord.dev/run-for.side": "forever"},
    }

    start(task("main", body=body)).ends("Succeeded")

    assert leftovers(kubectl) == []


def test_a_pod_deleted_from_outside_fails_and_is_not_run_again(start, sandbox, kubectl, namespace):
    with pod_creations(sandbox, kubectl, namespace) as creations:
        run = start(task("main", FOREVER))
        run.until("main", reason=RUNNING)

        kubectl("delete", "pods", "--all", "--wait=false")

        assert "deleted from outside" in run.ends("Failed")["message"]
        assert list(creations().values()) == [1]


def test_work_is_stopped_at_its_deadline_and_its_log_is_still_read(start):
    load = task(
        "load", FOREVER, stdout="rate=42", background=True, metrics={"rate": {"regex": r"rate=(\d+)"}}
    )

    run = start(serial("main", "load", "observe"), load, suspend("observe", "1s")).ends("Succeeded")

    assert (run.node("load")["phase"], run.node("load")["metrics"]["rate"]["value"]) == ("Stopped", 42)


@pytest.mark.real
def test_stopped_work_gets_sigterm_and_time_to_sum_up(start):
    script = "trap 'sleep 1; echo total=7; exit 0' TERM; sleep 9999 & wait"
    body = {"container": {"image": IMAGE, "command": ["sh", "-c", script]}}
    load = task("load", body=body, background=True, expect=["stdout == 'total=7'"])

    start(serial("main", "load", "observe"), load, suspend("observe", "1s")).ends("Succeeded")


def test_logs_can_be_read_while_the_pod_runs(start):
    run = start(task("main", FOREVER, stdout="still going"))

    wait_for(lambda: "still going" in str(run.all("logs")))

    assert "still going" in run.abort().ends("Aborted").all("logs")[0]["text"]


def test_each_attempt_has_its_own_pod(start):
    run = start(task("main", exit_code=1, retry={"limit": 2, "backoff": {"duration": "50ms"}})).ends("Failed")

    assert [node["attempt"] for node in run.nodes("main") if node["type"] == "Task"] == [1, 2, 3]
    assert len(run.outcomes()) == 3


def test_a_schedule_removes_pods_beyond_its_history(start, kubectl):
    schedule = {"schedule": "@every 300ms", "template": "tick", "historyLimit": 1}
    run = start(step("main", "Schedule", schedule=schedule, deadline="1h"), task("tick"))

    wait_for(lambda: list(run.outcomes().values()).count("deleted") >= 2)

    assert run["phase"] == "Running"
    run.abort().ends("Aborted")
    assert leftovers(kubectl) == []

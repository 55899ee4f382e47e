import json
from collections import Counter

import pytest

from tests.support.access import Caller
from tests.support.jobs import counts, finished, group, pod_job
from tests.support.kube import custom_resource_definition, leftovers
from tests.support.product import ROOT, Run
from tests.support.waiting import wait_for
from tests.support.workflows import FOREVER, job, pod_template, serial, task, with_missing_image


def failing_below(index):
    return pod_job(exit_code=f"${{{{ index < {index} ? 1 : 0 }}}}")


def test_tolerated_failures_are_counted_listed_and_pushed(start, server, kubectl):
    run = start(
        serial("main", "load"), group("load", 5, failing_below(2), {"tolerate": {"failedJobs": 2}})
    ).ends("Succeeded")

    node = run.node("load")
    assert node["reason"] == "JobSuccessfulDespiteErrors"
    assert node["jobs"] == run.node("main")["jobs"] == run["jobs"] == counts(successful=3, failed=2)
    failed = run.all("jobs", node=node["id"], **{"class": "failed"})
    assert [(entry["name"][-2:], entry["exitCode"]) for entry in failed] == [("-0", 1), ("-1", 1)]
    assert run.all("jobs", node=node["parent"]) == []
    assert leftovers(kubectl) == []
    with Caller(server, server.token).listen(f"runs/{run.id}") as socket:
        events = [json.loads(socket.recv(30)) for _ in range(run["seq"])]
    pushed = [event["data"]["jobs"] for event in events if event["type"] == "run"]
    assert counts(pending=5) in pushed
    assert {sum(jobs.values()) for jobs in pushed} <= {0, 5}
    assert pushed[-1] == run["jobs"]


def test_a_failed_group_stops_its_other_jobs(start, kubectl):
    manifest = pod_job(f"${{{{ index == 0 ? 0 : {FOREVER} }}}}", exit_code=3)

    run = start(group("main", 4, manifest, {"parallelism": 3})).ends("Failed", "AtLeastOneJobHasFailed")

    assert run["jobs"] == counts(failed=1, stopped=3)
    assert "exited with code 3" in run["message"]
    assert run.all("jobs")[3]["reason"] == "NeverCreated"
    assert leftovers(kubectl) == []


def test_parallelism_bounds_the_jobs_that_exist_at_once(start, history):
    run = start(group("main", 5, pod_job(1), {"parallelism": 2})).ends("Succeeded")

    def unfinished(pod):
        return not any("terminated" in each["state"] for each in pod["status"].get("containerStatuses", []))

    assert max(len(list(filter(unfinished, pods))) for pods in history.moments()) == 2
    assert run["jobs"] == counts(successful=5)


@pytest.mark.parametrize("kind", ["Pod", "Job"])
def test_metrics_are_gathered_over_the_jobs(start, kind):
    template = pod_template(stdout="took ${{ (index + 1) * 10 }} ms")
    template["spec"]["containers"][0]["command"] = ["echo", "took ${{ (index + 1) * 10 }} ms"]
    manifest = job("any", template) if kind == "Job" else {"apiVersion": "v1", "kind": "Pod", **template}
    metrics = {"took": {"regex": r"took (\d+)", "unit": "ms"}, "done": {"value": "jobs.successful"}}

    run = start(group("main", 4, manifest, metrics=metrics, expect=["statistics.took.p95 == 40"]))

    shown = run.ends("Succeeded").node("main")["metrics"]
    spread = {"value": 25, "minimum": 10, "median": 25, "p95": 40, "maximum": 40, "sum": 100, "count": 4}
    assert spread.items() <= shown["took"].items()
    assert shown["done"]["value"] == 4


def test_a_background_group_runs_before_the_next_step_and_is_measured_when_stopped(start, kubectl):
    load = group("load", 2, pod_job(FOREVER, stdout="7"), background=True, metrics={"n": {"value": "stdout"}})

    run = start(serial("main", "load", "work"), load, task("work")).ends("Succeeded")

    node = run.node("load")
    assert (node["phase"], node["jobs"], node["metrics"]["n"]["sum"]) == ("Stopped", counts(stopped=2), 14)
    assert leftovers(kubectl) == []


def test_a_refused_job_fails_alone(start):
    manifest = pod_job(labels={"valid": "${{ index == 1 ? 'not a label' : 'yes' }}"})

    run = start(group("main", 12, manifest, {"tolerate": {"failedJobs": 1}, "parallelism": 11}))

    assert run.ends("Succeeded")["jobs"] == counts(successful=11, failed=1)
    assert "not a label" in run.node("main")["message"]


def test_a_group_says_why_its_jobs_cannot_start(start):
    run = start(group("main", 2, {"apiVersion": "v1", "kind": "Pod", **with_missing_image(pod_template())}))

    assert "no-such-image" in run.ends("Failed", "AtLeastOneJobHasFailed")["message"]
    waits = [event["data"] for event in run.all("events") if event["type"] == "node"]
    assert any(
        (node["phase"], node["reason"]) == ("Pending", "AtLeastOneJobIsNotScheduled")
        and "no-such-image" in node["message"]
        for node in waits
    )


@pytest.fixture(scope="module")
def mpi_jobs(cluster):
    """Both forms of the kind. Nothing controls it, so the tests write its status."""
    from workflows_app.cluster.read import get
    from workflows_app.cluster.write import apply
    from workflows_app.core.checkers.base import true_condition
    from workflows_app.core.kube.objects import ObjectRef

    crd = custom_resource_definition("kubeflow.org", "MPIJob", "v2beta1")
    current = crd["spec"]["versions"][0] | {"subresources": {"status": {}}}
    crd["spec"]["versions"] = [current, current | {"name": "v1alpha1", "storage": False}]
    apply(cluster, crd)
    wait_for(lambda: true_condition(get(cluster, ObjectRef.of(crd)), "Established"))
    yield
    cluster.send("DELETE", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/mpijobs.kubeflow.org")


def conditions(*kinds):
    return {"conditions": [{"type": kind, "status": "True"} for kind in ("Created", *kinds)]}


@pytest.mark.alone
@pytest.mark.parametrize(
    ("version", "running", "ended", "phase"),
    [
        ("v1alpha1", {"launcherStatus": "Active"}, {"launcherStatus": "Succeeded"}, "Succeeded"),
        ("v1alpha1", {"launcherStatus": "Active"}, {"launcherStatus": "Failed"}, "Failed"),
        ("v2beta1", conditions("Running"), conditions("Succeeded"), "Succeeded"),
        ("v2beta1", conditions("Running"), conditions("Failed"), "Failed"),
    ],
)
def test_an_mpi_job_is_followed_to_its_end(mpi_jobs, start, kubectl, version, running, ended, phase):
    def write(status):
        (name,) = wait_for(lambda: kubectl("get", "mpijobs", "--output=name").split())
        kubectl("patch", name, "--subresource=status", "--type=merge", "-p", json.dumps({"status": status}))

    run = start(group("main", 1, {"apiVersion": f"kubeflow.org/{version}", "kind": "MPIJob", "spec": {}}))
    run.until("main", jobs=counts(pending=1))
    write(running)
    run.until("main", reason="AtLeastOneJobIsRunning")
    write(ended)

    assert run.ends(phase)["jobs"] == counts(**{"failed" if phase == "Failed" else "successful": 1})
    assert kubectl("get", "mpijobs", "--output=name") == ""


def test_any_kind_is_judged_by_the_groups_own_conditions(start, kubectl):
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"n": "${{ index }}"}}
    body = {"successWhen": "has(object.data)", "failureWhen": "object.data.n == '2'"}

    run = start(group("main", 3, manifest, {**body, "tolerate": {"failedJobs": 1}})).ends("Succeeded")

    assert [entry["class"] for entry in run.all("jobs")] == ["successful", "successful", "failed"]
    assert leftovers(kubectl) == []


@pytest.mark.parametrize("name", ["benchmark.yaml", "gang.yaml"])
def test_the_example_succeeds(server, namespace, name):
    started = server.cli("run", ROOT / "examples" / name, "--detach", "-n", namespace)

    assert started.code == 0, started.stderr
    Run(server, started.stdout.strip()).ends("Succeeded")


@pytest.mark.alone
@pytest.mark.simulated
@pytest.mark.long
def test_two_thousand_pods_finish_with_exact_counts(start, kubectl):
    run = start(group("main", 2000, failing_below(7), {"tolerate": {"failedJobs": 7}}))

    assert finished(run).ends("Succeeded")["jobs"] == counts(successful=1993, failed=7)
    assert Counter(entry["class"] for entry in run.all("jobs")) == {"successful": 1993, "failed": 7}
    assert Counter(run.outcomes().values()) == {"deleted": 2000}
    assert leftovers(kubectl) == []


@pytest.mark.alone
@pytest.mark.simulated
@pytest.mark.parametrize("pods", [400, pytest.param(2000, marks=pytest.mark.long)])
def test_many_pods_aborted_half_way_leave_none(start, kubectl, pods):
    run = start(group("main", pods, pod_job(FOREVER)))
    wait_for(lambda: run["jobs"]["running"] >= pods / 2, timeout=200)

    assert finished(run.abort()).ends("Aborted")["jobs"] == counts(stopped=pods)
    assert leftovers(kubectl) == []

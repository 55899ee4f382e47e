"""What holds for a run as a whole: its namespace, its hold, onExit, pause, rerun and secrets."""

import base64
import sqlite3

from tests.support.kube import leftovers
from tests.support.waiting import wait_for
from tests.support.workflows import (
    FOREVER,
    apply,
    config_map,
    serial,
    step,
    suspend,
    target,
    task,
    workflow,
)


def exists(kubectl, namespace):
    return bool(kubectl.json("get", "namespace", namespace, "--ignore-not-found"))


def test_an_ephemeral_namespace_inherits_pod_security_and_goes_whatever_it_holds(start, kubectl, namespace):
    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=baseline")
    run = start(task("main", FOREVER), ephemeralNamespace=True)
    own = run.until("main", reason="ExactlyOneJobIsRunning")["namespace"]
    kubectl("create", "configmap", "theirs", f"--namespace={own}")

    assert own == run["namespace"] != namespace
    assert (
        kubectl.json("get", "namespace", own)["metadata"]["labels"]["pod-security.kubernetes.io/enforce"]
        == "baseline"
    )
    run.abort().ends("Aborted")
    assert not exists(kubectl, own)


def test_each_instance_has_its_own_namespace_which_is_gone_before_it_finishes(start, kubectl):
    each = apply("each", config_map("same"), ephemeralNamespace=True, forEach=[1, 2], forEachParallelism=2)
    run = start(serial("main", "each", "hold"), each, suspend("hold"))

    run.until("hold", phase="Running")

    namespaces = {node["namespace"] for node in run.nodes("each") if node["type"] == "Apply"}
    assert [exists(kubectl, name) for name in namespaces] == [False, False]
    run.abort().ends("Aborted")


def test_a_manifest_cannot_leave_an_ephemeral_namespace_unless_allowed(server, start, kubectl, namespace):
    def outside(where):
        return {**config_map("a"), "metadata": {"name": "a", "namespace": where}}

    refusal = server.post(workflow(apply("main", outside(namespace)), ephemeralNamespace=True), namespace)
    rendered_late = start(apply("main", outside("${{ item }}"), forEach=[namespace]), ephemeralNamespace=True)
    allowed = start(
        apply("main", outside(namespace)), ephemeralNamespace=True, safety={"namespaces": [namespace]}
    )

    assert refusal.status_code == 422
    assert "safety.namespaces" in refusal.json()["detail"]
    rendered_late.ends("Failed", "OutsideNamespace")
    allowed.ends("Succeeded")
    assert leftovers(kubectl) == []


def test_a_failed_run_holds_its_objects_but_not_its_patches_until_it_is_aborted(start, server, kubectl):
    kubectl("create", "-f-", input=(theirs := config_map("theirs", a="1")))
    change = step("change", "Patch", patch={"target": target(theirs), "merge": {"data": {"a": "2"}}})

    run = start(serial("main", "change", "fail"), change, task("fail", exit_code=1), keepOnFailure="1h").ends(
        "Failed"
    )

    assert run["cleanup"]["state"] == "held"
    assert sorted(run.outcomes().values()) == ["kept", "restored"]
    assert not kubectl.json("get", "pods")["items"][0]["metadata"].get("finalizers")
    assert kubectl.json("get", "configmap/theirs")["data"] == {"a": "1"}
    assert server.http.delete(f"runs/{run.id}").status_code == 409
    run.abort()
    wait_for(lambda: run["cleanup"]["state"] == "complete")
    assert (run["phase"], run["abort"], leftovers(kubectl)) == ("Failed", None, ["configmap/theirs"])
    assert server.http.delete(f"runs/{run.id}").status_code == 204


def test_abort_passes_through_its_stages_and_on_exit_still_finds_the_objects(start, kubectl):
    settings = config_map("settings")
    run = start(
        serial("main", "make", "work"),
        apply("make", settings),
        task("work", FOREVER),
        serial("exit", "still-there", "report"),
        step("still-there", "Wait", wait={"target": target(settings)}),
        task("report", FOREVER, stdout="${{ run.phase }}"),
        onExit="exit",
    )
    run.until("work", reason="ExactlyOneJobIsRunning")

    run.abort(reason="enough").until("report", reason="ExactlyOneJobIsRunning")
    assert "force" in run["actions"]
    run.abort(force=True, reason="ignored").ends("Aborted")

    stages = [event["data"]["abort"]["stage"] for event in run.all("events") if event["data"].get("abort")]
    assert list(dict.fromkeys(stages)) == ["requested", "reverting", "stopping", "cleaning", "done"]
    assert (run["abort"]["by"], run["abort"]["reason"]) == ("tester", "enough")
    assert run.all("logs", step="report")[0]["text"].strip() == "Aborted"
    assert leftovers(kubectl) == []


def test_pause_resume_and_rerun(start, server):
    approval = step("gate", "Approval", approval={"message": "Go?"}, outputs={"who": "answeredBy"})
    run = start(serial("main", "gate", "after"), approval, suspend("after", "10ms"))
    gate = run.until("gate", message="Waiting for approval: Go?")

    assert run.post("pause").json()["paused"]
    assert run.post(f"nodes/{gate['id']}/approve").status_code == 202
    assert run.post(f"nodes/{gate['id']}/reject").status_code == 409
    run.until("after", phase="Pending", reason="Paused")
    run.post("resume")

    assert run.ends("Succeeded").node("gate")["outputs"] == {"who": "tester"}
    again = type(run)(server, run.post("rerun").json()["id"])
    assert (again.id != run.id, again["revision"]) == (True, run["revision"])
    again.abort().ends("Aborted")


def test_secrets_reach_the_pod_and_nothing_else(server, namespace):
    given, written = "given-marker-7c1f", "written-marker-90aa"
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"key": written}}
    leaks = {"outputs": {"copy": "stdout"}, "expect": ["stdout.startsWith(params.token)", "stdout == ''"]}
    source = workflow(
        serial("main", "make", "leak"),
        apply("make", secret),
        task("leak", stdout=f"${{{{ params.token }}}} {written}", **leaks),
        parameters=[{"name": "token", "secret": True}],
    )

    run = server.submit(source, namespace, token=given).ends("Failed", "ExpectationFailed")

    assert run["message"] == """leak: expected stdout == '' (stdout = "*** ***")"""
    stored = "".join(sqlite3.connect(server.pullcord.home / "pullcord.sqlite3").iterdump())
    shown = str([run.get(), *(run.all(route) for route in ("nodes", "jobs", "events", "logs", "resources"))])
    for marker in (given, written):
        for spelling in (marker, base64.b64encode(marker.encode()).decode(), marker.encode().hex().upper()):
            assert spelling not in stored + shown + server.process.stderr

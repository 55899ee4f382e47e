"""Locks, halt, plan, and the sweep of namespaces."""

import json

import pytest
import yaml

from tests.faults.scene import chosen, fault, pod_fault, server_pod, until_approved
from tests.support.kube import grant
from tests.support.waiting import wait_for
from tests.support.workflows import FOREVER, IMAGE, apply, config_map, serial, step, suspend, task, workflow

# Nothing here depends on containers, so the slower node is spared.
pytestmark = pytest.mark.simulated
GATE = step("gate", "Approval", approval={"message": "Go on?"})


def test_runs_wait_for_a_lock_in_order(scene):
    a, b = f"{scene.namespace}-a", f"{scene.namespace}-b"
    holder = scene.run(GATE, locks=[a])
    leaver = scene.run(GATE, suspend("exit", "1ms"), locks=[a], onExit="exit")
    second, third = scene.run(GATE, locks=[b, a]), scene.run(GATE, locks=[b])
    holder.until("gate", phase="Running")
    wait_for(lambda: second.id.replace("-", "")[:10] in third["message"], what="it to name the run ahead")
    assert [run["phase"] for run in (leaver, second, third)] == ["Pending"] * 3
    assert leaver.abort().ends("Aborted").all("nodes") == []
    for ending, next_one in ((holder, second), (second, third)):
        assert next_one["startedAt"] is None
        scene.release(ending)
        next_one.until("gate", phase="Running")
        assert next_one["startedAt"] >= ending["finishedAt"]
    scene.release(third)


def test_halt_aborts_every_run_and_refuses_new_ones_until_released(scene, pullcord):
    scene.start("web")
    server = pullcord.serve()
    runs = [
        server.submit(document, scene.namespace)
        for document in (until_approved(pod_fault("pod-failure", "web")), workflow(suspend("wait")))
    ]
    wait_for(scene.traces)
    assert server.cli("halt", "--reason", "an incident").code == 0
    assert [(run["phase"], run["abort"]["source"]) for run in runs] == [("Aborted", "halt")] * 2
    assert scene.image("web") == IMAGE
    refused = server.post(workflow(suspend("wait", "1ms")), scene.namespace)
    assert (refused.status_code, "an incident" in refused.text) == (409, True)
    assert server.http.delete("halt").json()["halted"] is False
    server.submit(workflow(suspend("wait", "1ms")), scene.namespace).ends("Succeeded")


def test_halt_without_a_server_ends_the_run_of_a_dead_process(scene, pullcord):
    scene.start("web")
    file = pullcord.file(until_approved(pod_fault("pod-failure", "web")))
    process = pullcord.start("run", file, "-n", scene.namespace, PULLCORD_LEASE="2s")
    wait_for(scene.traces, 60)
    process.kill()
    halted = pullcord("halt", "-o", "json")
    assert (halted.code, [run["phase"] for run in halted.json()["runs"]]) == (0, ["Aborted"])
    assert scene.image("web") == IMAGE


def test_plan_shows_what_would_happen_and_changes_nothing(scene):
    scene.start("web", server_pod("web-2", {"app": "web"}))
    steps = [apply("make", config_map("settings")), pod_fault("pod-kill", "web")]
    document = workflow(serial("main", "make", "fault"), *steps, safety={"maxTargets": 1})
    shown = scene.server.cli("plan", scene.server.pullcord.file(document), "-n", scene.namespace)
    assert shown.code == 0, shown.stderr
    for words in ("create  ConfigMap settings", "2 now: web, web-2", "SafetyLimit"):
        assert words in shown.stdout
    assert len(scene.pods()) == 2
    assert scene.kubectl.json("get", "cm", "settings", "--ignore-not-found") is None
    assert scene.server.http.get("runs", params={"namespace": scene.namespace}).json()["results"] == []


def test_plan_and_run_name_the_same_missing_permissions_and_kinds(scene, pullcord, sandbox):
    token = grant(scene.kubectl, scene.namespace, "get,list", "pods")
    settings = yaml.safe_load(sandbox.kubeconfig.read_text())
    settings["users"][0]["user"] = {"token": token}
    limited = pullcord.folder / "limited.kubeconfig"
    limited.write_text(json.dumps(settings))
    absent = {"apiVersion": "absent.example.com/v1", "kind": "Gadget", "metadata": {"name": "one"}}
    java = fault("JVMChaos", {"action": "gc", **chosen("web")}, "java", deadline="1s")
    file = pullcord.file(
        workflow(
            serial("main", "make", "fault", "java"), apply("make", absent), pod_fault("pod-kill", "web"), java
        )
    )
    planning, running = (
        pullcord.start(command, file, "-n", scene.namespace, "-o", "json", KUBECONFIG=str(limited))
        for command in ("plan", "run")
    )
    problems = planning.wait().json()["problems"]
    assert (planning.code, running.wait().code) == (2, 2)
    assert running.json()["error"].splitlines() == problems
    for words in (
        "install Chaos Mesh",
        "does not serve Gadget",
        f"may not delete pods in {scene.namespace};",
    ):
        assert sum(words in problem for problem in problems) == 1


def test_sweep_deletes_an_ephemeral_namespace_only_once_its_run_is_dead(scene, pullcord):
    file = pullcord.file(workflow(task("work", FOREVER), ephemeralNamespace=True))

    def started(lifetime):
        process = pullcord.start("run", file, "-n", scene.namespace, PULLCORD_NAMESPACE_TTL=lifetime)
        own = process.wait_for_output(r"Run \w+ of test in namespace ([-\w]+)")[1]
        wait_for(lambda: scene.kubectl.json("get", "pods", "-n", own)["items"])
        return process, own

    # A lifetime that can be waited out also runs out while a live process stalls, so there are two runs.
    (alive, spared), (process, own) = started("1h"), started("2s")

    def annotations():
        return scene.kubectl.json("get", "namespace", own)["metadata"]["annotations"]

    def swept(namespace):
        entries = pullcord("sweep", "--namespaces", "-n", namespace, "-o", "json").json()["entries"]
        return [(entry["name"], entry["outcome"]) for entry in entries]

    first = annotations()
    wait_for(lambda: annotations() != first, what="a renewal")
    assert swept(spared) == []
    alive.popen.terminate()
    process.kill()
    assert wait_for(lambda: swept(own), 60) == [(own, "deleted")]
    assert scene.kubectl.json("get", "namespace", own, "--ignore-not-found") is None
    alive.wait()

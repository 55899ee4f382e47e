"""The faults and the patch that explorations rely on."""

import pytest

from tests.faults.scene import Scene, chosen, network
from tests.faults.test_network import SERVICE
from tests.support.waiting import wait_for
from tests.support.workflows import deployment, serial, step, workflow


@pytest.mark.real
def test_a_refusal_fails_calls_at_once_and_an_observer_sees_short_ones(server, kubectl, namespace):
    scene = Scene(server, kubectl, namespace)
    scene.start("web", "db", SERVICE)
    wait_for(lambda: scene.reaches("web", "db"))

    run = scene.hold(network("refuse", "web", target=chosen("db")))
    said = kubectl("exec", "web", "-c", "main", "--", "sh", "-c", "wget -q -O- http://db:8080/ 2>&1; true")
    scene.release(run)
    assert ("refused" in said, run.node("fault")["evidence"]) == (True, {"connectionsRefused": 1}), said

    everyone = {"labelSelectors": {}, "pods": {namespace: ["web", "db"]}}
    run = scene.hold(network("observe", "web", selector=everyone, mode="all"))
    assert scene.reaches("web", scene.address("db"))
    call = f"{scene.address('web')}>{scene.address('db')}:8080"
    wait_for(lambda: (run.node("fault")["evidence"] or {}).get(call), what=call)
    scene.release(run)
    assert scene.traces() == []


def test_a_restored_restart_and_a_strategic_patch_leave_the_spec_as_it_was(server, kubectl, namespace):
    kubectl("apply", "-f-", input=deployment("web"))
    kubectl("rollout", "status", "deployment/web")
    before = kubectl.json("get", "deployment", "web")["spec"]
    (container,) = before["template"]["spec"]["containers"]
    change = {
        "spec": {"template": {"spec": {"containers": [{"name": container["name"], "workingDir": "/tmp"}]}}}
    }
    steps = [
        step(
            "roll",
            "WorkloadChaos",
            workloadChaos={"action": "restart", "workloads": ["deploy/web"], "restore": True},
        ),
        step(
            "patch",
            "Patch",
            patch={
                "target": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
                "strategic": change,
            },
        ),
        step("gate", "Approval"),
    ]

    run = server.submit(workflow(serial("main", "roll", "patch", "gate"), *steps), namespace)

    run.until("gate", timeout=120, reason="AwaitingApproval")
    patched = kubectl.json("get", "deployment", "web")["spec"]["template"]["spec"]["containers"]
    assert patched == [{**container, "workingDir": "/tmp"}]
    assert run.approve("gate").ends("Succeeded").node("roll")["evidence"] == {
        "podsRestarted": before["replicas"]
    }
    assert kubectl.json("get", "deployment", "web")["spec"] == before

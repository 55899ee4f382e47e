"""Stress, container-kill and pod-failure, measured from inside real containers."""

import pytest

from tests.faults.scene import pod_fault, server_pod, stress, until_approved
from tests.support.waiting import wait_for
from tests.support.workflows import IMAGE

pytestmark = pytest.mark.real
# In a pod that shares its process namespace: the clock ticks of all its processes, over one second.
TICKS = (
    "ticks() { cat /proc/[0-9]*/stat 2>/dev/null | awk '{ sum += $14 + $15 } END { print sum }'; }; "
    "a=$(ticks); sleep 1; echo $(($(ticks) - a))"
)
RESIDENT_KB = "cat /proc/[0-9]*/status 2>/dev/null | awk '/^VmRSS/ { sum += $2 } END { print sum }'"


def test_cpu_stress_uses_the_processor_until_it_ends(scene):
    scene.start(server_pod("web", shareProcessNamespace=True))
    assert int(scene.shell("web", TICKS)) < 5
    run = scene.hold(stress("web", cpu={"workers": 1, "load": 100}))
    wait_for(lambda: int(scene.shell("web", TICKS)) >= 15, what="processor use")
    scene.release(run)
    assert int(scene.shell("web", TICKS)) < 5
    assert "stress-ng" not in scene.shell("web", "cat /proc/[0-9]*/comm")
    assert scene.traces() == []


def test_memory_stress_takes_its_share_of_the_limit_under_restricted_pod_security(scene):
    scene.kubectl("label", "namespace", scene.namespace, "pod-security.kubernetes.io/enforce=restricted")
    user = {"runAsNonRoot": True, "runAsUser": 65534, "seccompProfile": {"type": "RuntimeDefault"}}
    pod = server_pod("web", shareProcessNamespace=True, securityContext=user)
    pod["spec"]["containers"][0] |= {
        "resources": {"limits": {"memory": "256Mi"}},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    scene.start(pod)
    run = scene.hold(stress("web", memory={"workers": 2, "size": "50%"}))
    wait_for(lambda: 125_000 < int(scene.shell("web", RESIDENT_KB)) < 190_000, what="128 MiB in use")
    scene.release(run)
    assert int(scene.shell("web", RESIDENT_KB)) < 30_000


def test_stress_options_reach_no_shell(scene):
    scene.start("web")
    options = ["--cpu-method $(FAULT_ID);touch"]
    run = scene.run(stress("web", {"deadline": "1m"}, cpu={"workers": 1, "options": options}))
    run.ends("Failed", "InjectionFailed")
    assert "stress-ng" in run["message"]
    assert scene.traces() == []


def test_container_kill_restarts_only_the_named_container(scene):
    pod = server_pod("web")
    pod["spec"]["containers"].append({"name": "side", "image": IMAGE, "command": ["sleep", "1000"]})
    scene.start(pod)
    for container in ("main", "side"):
        scene.shell("web", "touch /tmp/first-life", container)
    kill = pod_fault("container-kill", "web", body={"containerNames": ["main"]})
    run = scene.server.submit(until_approved(kill), scene.namespace)
    run.until("gate", phase="Running")
    wait_for(lambda: list(scene.pods()) == ["web"], what="the privileged helper to go before the run ends")
    assert scene.release(run).outcomes()["Pod", "web"] == "irreversible"
    scene.await_ready("web")
    main, side = scene.pod("web")["status"]["containerStatuses"]
    assert (main["restartCount"], main["lastState"]["terminated"]["exitCode"], side["restartCount"]) == (
        1,
        137,
        0,
    )
    assert "first-life" not in scene.shell("web", "ls /tmp")
    assert "first-life" in scene.shell("web", "ls /tmp", "side")


def test_pod_failure_stops_requests_until_it_ends(scene):
    scene.start("web", "db")
    db = scene.address("db")
    run = scene.hold(pod_fault("pod-failure", "db"))
    assert not scene.reaches("web", db)
    assert not scene.pod("db")["status"]["containerStatuses"][0]["ready"]
    scene.release(run)
    wait_for(lambda: scene.reaches("web", db), 60, what="db to answer again")

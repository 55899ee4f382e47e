"""Limits on the blast radius, and what is refused before a run starts."""

import pytest

from tests.faults.scene import chosen, fault, network, pod_fault, server_pod
from tests.support.waiting import wait_for
from tests.support.workflows import IMAGE, dag, deployment, serial, step, workflow

# Nothing here depends on containers, so the slower node is spared.
pytestmark = pytest.mark.simulated
PROTECTED = "pullcord.dev/protected"


def webs(count):
    return [server_pod(f"web-{number}", {"app": "web", "own": str(number)}) for number in range(count)]


def failure_of(number, name="fault", **fields):
    return pod_fault(
        "pod-failure", "", name, {"selector": {"labelSelectors": {"own": str(number)}}}, **fields
    )


def test_max_targets_counts_the_faults_of_other_runs_until_they_end(scene):
    scene.start(*webs(2))
    first = scene.hold(failure_of(0))
    second = scene.run(failure_of(1, deadline="1m"), safety={"maxTargets": 1}).ends("Failed", "SafetyLimit")
    assert "1 of them by other faults" in second["message"]
    assert (second.outcomes(), scene.image("web-1")) == ({}, IMAGE)
    scene.release(first)
    scene.release(scene.hold(failure_of(1), safety={"maxTargets": 1}))


def test_faults_that_start_together_cannot_pass_a_limit_together(scene):
    scene.start(*webs(4))
    faults = [failure_of(number, f"f{number}", background=True, allowFailure=True) for number in range(4)]
    limits = {"minHealthy": "50%", "healthySelector": chosen("web")["selector"]}
    # A Parallel would start its background steps one by one.
    together = dag("all", f0=[], f1=[], f2=[], f3=[], gate=[])
    run = scene.run(together, *faults, step("gate", "Approval"), safety=limits)

    def reasons():
        return sorted(node["reason"] for node in run.all("nodes") if node["type"] == "PodChaos")

    wait_for(lambda: sum(reason in ("Injected", "SafetyLimit") for reason in reasons()) == 4)
    run.approve("gate").ends("Succeeded")
    assert reasons() == ["EndedAsPlanned"] * 2 + ["SafetyLimit"] * 2
    assert len(run.outcomes()) == 2


def test_a_workflow_cannot_loosen_the_servers_limits(scene, pullcord):
    scene.start(*webs(2))
    server = pullcord.serve(PULLCORD_SAFETY_MAX_TARGETS="1", PULLCORD_SAFETY_NAMESPACES=scene.namespace)
    loose = {"maxTargets": 5, "namespaces": ["default"]}
    run = server.submit(workflow(pod_fault("pod-kill", "web"), safety=loose), scene.namespace)
    assert "PULLCORD_SAFETY_MAX_TARGETS" in run.ends("Failed", "SafetyLimit")["message"]
    elsewhere = pod_fault("pod-kill", "", body={"selector": {"pods": {"default": ["no-such-pod"]}}})
    assert (
        "PULLCORD_SAFETY_NAMESPACES" in server.post(workflow(elsewhere, safety=loose), scene.namespace).text
    )
    assert len(scene.pods()) == 2


def test_protected_pods_are_never_drawn(scene):
    guarded = deployment("web")
    guarded["metadata"]["labels"] = {PROTECTED: "true"}
    own, ours = {"app": "web", PROTECTED: "true"}, {"app": "web", "app.kubernetes.io/name": "pullcord"}
    scene.start(guarded, server_pod("labelled", own), server_pod("ours", ours), *webs(2))
    scene.kubectl("rollout", "status", "deployment/web")
    run = scene.run(pod_fault("pod-kill", "web")).ends("Succeeded")
    assert {name for _, name in run.outcomes()} == {"web-0", "web-1"}
    scene.start("plain")
    scene.kubectl("label", "namespace", scene.namespace, f"{PROTECTED}=true")
    assert (
        "only protected pods"
        in scene.run(pod_fault("pod-kill", "plain")).ends("Failed", "NoTargets")["message"]
    )


@pytest.mark.parametrize(
    ("selector", "spec", "words"),
    [
        ({}, {}, "an empty selector"),
        ({"pods": {"kube-system": ["no-such-pod"]}}, {}, "never targets"),
        ({"pods": {"default": ["no-such-pod"]}}, {"ephemeralNamespace": True}, "safety.namespaces"),
    ],
)
def test_a_selector_that_reaches_too_far_is_refused(scene, selector, spec, words):
    assert words in scene.refusal(pod_fault("pod-kill", "", body={"selector": selector}), **spec)


def test_an_empty_selector_is_allowed_under_an_ephemeral_namespace(scene):
    scene.start("web")
    everything = pod_fault("pod-kill", "", body={"selector": {}})
    scene.run(serial("main", "fault", ephemeralNamespace=True), everything).ends("Failed", "NoTargets")
    assert list(scene.pods()) == ["web"]


def test_a_selector_known_only_at_its_step_is_checked_there(scene):
    late = pod_fault(
        "pod-kill", "", body={"selector": {"pods": {"kube-system": ["${{ item }}"]}}}, forEach=["no-such-pod"]
    )
    scene.run(late).ends("Failed", "SafetyLimit")


def test_pod_security_that_forbids_a_fault_is_named_beforehand(scene):
    scene.kubectl("label", "namespace", scene.namespace, "pod-security.kubernetes.io/enforce=baseline")
    cut = network("partition", "web", fields={"deadline": "1s"})
    assert "level baseline forbids" in scene.refusal(cut, ephemeralNamespace=True)
    kill = fault("PodChaos", {"action": "container-kill", "containerNames": ["main"], **chosen("web")})
    assert "PULLCORD_HELPER_NAMESPACE" in scene.refusal(kill)

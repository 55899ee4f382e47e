"""Every effect, and every recovery, is measured from inside the pods."""

import re

import pytest

from tests.faults.scene import chosen, network, server_pod, until_approved
from tests.support.product import Pullcord
from tests.support.waiting import wait_for
from tests.support.workflows import workflow

pytestmark = pytest.mark.real
SERVICE = {
    "apiVersion": "v1",
    "kind": "Service",
    "metadata": {"name": "db"},
    "spec": {"selector": {"app": "db"}, "ports": [{"port": 8080}]},
}


def bandwidth(kilobytes):
    return {"rate": f"{kilobytes}kbps", "limit": 1_000_000, "buffer": 10_000}


def test_partition_cuts_only_its_target_also_through_a_service(scene):
    scene.start("web", "db", "other", SERVICE)
    db, other = scene.address("db"), scene.address("other")
    wait_for(lambda: scene.reaches("web", "db"))
    run = scene.hold(network("partition", "web", target=chosen("db")))
    assert not scene.reaches("web", db)
    assert not scene.reaches("web", "db")
    assert scene.reaches("web", other)
    assert scene.reaches("other", db)
    scene.release(run)
    assert scene.reaches("web", "db")
    assert scene.traces() == []
    assert all("stays in the pod's spec" in entry["message"] for entry in run.get("receipt")["entries"])


def test_partition_from_everywhere_spares_loopback_and_names_are_resolved_in_the_pod(scene):
    scene.start("web", "db", SERVICE)
    wait_for(lambda: scene.reaches("web", "db"))
    run = scene.hold(network("partition", "db", direction="from"))
    assert not scene.reaches("web", "db")
    assert scene.reaches("db", "127.0.0.1")
    run.abort().ends("Aborted")
    run = scene.hold(network("partition", "web", externalTargets=["db"]))
    assert not scene.reaches("web", "db")
    assert scene.reaches("web", scene.address("db"))
    scene.release(run)
    assert scene.reaches("web", "db")


def test_loss_drops_about_its_share(scene):
    scene.start("web", "db")
    ping = f"ping -q -c 100 -i 0.01 -W 1 {scene.address('db')}; true"

    def lost():
        return int(re.search(r"(\d+)% packet loss", scene.shell("web", ping))[1])

    run = scene.hold(network("loss", "web", loss={"loss": "50"}, target=chosen("db")))
    assert 25 <= lost() <= 75
    scene.release(run)
    assert lost() == 0


@pytest.mark.parametrize("first", ["general", "aimed"])
def test_overlapping_faults_each_undo_their_own_part(scene, first):
    """400 kB take 1 s at the general limit and 2.5 s at the one aimed at web."""
    scene.start("web", "db", "other", "cut-a", "cut-b")
    db, cut = scene.address("db"), {"general": scene.address("cut-a"), "aimed": scene.address("cut-b")}
    limits = {
        "general": scene.hold(network("bandwidth", "db", bandwidth=bandwidth(400))),
        "aimed": scene.hold(network("bandwidth", "db", bandwidth=bandwidth(160), target=chosen("web"))),
    }
    cuts = {key: scene.hold(network("partition", "db", externalTargets=[cut[key]])) for key in cut}
    assert scene.seconds_to_fetch("web", db) > 2.2
    assert 0.9 < scene.seconds_to_fetch("other", db) < 2.2
    [second] = cut.keys() - {first}
    for runs in (limits, cuts):
        scene.release(runs[first])
    if first == "general":
        assert scene.seconds_to_fetch("web", db) > 2.2
        assert scene.seconds_to_fetch("other", db) < 0.9
    else:
        assert 0.9 < scene.seconds_to_fetch("web", db) < 2.2
    assert "yes" in scene.shell("db", f"ping -c1 -W1 {cut[first]} >/dev/null && echo yes")
    assert not scene.shell("db", f"ping -c1 -W1 {cut[second]} >/dev/null 2>&1 && echo yes; true")
    for runs in (limits, cuts):
        scene.release(runs[second])
    assert scene.seconds_to_fetch("web", db) < 0.9
    assert scene.traces() == []
    assert scene.rules("db") == []


def test_reordering_works_or_says_that_the_kernel_lacks_netem_and_leaves_nothing(scene):
    scene.start("web", "db")
    delay = {
        "latency": "300ms",
        "jitter": "1ms",
        "correlation": "25",
        "reorder": {"reorder": "1", "gap": 100},
    }
    run = scene.run(network("delay", "web", fields={"deadline": "1m"}, delay=delay, target=chosen("db")))
    wait_for(lambda: run["finishedAt"] or any(node["injectedAt"] for node in run.nodes("fault")))
    if run["finishedAt"]:
        run.ends("Failed", "InjectionFailed")
        assert "load sch_netem" in run["message"]
    else:
        assert scene.seconds_to_fetch("web", scene.address("db")) > 0.5
        run.abort().ends("Aborted")
    assert scene.traces() == []
    assert scene.rules("web") == []


def test_rules_that_outlive_their_container_are_removed_by_another(scene):
    scene.start(server_pod("web", shareProcessNamespace=True), "db")
    run = scene.hold(network("partition", "web"))
    [carrier] = scene.pod("web")["spec"]["ephemeralContainers"]
    scene.shell("web", f"kill -KILL {scene.shell('web', 'cat /tmp/pid', carrier['name'])}")
    run.ends("Failed", "FaultLost")
    assert scene.reaches("web", scene.address("db"))
    assert scene.traces() == []


def test_partition_heals_at_its_deadline_with_pullcord_dead(scene, pullcord):
    scene.start("web", "db")
    db = scene.address("db")
    file = pullcord.file(workflow(network("partition", "web", fields={"deadline": "10s"})))
    process = pullcord.start("run", file, "-n", scene.namespace)
    wait_for(lambda: not scene.reaches("web", db), 60, what="the partition")
    process.kill()
    assert not scene.reaches("web", db)
    wait_for(lambda: scene.reaches("web", db), 15, what="the partition to heal")
    assert scene.rules("web") == []
    assert pullcord("sweep", "-n", scene.namespace).code == 0
    assert scene.traces() == []


def test_abort_at_each_stage_of_an_injection_leaves_no_fault(scene):
    scene.start("web", "db")
    db = scene.address("db")

    def containers(part, field):
        return scene.pod("web")[part].get(field, [])

    stages = {
        "submitted": lambda before: True,
        "added": lambda before: len(containers("spec", "ephemeralContainers")) > before,
        "running": lambda before: any(
            "running" in c["state"] for c in containers("status", "ephemeralContainerStatuses")
        ),
    }
    for stage, reached in stages.items():
        before = len(containers("spec", "ephemeralContainers"))
        run = scene.run(network("partition", "web", fields={"deadline": "1h"}, target=chosen("db")))
        wait_for(lambda: reached(before), what=stage)  # noqa: B023
        run.abort().ends("Aborted")
        assert scene.reaches("web", db), stage
    assert scene.rules("web") == scene.rules("db") == []


@pytest.mark.parametrize("write", ["expires_at", "ephemeralcontainers"])
def test_a_write_that_got_no_answer_cannot_land_after_the_abort(scene, api_proxy, tmp_path, write):
    scene.start("web")
    api_proxy.delay_writes(write)
    with Pullcord(tmp_path / "slow", api_proxy.kubeconfig, PULLCORD_LATE_WRITE_WINDOW="1h") as slow:
        run = slow.serve().submit(until_approved(network("partition", "web")), scene.namespace)
        wait_for(lambda: api_proxy.delayed)
        run.abort().ends("Aborted")

    assert set(api_proxy.deliver()) == {409}
    # The container comes before the annotation. It was never armed, so it has changed nothing.
    pod = scene.pod("web")
    assert len(pod["spec"].get("ephemeralContainers", [])) == (1 if write == "expires_at" else 0)
    assert "fault.pullcord.dev" not in str(pod["metadata"].get("annotations"))
    assert scene.rules("web") == []


def test_host_network_pods_are_refused(scene):
    idle = server_pod("node-agent", hostNetwork=True)
    idle["spec"]["containers"][0]["command"] = ["sleep", "1000"]
    scene.start(idle)
    run = scene.run(network("partition", "node-agent", fields={"deadline": "1m"})).ends(
        "Failed", "UnsuitableTarget"
    )
    assert "the node's network" in run["message"]
    assert "ephemeralContainers" not in scene.pod("node-agent")["spec"]


def test_an_image_that_never_comes_does_not_hold_up_an_abort(scene, pullcord):
    """Field report 3. The kubelet refuses this name, so it asks no registry."""
    scene.start("web")
    server = pullcord.serve(PULLCORD_FAULT_IMAGE="localhost/NO-IMAGE", PULLCORD_STUCK_GRACE="1h")
    run = server.submit(workflow(network("partition", "web", fields={"deadline": "1h"})), scene.namespace)
    wait_for(lambda: any("InvalidImageName" in node["message"] for node in run.nodes("fault")))
    run.abort().ends("Aborted", timeout=15)
    assert run.node("fault")["injectedAt"] is None
    assert scene.traces() == []

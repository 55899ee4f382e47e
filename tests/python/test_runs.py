import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import pullcord
from tests.artifacts.steps import shell
from tests.faults.scene import chosen
from tests.support.kube import leftovers
from tests.support.product import ROOT
from tests.support.waiting import wait_for
from tests.support.workflows import (
    IMAGE,
    apply,
    config_map,
    deployment,
    serial,
    step,
    suspend,
    task,
    workflow,
)

HELD = workflow(serial("main", "sign", "nap"), apply("sign", config_map("sign")), suspend("nap"))


def test_a_file_is_planned_and_run_with_parameters(client, kubectl, monkeypatch):
    monkeypatch.chdir(ROOT / "examples")

    plan = client.plan("hello.yaml")
    run = client.run("hello.yaml", params={"who": "Zoë"})

    assert plan.runnable
    assert [(each.step, each.action, each.kind) for each in plan.actions] == [
        (name, "create", "Pod") for name in ("greet", "host", "clock")
    ]
    assert run.succeeded, run.explain()
    assert (run.document["parameters"], run.step("greet").results["exitCode"]) == ({"who": "Zoë"}, 0)
    assert run.started_at <= run.step("greet").finished_at <= run.finished_at
    assert [entry.outcome for entry in run.receipt.entries] == ["deleted"] * 3
    assert 'name="greet"' in run.junit()
    assert leftovers(kubectl) == []


def test_a_failed_run_is_a_result_that_explains_itself(client):
    steps = [
        task("count", stdout="n=7", forEach=["a", "b"], metrics={"n": {"regex": "n=([0-9]+)"}}),
        task("broken", exit_code=3, stdout="oh no", retry={"limit": 1, "backoff": {"duration": "10ms"}}),
    ]

    run = client.run(workflow(serial("main", "count", "broken"), *steps))

    assert (run.succeeded, run.phase, run.receipt.verified) == (False, "Failed", True)
    assert [(each.items["item"], each.metrics) for each in run.steps if each.name == "count"] == [
        (name, {"n": 7}) for name in "ab"
    ]
    assert run.step("broken").results["exitCode"] == 3
    assert run.logs("broken").split() == ["oh", "no"] * 2
    assert "✗ broken" in run.explain()
    assert "Cleanup verified" in run.explain()
    for name, words in (("count", "2 steps named"), ("absent", "it has main, ")):
        with pytest.raises(pullcord.NotFound, match=words):
            run.step(name)


def test_a_handle_follows_a_run_and_aborts_it(client, kubectl):
    handle, seen, run = client.start(HELD), [], None
    for event in handle.events():
        seen.append(event.seq)
        if not run and event.type == "node" and event.data["reason"] == "Suspended":
            assert leftovers(kubectl) == ["configmap/sign"]
            with pytest.raises(pullcord.StillRunning):
                handle.wait(0.01)
            run = client.attach(handle.id[:8]).abort("enough")

    assert (run.phase, run.receipt.verified, leftovers(kubectl)) == ("Aborted", True, [])
    assert "enough" in run.message
    assert seen == list(range(1, run.document["seq"] + 1))
    assert handle.abort().finished_at == handle.wait(0).finished_at == run.finished_at
    with pytest.raises(pullcord.NotFound):
        client.attach("ffffffffffff")


def test_closing_a_client_aborts_its_runs_and_no_others(client, kubectl, namespace):
    other = client.start(workflow(suspend("nap")))
    with client.within(namespace) as part:
        handle = part.start(HELD)
        wait_for(lambda: leftovers(kubectl))

    assert (handle.get().phase, other.get().document["abort"], leftovers(kubectl)) == ("Aborted", None, [])


def test_a_fault_is_in_place_within_its_block_and_gone_after_it(client, scene, namespace):
    scene.start("web")

    with client.pod_failure("app=web") as fault:
        assert scene.image("web") != IMAGE
        assert fault.targets == (f"{namespace}/web",)

    assert (scene.image("web"), scene.traces()) == (IMAGE, [])
    assert fault.run.succeeded
    assert fault.evidence.containers_down == 1


def test_an_exception_passes_through_after_the_cleanup(client, scene):
    scene.start("web")

    with pytest.raises(ValueError, match="hunter2"), client.pod_failure("app=web") as fault:
        raise ValueError("hunter2")

    assert (scene.image("web"), scene.traces()) == (IMAGE, [])
    assert (fault.run.phase, fault.run.receipt.recovery) == ("Aborted", "ready")
    assert "ValueError" in fault.run.message
    assert "hunter2" not in str(fault.run.document)


def test_a_fault_with_no_targets_never_enters_its_block(client):
    with pytest.raises(pullcord.RunFailed, match="NoTargets") as raised, client.pod_kill("app=absent"):
        pytest.fail("entered")

    assert raised.value.run.reason == "NoTargets"


@pytest.mark.parametrize("interference", ["abort", "approve"])
def test_a_block_that_someone_ends_early_does_not_pass(client, kubectl, interference):
    def interfere(block):
        run = block.run
        gate = next(node["id"] for node in run.document["nodes"] if node["type"] == "Approval")
        client.request(
            "POST", f"runs/{run.id}/" + (f"nodes/{gate}/" * (interference != "abort")) + interference
        )
        client.attach(run.id).wait()

    with pytest.raises(pullcord.RunFailed, match="ended before"), client.apply(config_map("sign")) as block:
        interfere(block)

    assert leftovers(kubectl) == []


@pytest.mark.long
def test_what_is_applied_is_ready_can_be_changed_and_goes(client, kubectl):
    with client.apply([deployment("web", 2), config_map("sign", text="${HOME} 😀")]):
        assert kubectl.json("get", "deployment", "web")["status"]["readyReplicas"] == 2
        assert kubectl.json("get", "configmap", "sign")["data"] == {"text": "${HOME} 😀"}
        with client.scale("deployment/web", replicas=0):
            assert kubectl.json("get", "deployment", "web")["spec"]["replicas"] == 0
        assert kubectl.json("get", "deployment", "web")["spec"]["replicas"] == 2

    assert leftovers(kubectl) == []


@pytest.mark.long
def test_blocks_in_threads_do_not_mix(client, kubectl):
    def use(name):
        with client.apply(config_map(name)) as block:
            assert f"configmap/{name}" in leftovers(kubectl)
        return [entry.name for entry in block.run.receipt.entries]

    names = [f"sign-{number}" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(use, names)) == [[name] for name in names]
    assert leftovers(kubectl) == []


@pytest.mark.long
def test_a_block_ends_after_at_most(client, kubectl):
    with (
        pytest.raises(pullcord.RunFailed, match="Timeout"),
        client.apply(config_map("sign"), at_most="3s") as block,
    ):
        wait_for(lambda: block.run.finished_at)

    assert leftovers(kubectl) == []


@pytest.mark.long
def test_a_held_check_that_fails_fails_its_block(client, kubectl):
    target = {"apiVersion": "v1", "kind": "ConfigMap", "name": "sign"}
    body = {"type": "Resource", "mode": "Continuous", "failureThreshold": 1, "resource": {"target": target}}
    kubectl("create", "configmap", "sign")

    with pytest.raises(pullcord.RunFailed, match="there is no ConfigMap sign"):  # noqa: SIM117
        with client.hold(step("check", "StatusCheck", statusCheck=body | {"intervalSeconds": 0.2})):
            kubectl("delete", "configmap", "sign")


@pytest.mark.long
def test_a_fault_that_happens_once_can_be_held_too(client, scene):
    scene.start("web")

    with client.hold(step("kill", "PodChaos", podChaos={"action": "pod-kill", **chosen("web")})) as fault:
        wait_for(lambda: not scene.pods())

    assert fault.evidence.pods_killed == 1


@pytest.mark.long
@pytest.mark.real
def test_a_fault_that_did_nothing_warns(client, scene):
    scene.start("web", "db")

    with pytest.warns(pullcord.RunWarning, match="not seen to do anything"):  # noqa: SIM117
        with client.partition("app=web", to="app=db"):
            pass


@pytest.mark.long
def test_a_cleanup_that_is_not_confirmed_comes_before_the_blocks_own_exception(
    sandbox, kubectl, namespace, tmp_path, monkeypatch
):
    monkeypatch.setenv("PULLCORD_HOME", str(tmp_path))
    stuck = config_map("sign")
    stuck["metadata"]["finalizers"] = ["example.com/hold"]

    with pullcord.Client(kubeconfig=sandbox.kubeconfig, namespace=namespace, cleanup_timeout=1) as client:
        with pytest.raises(pullcord.CleanupIncomplete, match="ConfigMap") as raised, client.apply(stuck):
            raise ValueError
        assert isinstance(raised.value.__context__, ValueError)
        kubectl("patch", "configmap", "sign", "--type=merge", "-p", '{"metadata": {"finalizers": null}}')
        client.attach(raised.value.run.id).wait(120)


def test_a_folder_is_applied(client, kubectl, tmp_path):
    for name in ("one", "two"):
        (tmp_path / f"{name}.yaml").write_text(json.dumps(config_map(name)))

    with client.apply(tmp_path):
        assert leftovers(kubectl) == ["configmap/one", "configmap/two"]

    assert leftovers(kubectl) == []


@pytest.mark.long
@pytest.mark.real
def test_a_runs_artifacts_are_listed_and_saved(client, tmp_path):
    run = client.run(workflow(shell("bench", "echo 42 > /out/p99", {"result": "/out/p99"})))

    assert [(each.step, each.name, each.size) for each in run.artifacts()] == [("bench", "result", 3)]
    assert [path.read_text() for path in run.save_artifacts(tmp_path, "result")] == ["42\n"]
    with pytest.raises(pullcord.NotFound, match="it has result"):
        run.artifacts("reslt")

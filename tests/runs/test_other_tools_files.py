"""What `run` and `plan` make of files that were written for kubectl."""

import json

from tests.support.product import Run
from tests.support.workflows import deployment


def experiment(name, action):
    spec = {"action": action, "mode": "all", "selector": {"labelSelectors": {"app": name}}}
    head = {"apiVersion": "chaos-mesh.org/v1alpha1", "kind": "PodChaos", "metadata": {"name": name}}
    return {**head, "spec": spec}


def test_experiments_run_side_by_side_and_an_endless_one_until_the_abort(server, namespace):
    documents = [
        deployment("a"),
        deployment("b"),
        experiment("a", "pod-failure"),
        experiment("b", "pod-kill"),
    ]
    file = server.pullcord.file("\n---\n".join(map(json.dumps, documents)))

    command = server.cli("run", file, "-n", namespace, "--detach")

    assert "Note: a has no duration, so it lasts until the run is aborted" in command.stderr
    run = Run(server, command.stdout.strip())
    run.until("b", phase="Succeeded")
    run.until("a", phase="Running", reason="Injected")
    run.abort().ends("Aborted")


def test_the_plan_names_the_tool_that_an_object_is_for(server, namespace):
    source = "apiVersion: core.oam.dev/v1beta1\nkind: Application\nmetadata: {name: shop}"

    plan = server.http.post("plan", json={"source": source, "namespace": namespace}).json()

    [problem] = plan["problems"]
    assert "It is for KubeVela" in problem
    assert "pullcord only applies it" in plan["warnings"][0]

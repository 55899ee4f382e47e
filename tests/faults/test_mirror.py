"""Workflows that Chaos Mesh runs. The tests play its controller."""

import json

import pytest

from tests.support.product import Run
from tests.support.waiting import wait_for

CRDS = ("workflows", "workflownodes")
START = "2025-01-01T00:00:00Z"
# Every server on the cluster would list these workflows, and another test's halt would abort them.
pytestmark = [pytest.mark.usefixtures("crds"), pytest.mark.alone, pytest.mark.simulated]


def create(scene, kind, name, spec, **labels):
    metadata = {
        "name": name,
        "labels": {f"chaos-mesh.org/{key.replace('_', '-')}": labels[key] for key in labels},
    }
    manifest = {"apiVersion": "chaos-mesh.org/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
    scene.kubectl("create", "-f", "-", input=manifest)


def set_condition(scene, kind, name, condition, reason="Because", **more):
    body = {"status": {"conditions": [{"type": condition, "status": "True", "reason": reason}], **more}}
    scene.kubectl("patch", kind, name, "--subresource=status", "--type=merge", f"--patch={json.dumps(body)}")


@pytest.fixture
def run(scene):
    create(
        scene,
        "Workflow",
        "theirs",
        {"entry": "main", "templates": [{"name": "main", "templateType": "Serial"}]},
    )
    for name, kind, parent in (("pause", "Suspend", "main-1"), ("main", "Serial", "theirs")):
        spec = {"templateName": name, "workflowName": "theirs", "type": kind, "startTime": START}
        create(scene, "WorkflowNode", f"{name}-1", spec, workflow="theirs", controlled_by=parent)
    [listed] = wait_for(
        lambda: scene.server.http.get("runs", params={"namespace": scene.namespace}).json()["results"]
    )
    mirrored = Run(scene.server, listed["id"])
    for template in ("main", "pause"):
        mirrored.until(template, phase="Running")
    return mirrored


def test_it_is_a_read_only_run_that_follows_its_nodes(scene, run):
    assert (run["name"], run["mirrored"], run["actions"]) == ("theirs", True, ["abort"])
    assert run.node("pause")["parent"] == run.node("main")["id"]
    assert (run.post("pause").status_code, run.post("rerun").status_code) == (409, 409)
    set_condition(scene, "workflownode", "pause-1", "DeadlineExceed")
    run.until("pause", phase="Succeeded")
    set_condition(scene, "workflownode", "main-1", "Accomplished")
    set_condition(scene, "workflow", "theirs", "Accomplished")
    assert run.ends("Succeeded").outcomes() == {("Workflow", "theirs"): "kept"}
    assert {event["type"] for event in run.all("events")} == {"run", "node"}


def test_abort_sets_the_annotation_and_follows_the_nodes(scene, run):
    run.abort()
    wait_for(lambda: "2 of 2 nodes" in run["message"])
    annotations = scene.kubectl.json("get", "workflow", "theirs")["metadata"]["annotations"]
    assert annotations == {"workflow.chaos-mesh.org/abort": "true"}
    set_condition(scene, "workflownode", "main-1", "Aborted")
    wait_for(lambda: "1 of 2 nodes" in run["message"])
    assert (run["phase"], run["abort"]["stage"]) == ("Terminating", "stopping")
    set_condition(
        scene, "workflownode", "pause-1", "Aborted", chaosResource={"kind": "PodChaos", "name": "x"}
    )
    run.until("pause", phase="Terminating")
    assert run["phase"] == "Terminating"
    set_condition(scene, "workflownode", "pause-1", "Aborted", chaosResource=None)
    assert run.ends("Aborted")["abort"]["by"] == "tester"


def test_an_abort_by_its_own_check_names_the_check(scene, run):
    set_condition(scene, "workflownode", "pause-1", "Aborted", "StatusCheckNotExceedSuccessThreshold")
    scene.kubectl("annotate", "workflow", "theirs", "workflow.chaos-mesh.org/abort=true")
    set_condition(scene, "workflownode", "main-1", "Aborted")
    assert run.ends("Aborted")["abort"]["source"] == "statusCheck"
    assert run.node("pause")["phase"] == "Failed"


def test_a_deleted_workflow_ends_its_run(scene, run):
    scene.kubectl("delete", "workflow", "theirs")
    run.ends("Aborted", "WorkflowDeleted")
    assert {node["phase"] for node in run.all("nodes")} == {"Stopped"}

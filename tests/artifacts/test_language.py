import json

import pytest

from tests.artifacts.steps import handing_over, shell, shells
from tests.operations.test_chart import REQUIRED, objects_of, render
from tests.support.jobs import group
from tests.support.workflows import deployment, serial, workflow
from workflows_app.core.artifacts.fields import Artifact
from workflows_app.core.artifacts.helpers import with_helpers
from workflows_app.core.base.limits import Limits
from workflows_app.core.language.loader import dump, load
from workflows_app.core.language.source.problems import InvalidWorkflow

KEEPER = shell("bench", "true", {"result": "/out"})
OWN_PROGRAM = {"container": {"image": "bench", "command": ["/app/bench"]}}


def loaded(*templates, unused=()):
    source = workflow(serial("all", *(each["name"] for each in templates)), *templates, *unused)
    return load(json.dumps(source, indent=1), "test", Limits())


def mounting(**mount):
    return shell("main", "true", mountArtifacts=[{"name": "result", "path": "/in", **mount}])


@pytest.mark.parametrize(
    ("templates", "complaint"),
    [
        ([shell("main", "", {"..": "/out"})], "not a valid name"),
        ([shell("main", "", {"a/../b": "/out"})], "not a valid name"),
        ([shell("main", "", {"a": "/out/../etc"})], "must not hold '..'"),
        ([shell("main", "", {"a": "result.json"})], "must be a whole path"),
        ([shell("main", "", {"a": "/"})], "must be a whole path"),
        ([shell("main", "", {"a": "/result.json"})], "as in /out/result.json"),
        ([shell("main", "", {"a": "/etc/result.json"})], "would hide what the image has in /etc"),
        ([shell("main", "", {"a": "/app/out"}, body=OWN_PROGRAM)], "would hide what the image has in /app"),
        ([shell("main", "", artifacts=[{"name": "a", "path": "/out"}] * 2)], "a name of its own"),
        ([shell("main", "", {"result": "/out"}, expect=["artifacts.resutl != ''"])], "did you mean 'result'"),
        ([shell("main", "", expect=["artifacts.result != ''"])], "artifacts is not known here"),
        ([mounting(name="resutl"), KEEPER], "did you mean 'result'"),
        ([mounting(), KEEPER, {**KEEPER, "name": "other"}], "name one of them in from"),
        ([mounting(name="${{ run.name }}"), KEEPER], "name the template that keeps it in from"),
        ([mounting(**{"from": "bnch"}), KEEPER], "did you mean 'bench'"),
        ([mounting(**{"from": "bench"}, name="log"), KEEPER], "bench keeps no artifact 'log'"),
        ([shell("main", "", {"result": "/out"}, {"result": "/in"})], "an artifact of its own"),
        ([group("main", 1, deployment("web"), artifacts=KEEPER["artifacts"])], "not of apps/v1 Deployment"),
        ([shells("main", 1, "", {"a": "/out"}, kind="Job", body={"successWhen": "true"})], "use a Pod"),
        ([serial("main", "bench", artifacts=[]), KEEPER], "unknown field 'artifacts'"),
    ],
)
def test_a_mistake_is_named_with_its_line(templates, complaint):
    with pytest.raises(InvalidWorkflow) as raised:
        loaded(*templates)

    (problem,) = raised.value.problems
    assert (complaint in problem.message, problem.line > 9) == (True, True), problem


def test_names_and_paths_may_come_from_items():
    keeper = shell("bench", "", {"${{ item }}": "/out/${{ item }}.json"}, forEach=["a"])

    assert loaded(keeper, mounting(**{"from": "bench"}))


@pytest.mark.parametrize("mount", [{}, {"from": "bench"}])
def test_each_use_of_a_template_mounts_its_own(mount):
    uses = [{"name": name, "use": "pair"} for name in "ab"]

    definition = loaded(*uses, unused=[serial("pair", "bench", "main"), KEEPER, mounting(**mount)])

    keepers = {
        each["name"]: each["mountArtifacts"][0].get("from")
        for each in definition.spec["templates"]
        if each["name"].endswith(".main")
    }
    assert keepers == {"a.main": "a.bench", "b.main": "b.bench"}
    assert load(dump(definition), "test", Limits()).spec == definition.spec


def test_a_template_that_runs_only_as_a_copy_is_no_second_keeper():
    definition = loaded({"name": "copy", "use": "bench"}, mounting(), unused=[KEEPER])

    assert definition.spec["templates"][2]["mountArtifacts"][0]["from"] == "copy"


def equipped(paths, spec=None, **main):
    pod = {"kind": "Pod", "spec": {"containers": [{"name": "main", **main}], **(spec or {})}}
    artifacts = [Artifact(name=f"a{number}", path=path) for number, path in enumerate(paths)]
    return with_helpers(pod, artifacts, [])["spec"]["containers"]


@pytest.mark.parametrize(
    ("paths", "folders"),
    [
        (["/out"], ["/out"]),
        (["//out/./result.json", "/out/charts/"], ["/out"]),
        (["/out/a/b/c.txt", "/out"], ["/out"]),
        (["/app/reports/", "/tmp/x"], ["/tmp", "/app/reports"]),
        (["/data/deep/result.json", "/data"], []),
        (["/database/dump"], ["/database"]),
    ],
)
def test_a_volume_is_added_only_where_a_path_lies_in_none(paths, folders):
    main, helper = equipped(paths, volumeMounts=[{"name": "own", "mountPath": "/data"}])

    assert [mount["mountPath"] for mount in main["volumeMounts"]] == ["/data", *folders]
    mirrored = [mount["mountPath"] for mount in helper["volumeMounts"][1:]]
    assert mirrored == [f"/main{folder}" for folder in folders or ["/data"]]


@pytest.mark.parametrize(
    ("of_pod", "of_main", "user"),
    [
        ({}, {}, None),
        ({}, {"runAsUser": 7, "privileged": True}, 7),
        ({"runAsNonRoot": True}, {}, 65534),
        ({"runAsNonRoot": True, "runAsUser": 7}, {}, None),
    ],
)
def test_the_helper_runs_as_the_main_container_does_without_its_privileges(of_pod, of_main, user):
    _, helper = equipped(["/out"], {"securityContext": of_pod}, securityContext=of_main)

    assert (helper["securityContext"].get("runAsUser"), "privileged" in helper["securityContext"]) == (
        user,
        False,
    )


def test_a_guaranteed_pod_stays_one():
    _, helper = equipped(["/out"], resources={"limits": {"cpu": 2, "memory": "1Gi"}})

    assert helper["resources"]["requests"] == helper["resources"]["limits"]


@pytest.mark.simulated
def test_simulated_nodes_are_refused(server, namespace):
    refusal = server.post(workflow(*handing_over()), namespace)

    assert (refusal.status_code, "bench keeps artifacts: it needs real" in refusal.text) == (422, True)


@pytest.mark.parametrize(
    ("values", "store"),
    [({}, "off"), ({"s3": "s3://results"}, "s3://results"), ({"claim": "files"}, "/artifacts")],
)
def test_the_charts_pods_share_a_store_or_have_none(values, store):
    objects = objects_of({"rbac": {"namespaces": ["shop"]}, "artifacts": values})

    for pod in (each["spec"]["template"]["spec"] for each in objects if each["kind"] == "Deployment"):
        (container,) = pod["containers"]
        assert {"name": "PULLCORD_ARTIFACT_STORE", "value": store} in container["env"]
        is_mounted = any(mount["mountPath"] == store for mount in container["volumeMounts"])
        has_claim = any(
            each.get("persistentVolumeClaim") == {"claimName": "files"} for each in pod["volumes"]
        )
        assert is_mounted == has_claim == ("claim" in values)


def test_the_chart_refuses_two_stores():
    both = {"s3": "s3://results", "claim": "files"}

    assert "not both" in render({**REQUIRED, "rbac": {"scope": "cluster"}, "artifacts": both}).stderr

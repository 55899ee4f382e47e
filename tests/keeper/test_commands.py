"""`pullcord workflow`, and charts and kustomizations rendered by the real programs."""

import json
import os
import subprocess

import pytest

from tests.support.kube import leftovers
from tests.support.product import ROOT, Run
from tests.support.renderers import renderers_folder
from tests.support.workflows import config_map, job, step, workflow


def test_a_workflow_is_stored_run_changed_rolled_back_and_deleted(server, kubectl, namespace):
    def command(*arguments):
        done = server.cli("workflow", *arguments, "-n", namespace)
        assert done.code == 0, done.stdout + done.stderr
        return done

    def greeting():
        return kubectl.json("get", "configmap/settings")["data"]["greeting"]

    assert "revision 1" in command("apply", ROOT / "examples/environment.yaml").stdout
    assert leftovers(kubectl) == []
    command("run", "environment")
    command("run", "environment", "-p", "greeting=hi")
    assert greeting() == "hi"
    assert "+  greeting: hi" in command("diff", "environment", "1").stdout
    command("rollback", "environment")
    assert greeting() == "hello"
    assert "Deployment web" in command("get", "environment").stdout
    assert [(each["revision"], each["kept"]) for each in command("list", "-o", "json").json()["results"]] == [
        (1, 3)
    ]
    command("delete", "environment")
    assert leftovers(kubectl) == []


@pytest.fixture
def render(server, namespace, tmp_path):
    def submit(body, *arguments, **spec):
        (path := tmp_path / "workflow.yaml").write_text(
            json.dumps(workflow(step("main", "Apply", apply=body), name="shop", **spec))
        )
        remote = {"PULLCORD_URL": server.url, "PULLCORD_TOKEN": server.token}
        search = f"{renderers_folder()}{os.pathsep}{os.environ['PATH']}"
        return server.pullcord("run", path, "--detach", "-n", namespace, *arguments, PATH=search, **remote)

    yield submit
    server.http.delete(f"workflows/{namespace}/shop")


def started(server, command):
    assert command.code == 0, command.stderr
    return Run(server, command.stdout.strip())


@pytest.fixture
def chart(tmp_path):
    subprocess.run(
        [renderers_folder() / "helm", "create", tmp_path / "shop"], check=True, capture_output=True
    )
    # Its own image is nginx, which no node here can pull: with no replica there is nothing to pull.
    (tmp_path / "values.yaml").write_text("replicaCount: 0\nservice: {port: 81}\n")
    return tmp_path / "shop"


def test_a_chart_is_installed_with_its_hooks_in_order_and_without_its_tests(server, render, chart, kubectl):
    for name, moment, weight in [
        ("a", "pre-install", 5),
        ("b", "pre-install", -1),
        ("c", "post-install", 0),
        ("d", "pre-delete", 0),
    ]:
        hook = job(name)
        hook["metadata"]["annotations"] = {"helm.sh/hook": moment, "helm.sh/hook-weight": str(weight)}
        (chart / f"templates/hook-{name}.yaml").write_text(json.dumps(hook))
    helm = {"chart": "shop", "values": ["values.yaml"], "set": {"podAnnotations.note": "${{ params.note }}"}}

    command = render(
        {"helm": helm, "keep": "revision"}, "-p", "note=a,b=${{ c }}", parameters=[{"name": "note"}]
    )

    order = [
        name
        for kind, name in started(server, command).ends("Succeeded").outcomes()
        if kind in ("Job", "Deployment", "Pod")
    ]
    assert order == ["b", "a", "shop", "c"]
    assert kubectl.json("get", "service/shop")["spec"]["ports"][0]["port"] == 81
    assert kubectl.json("get", "deployment/shop")["spec"]["template"]["metadata"]["annotations"] == {
        "note": "a,b=${{ c }}"
    }
    assert kubectl.json("get", "jobs")["items"] == []


def test_a_chart_is_rendered_for_an_ephemeral_namespace(server, render, chart):
    where = {
        **config_map("where"),
        "metadata": {"name": "in-{{ .Release.Namespace }}", "namespace": "{{ .Release.Namespace }}"},
    }
    (chart / "templates/where.yaml").write_text(json.dumps(where))

    run = started(
        server, render({"helm": {"chart": "shop", "values": {"replicaCount": 0}}}, ephemeralNamespace=True)
    )

    assert run.ends("Succeeded").outcomes()["ConfigMap", f"in-{run['namespace']}"] == "deleted"


def test_a_kustomization(server, render, tmp_path, kubectl):
    (tmp_path / "overlay").mkdir()
    (tmp_path / "overlay/map.yaml").write_text(json.dumps(config_map("settings", a="b")))
    (tmp_path / "overlay/kustomization.yaml").write_text("namePrefix: test-\nresources: [map.yaml]\n")

    started(server, render({"kustomize": "overlay", "keep": "workflow"})).ends("Succeeded")

    assert leftovers(kubectl) == ["configmap/test-settings"]


@pytest.mark.parametrize(
    ("body", "words"),
    [({"kustomize": "."}, "kustomize failed"), ({"helm": {"chart": "--help"}}, "does not exist")],
)
def test_what_cannot_be_rendered_is_a_bad_file(render, body, words):
    command = render(body)

    assert (command.code, words in command.stderr) == (2, True)


def test_a_server_renders_nothing(server, namespace):
    refusal = server.post(workflow(step("main", "Apply", apply={"kustomize": "/"})), namespace)

    assert (refusal.status_code, "rendered by the pullcord command" in refusal.text) == (422, True)

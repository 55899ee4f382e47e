"""Folders, charts and kustomizations where a workflow file is expected."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.core.language.samples import TASK, workflow
from tests.support.product import Run
from tests.support.renderers import renderers_folder
from tests.support.workflows import config_map
from workflows_app.cli.files import apply_step, load_file
from workflows_app.core.expressions import render
from workflows_app.core.language.source.problems import InvalidWorkflow

KILL = {
    "apiVersion": "chaos-mesh.org/v1alpha1",
    "kind": "PodChaos",
    "metadata": {"name": "kill"},
    "spec": {"action": "pod-kill", "mode": "one", "selector": {"labelSelectors": {"app": "a"}}},
}
CHART = {"apiVersion": "v2", "name": "shop", "version": "1.0.0"}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(content if isinstance(content, str) else json.dumps(content))

    return write


def names_in(step):
    return [each["metadata"]["name"] for each in step["apply"]["manifests"]]


def refusal(path, read=load_file):
    with pytest.raises(InvalidWorkflow) as raised:
        read(path)
    return str(raised.value)


def test_a_folder_is_its_manifests_in_the_order_of_their_names(write):
    write(
        {
            "My app/b.yml": config_map("b", ci="${{ github.sha }}"),
            "My app/a.json": config_map("a"),
            "My app/empty.yaml": "",
            "My app/README.md": "# no",
            "My app/._a.yaml": "\0",
            "My app/old/c.yaml": config_map("c"),
        }
    )

    definition = load_file("My app/")

    [step] = definition.spec["templates"]
    assert (definition.name, definition.borrows_name, names_in(step)) == ("My-app", True, ["a", "b"])
    assert render(step, {})["apply"]["manifests"][1]["data"] == {"ci": "${{ github.sha }}"}


def test_a_folders_experiments_run_after_its_manifests(write):
    write({"app/a.yaml": config_map("a"), "app/kill.yaml": KILL})

    assert load_file("app").spec["templates"][-1]["children"] == ["manifests", "kill"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"app/base/a.yaml": config_map("a")}, "app: it has no .yaml, .yml or .json file with objects"),
        (
            {"app/a.yaml": config_map("a"), "app/b.yaml": config_map("a")},
            "ConfigMap a is also at app/a.yaml:1",
        ),
        (
            {"app/a.yaml": config_map("a"), "app/values.yaml": "a: 1"},
            "app/values.yaml:1:1: the document has no",
        ),
        ({"app/run.yaml": workflow(TASK)}, "name the files in it"),
    ],
)
def test_a_folder_that_cannot_run_says_why(write, files, message):
    write(files)

    assert message in refusal("app")


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("shop", lambda here: {"helm": {"chart": f"{here}/shop", "release": "shop"}}),
        ("shop/Chart.yaml", lambda here: {"helm": {"chart": f"{here}/shop", "release": "shop"}}),
        ("shop-1.0.0.tgz", lambda here: {"helm": {"chart": f"{here}/shop-1.0.0.tgz", "release": "shop"}}),
        ("prod", lambda here: {"kustomize": f"{here}/prod"}),
        ("prod/kustomization.yml", lambda here: {"kustomize": f"{here}/prod"}),
    ],
)
def test_charts_and_kustomizations_are_left_to_their_programs(write, path, body):
    write({"shop/Chart.yaml": CHART, "shop-1.0.0.tgz": "", "prod/kustomization.yml": "resources: []"})

    assert apply_step(path, "deploy") == {
        "name": "deploy",
        "templateType": "Apply",
        "apply": body(Path.cwd()),
    }
    assert load_file(path).spec["templates"] == [apply_step(path)]


def test_an_applications_step_leaves_out_workflows_and_experiments(write):
    write({"app/a.yaml": config_map("a"), "app/kill.yaml": KILL, "app/run.yaml": workflow(TASK)})

    assert names_in(apply_step("app")) == names_in(apply_step("app/a.yaml")) == ["a"]
    wrapper = {
        "apiVersion": "workload.codeflare.dev/v1beta2",
        "kind": "AppWrapper",
        "metadata": {"name": "b"},
    }
    write({"app/b.yaml": wrapper})
    assert names_in(apply_step("app")) == ["a", "b"]
    assert refusal("app/run.yaml", apply_step) == "app/run.yaml: it holds no objects to apply"
    assert refusal("nowhere", apply_step) == "nowhere: cannot read the file: No such file or directory"


def test_apply_files_takes_a_folder_even_the_workflows_own(write):
    step = "name: main, templateType: Apply, apply: {files: [., more/]}"
    write({"app/run.yaml": workflow(step), "app/a.yaml": config_map("a"), "app/more/b.yaml": config_map("b")})

    assert names_in(load_file("app/run.yaml").spec["templates"][0]) == ["a", "b"]

    write({"app/more/bad.yaml": "a: [\n"})
    assert refusal("app/run.yaml").startswith("app/more/bad.yaml:2:1: not valid YAML")
    write({"app/more/Chart.yaml": CHART})
    assert "'more/' is for helm; name it in apply.helm.chart" in refusal("app/run.yaml")
    shutil.rmtree("app/more")
    write({"app/more/notes.txt": ""})
    assert "'more/' is a folder, but it has no .yaml" in refusal("app/run.yaml")


@pytest.mark.parametrize(
    ("files", "made"),
    [
        ({"a.yaml": config_map("plain")}, "plain"),
        ({"Chart.yaml": CHART, "templates/a.yaml": config_map("{{ .Release.Name }}-chart")}, "shop-chart"),
        ({"kustomization.yaml": "namePrefix: k-\nresources: [a.yaml]", "a.yaml": config_map("a")}, "k-a"),
    ],
    ids=["manifests", "chart", "kustomization"],
)
def test_a_folder_runs(write, tmp_path, server, namespace, files, made):
    write({f"shop/{name}": content for name, content in files.items()})
    settings = {"PULLCORD_URL": server.url, "PULLCORD_TOKEN": server.token}
    search = f"{renderers_folder()}{os.pathsep}{os.environ['PATH']}"

    command = server.pullcord("run", tmp_path / "shop", "-n", namespace, "--detach", PATH=search, **settings)

    assert (command.code, "Note" in command.stderr) == (0, False), command.stderr
    run = Run(server, command.stdout.strip()).ends("Succeeded")
    assert (run["name"], run.outcomes()) == ("shop", {("ConfigMap", made): "deleted"})

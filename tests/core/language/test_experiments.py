"""Files with several of Chaos Mesh's objects, and files that are for other tools."""

import json

import pytest

from tests.core.language.samples import CONFIG_MAP, PAUSE, TASK, loaded, problems, workflow
from workflows_app.core.language.loader import dump
from workflows_app.core.language.remarks import remarks_on

PODS = {"mode": "one", "selector": {"labelSelectors": {"app": "a"}}}
ARGO = "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nmetadata: {{{}: hello-a}}\nspec: {{entrypoint: a}}"


def chaos(kind, name, namespace=None, **spec):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return json.dumps(
        {"apiVersion": "chaos-mesh.org/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
    )


def kill(name, namespace=None):
    return chaos("PodChaos", name, namespace, action="pod-kill", **PODS)


def partition(name, namespace=None, **more):
    return chaos("NetworkChaos", name, namespace, action="partition", **PODS, **more)


def together(*documents):
    definition = loaded("\n---\n".join(documents))
    assert loaded(dump(definition)) == definition
    return definition, {each["name"]: each for each in definition.spec["templates"]}


def test_experiments_run_side_by_side_after_the_other_objects():
    definition, steps = together(kill("a", "shop"), CONFIG_MAP, partition("a", "shop", duration="5s"))

    assert (definition.name, definition.namespace, remarks_on(definition)) == ("a", "shop", [])
    assert steps[definition.spec["entry"]]["children"] == ["manifests", "experiments"]
    assert steps["experiments"] == {
        "name": "experiments",
        "templateType": "Parallel",
        "continueOnFailure": True,
        "children": ["a", "a-2"],
    }
    assert [steps[name]["templateType"] for name in ("a", "a-2")] == ["PodChaos", "NetworkChaos"]


def test_each_keeps_its_own_namespace():
    elsewhere = {"mode": "all", "selector": {"namespaces": ["db"]}}
    definition, steps = together(
        kill("a"), partition("b", "shop", target=PODS), partition("c", "cart", target=elsewhere)
    )

    b, c = (steps[name]["networkChaos"] for name in "bc")
    assert (definition.namespace, steps["a"]["podChaos"]["selector"]) == (None, PODS["selector"])
    found = [each["selector"]["namespaces"] for each in (b, b["target"], c, c["target"])]
    assert found == [["shop"], ["shop"], ["cart"], ["db"]]


def test_workflows_may_have_the_same_names_inside():
    templates = [
        {"name": "main", "templateType": "Serial", "children": ["pause"]},
        {"name": "pause", "templateType": "Suspend", "deadline": "1s"},
    ]
    _, steps = together(*(chaos("Workflow", name, entry="main", templates=templates) for name in "ab"))

    assert [steps[name]["children"] for name in ("experiments", "main", "main-2")] == [
        ["main", "main-2"],
        ["pause"],
        ["pause-2"],
    ]


def test_only_an_experiment_that_nothing_ends_lasts_as_long_as_a_run_may_and_says_so():
    definition, steps = together(kill("once"), partition("short", duration="5s"), partition("endless"))

    assert [name for name, step in steps.items() if "deadline" in step] == ["endless"]
    assert (steps["endless"]["deadline"], definition.spec["timeout"]) == ("24h", "25h")
    assert remarks_on(definition) == [
        "endless has no duration, so it lasts until the run is aborted, or for 24h at most"
    ]


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([kill("a"), kill("a")], "f.yaml:3:84: metadata.name: PodChaos a is also at f.yaml:1"),
        ([kill("a"), partition("b", duration="x")], "f.yaml:3:"),
        ([kill("a"), chaos("Workflow", "b")], "a spec without entry and templates"),
        (
            [chaos("Workflow", "b", entry="", templates=[{"name": "a", "templateType": "Suspend"}])],
            "'entry' is required",
        ),
        ([kill("a"), workflow(TASK)], "only one workflow"),
        (
            [ARGO.format("generateName")],
            "is for Argo Workflows, and pullcord does not run its steps; run it with",
        ),
        (["resources: [a.yaml]"], "this is a kustomization; give its folder"),
        (["apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization"], "this is a kustomization"),
        (["apiVersion: v2\nname: shop\nversion: 1.0.0"], "this is a chart's Chart.yaml"),
        (["services: {web: {image: a}}"], "this is a Compose file"),
        (['{"title": "a", "method": []}'], "this is a Chaos Toolkit experiment"),
    ],
)
def test_what_cannot_run_is_named(documents, message):
    [problem] = problems("\n---\n".join(documents))

    assert message in problem


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (ARGO.format("name"), ("Argo Workflows", "argo submit")),
        ("apiVersion: core.oam.dev/v1beta1\nkind: Application\nmetadata: {name: a}", ("KubeVela", "vela up")),
    ],
)
def test_another_tools_program_is_applied_with_a_remark(source, words):
    [remark] = remarks_on(loaded(source))

    assert all(word in remark for word in (*words, "does not run its steps"))
    beside_a_workflow = workflow(PAUSE.replace("pause", "main")) + "---\n" + source
    assert remarks_on(loaded(beside_a_workflow)) == []

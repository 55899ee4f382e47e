import gzip
import json

import pytest
import yaml

from tests.core.language.samples import (
    CONFIG_MAP,
    HEAD,
    PAUSE,
    TASK,
    first_template,
    loaded,
    problems,
    workflow,
)
from workflows_app.core.expressions import holds, render
from workflows_app.core.faults.kinds import CHAOS_MESH_KINDS, FAULT_BODIES
from workflows_app.core.language.importers.branch_syntax import to_cel
from workflows_app.core.language.loader import dump

CHAOS = "apiVersion: chaos-mesh.org/v1alpha1\nkind: {}\nmetadata: {{name: test, namespace: shop}}\n"
APPLY = "name: main, templateType: Apply, apply: {files: [parts/a.yaml]}"


def reader(files):
    def read(path):
        if path not in files:
            raise FileNotFoundError(2, "No such file or directory")
        return files[path].encode()

    return read


def test_every_upstream_example_loads(corpus):
    paths = sorted((corpus / "examples").rglob("*.yaml"))
    assert paths
    for path in paths:
        definition = loaded(path.read_bytes())
        assert loaded(dump(definition)) == definition, path.name


def example_of(schema, name=""):
    """A value with every field that the schema has."""
    if "properties" in schema:
        return {key: example_of(inner, key) for key, inner in schema["properties"].items()}
    if schema["type"] == "object":
        return {"key": example_of(schema["additionalProperties"])}
    if schema["type"] == "array":
        return [example_of(schema["items"])]
    if schema["type"] != "string":
        return {"integer": 1, "boolean": True}[schema["type"]]
    texts = {"operator": "In", "rate": "1mbps", "url": "http://shop/", "statusCode": "200"}
    texts |= dict.fromkeys(["duration", "delay", "latency", "jitter", "timeOffset"], "1s")
    return schema.get("enum", [texts.get(name, "1")])[0]


@pytest.fixture(scope="session")
def upstream_fields(corpus):
    with gzip.open(corpus / "crds/chaos-mesh.org_workflows.yaml.gz") as file:
        crd = yaml.load(file, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    return spec["properties"]["templates"]["items"]["properties"]


def test_every_upstream_fault_kind_is_known(upstream_fields):
    assert {FAULT_BODIES[kind][0] for kind in CHAOS_MESH_KINDS} == {
        key for key in upstream_fields if key.endswith("Chaos")
    }


@pytest.mark.parametrize(
    ("kind", "field"),
    [("StatusCheck", "statusCheck"), *((kind, FAULT_BODIES[kind][0]) for kind in CHAOS_MESH_KINDS)],
)
def test_every_upstream_field_and_choice_is_accepted(upstream_fields, kind, field):
    schema = upstream_fields[field]
    choices = [
        {key: choice} for key, inner in schema["properties"].items() for choice in inner.get("enum", [])
    ]
    for choice in choices:
        body = example_of(schema) | choice
        assert first_template(f"{CHAOS.format(kind)}spec: {json.dumps(body)}")[field] == body


def test_a_chaos_mesh_workflow_keeps_its_own_rules():
    definition = loaded(
        workflow(
            "name: main, templateType: Serial, children: [probe], abortWithStatusCheck: false, deadline: ''",
            "name: probe, templateType: Task, task: {container: {image: a, args: ['${{ x }}']}}, "
            'conditionalBranches: [{target: pause, expression: \'stdout contains "${{" '
            "and not (exitCode > 0)'}]",
            f"{PAUSE}, children: []",
            head=CHAOS.format("Workflow"),
        )
    )
    main, probe, _ = definition.spec["templates"]
    assert (definition.name, definition.namespace) == ("test", "shop")
    assert main == {
        "name": "main",
        "templateType": "Serial",
        "children": ["probe"],
        "continueOnFailure": True,
    }
    assert render(probe["task"], {})["container"]["args"] == ["${{ x }}"]
    assert holds(probe["conditionalBranches"][0]["expression"], {"stdout": "a ${{ b", "exitCode": 0})
    assert loaded(dump(definition)) == definition


@pytest.mark.parametrize(
    ("upstream", "cel"),
    [
        ('exitCode == 0 && stdout == "and or"', 'exitCode == 0 && stdout == "and or"'),
        ("exitCode == 0 or not (exitCode > 1)", "exitCode == 0 || !(exitCode > 1)"),
        ('stdout startsWith "a" and stdout endsWith "b"', 'stdout.startsWith("a") && stdout.endsWith("b")'),
        ('(stdout matches "^a") or len(stdout) > 1', '(stdout.matches("^a")) || size(stdout) > 1'),
        ('stdout not contains "a"', '!(stdout.contains("a"))'),
        ('stdout + "x" contains "a" + "b"', '(stdout + "x").contains("a" + "b")'),
        ("exitCode not in [1, 2]", "!(exitCode in [1, 2])"),
        ('stdout.contains("a")', 'stdout.contains("a")'),
    ],
)
def test_branch_operators_become_cel(upstream, cel):
    assert to_cel(upstream) == cel


def test_a_single_fault_is_one_step_and_its_problems_keep_their_path():
    source = CHAOS.format("PodChaos") + "spec:\n  action: pod-failure\n  mode: one\n  selector: {}\n"
    assert first_template(source)["deadline"] == "24h"
    assert problems(f"{source}  duration: x")[0].startswith(
        "f.yaml:8:13: spec.duration: 'x' is not a duration"
    )
    body = {"action": "pod-failure", "mode": "one", "selector": {}, "duration": "30s"}
    assert loaded(f"{source}  duration: 30s").spec == {
        "entry": "test",
        "templates": [{"name": "test", "templateType": "PodChaos", "podChaos": body}],
    }


def test_a_schedule_of_a_workflow_repeats_its_entry():
    inner = f"{{entry: pause, templates: [{{{PAUSE}}}]}}"
    schedule = first_template(
        f"{CHAOS.format('Schedule')}spec: {{schedule: '@hourly', type: Workflow, workflow: {inner}}}"
    )
    assert (schedule["schedule"], schedule["deadline"]) == (
        {"schedule": "@hourly", "template": "pause"},
        "24h",
    )


@pytest.mark.parametrize(
    "layout", ["{a}\n---\n{b}", "{{apiVersion: v1, kind: List, items: [{a}, {b}]}}", "[{a}, {b}]"]
)
def test_plain_manifests_are_one_apply(layout):
    manifests = [
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name},
            "data": {"ci": "${{ github.sha }}"},
        }
        for name in "ab"
    ]
    exported = manifests[1] | {"metadata": {"name": "b", "uid": "1"}, "status": {}}
    [template] = loaded(layout.format(a=json.dumps(manifests[0]), b=json.dumps(exported))).spec["templates"]
    assert render(template["apply"], {}) == {"manifests": manifests}


def test_another_tools_workflow_is_a_plain_manifest():
    assert first_template(HEAD.replace("pullcord.dev/v1", "argoproj.io/v1alpha1"))["templateType"] == "Apply"


def test_manifests_beside_a_workflow_come_before_its_entry():
    source = workflow(TASK, "name: manifests, templateType: Suspend, deadline: 1s")
    spec = loaded(f"{source}---\n{CONFIG_MAP}data: {{id: '${{{{ run.id }}}}'}}").spec
    templates = {template["name"]: template for template in spec["templates"]}
    first, second = templates[spec["entry"]]["children"]
    assert templates[first]["apply"]["manifests"][0]["data"] == {"id": "${{ run.id }}"}
    assert second == "main"


def test_files_are_inlined_so_that_a_server_needs_none():
    definition = loaded(workflow(APPLY), reader({"parts/a.yaml": CONFIG_MAP}))
    assert definition.spec["templates"][0]["apply"] == {"manifests": [yaml.safe_load(CONFIG_MAP)]}
    assert loaded(dump(definition)) == definition


@pytest.mark.parametrize(
    ("files", "start"),
    [
        (None, "f.yaml:7:55: spec.templates[0].apply.files[0]: the server does not read files; submit"),
        (
            reader({}),
            "f.yaml:7:55: spec.templates[0].apply.files[0]: cannot read 'parts/a.yaml': No such file",
        ),
        (
            reader({"parts/a.yaml": ""}),
            "f.yaml:7:55: spec.templates[0].apply.files[0]: 'parts/a.yaml' holds no",
        ),
        (reader({"parts/a.yaml": "a: [\n"}), "parts/a.yaml:2:1: not valid YAML"),
        (
            reader({"parts/a.yaml": CONFIG_MAP + "data:\n  a: ${{ params.x }}"}),
            "parts/a.yaml:5:6: data.a: in the",
        ),
        (
            reader({"parts/a.yaml": "#" * 900}),
            "parts/a.yaml:1:1: with this file, the workflow is over the limit",
        ),
    ],
)
def test_problems_with_files(files, start):
    [problem] = problems(workflow(APPLY), files, file_bytes=1000)
    assert problem.startswith(start)


KILL = "{action: pod-kill, mode: one, selector: {labelSelectors: {app: a}}}"


@pytest.mark.parametrize(
    ("kind", "spec", "annotation"),
    [
        ("PodChaos", KILL, "experiment.chaos-mesh.org/pause"),
        (
            "Schedule",
            f"{{schedule: '@every 1m', type: PodChaos, podChaos: {KILL}}}",
            "experiment.chaos-mesh.org/pause",
        ),
        ("Workflow", f"{{entry: pause, templates: [{{{PAUSE}}}]}}", "workflow.chaos-mesh.org/abort"),
    ],
)
def test_what_chaos_mesh_would_not_inject_is_refused(kind, spec, annotation):
    def annotated(value):
        metadata = f"annotations: {{{annotation}: '{value}'}}"
        return CHAOS.format(kind).replace("namespace: shop", metadata) + f"spec: {spec}\n"

    (problem,) = problems(annotated("true"))

    assert problem.startswith("f.yaml:3:")
    assert f"nothing is injected; remove {annotation}" in problem
    assert loaded(annotated("false")).name == "test"

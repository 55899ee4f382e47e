"""AppWrappers of any workload, as they are run and as they are converted."""

import json

import pytest
import yaml

from tests.support.workflows import config_map, job
from tests.support.wrapped import app_wrapper, asking, custom, mcad_wrapper, once, service
from workflows_app.core.base.limits import Limits
from workflows_app.core.language.converting import convert, tool_of
from workflows_app.core.language.loader import load
from workflows_app.core.language.source.problems import InvalidWorkflow

WIDGET = ("example.com/v1", "Widget")
WORK = job("work", once("1"), parallelism=2)


def annotated(**values):
    return {f"workload.codeflare.dev.appwrapper/{name}": value for name, value in values.items()}


def in_namespace(manifest, namespace):
    return {**manifest, "metadata": {**manifest["metadata"], "namespace": namespace}}


def loaded(document):
    return load(json.dumps(document), "f.yaml", Limits())


def converted(document):
    """The workflow, and each note by its path. A note's line must be that of its field."""
    text = yaml.safe_dump(json.loads(json.dumps(document)))
    conversion = convert([("f.yaml", text)], Limits())
    problems, (workflow,) = [note.problem for note in conversion.notes], conversion.workflows
    for problem in problems:
        line = text.splitlines()[problem.line - 1]
        assert line.strip(" -").partition(":")[0] in problem.path or line.lstrip().startswith("-")
    return yaml.load(workflow.text, yaml.CSafeLoader), {each.path: each.message for each in problems}


def body_of(document):
    return loaded(document).spec["templates"][0]["queueJob"]


OF_MCAD = mcad_wrapper(
    {
        "replicas": 1,
        "priority": 4,
        "completionstatus": "Complete",
        "custompodresources": [{"replicas": 2, "requests": {"cpu": 1}}],
        "generictemplate": in_namespace(WORK, "team"),
    },
    {
        "completionstatus": "Done,Failed",
        "custompodresources": [
            {"replicas": 3, "requests": {"cpu": "2", "memory": 0}, "limits": {"memory": "1Gi"}}
        ],
        "generictemplate": custom(*WIDGET, size=3),
    },
    {"replicas": 1, "allocated": 1, "generictemplate": in_namespace(config_map("settings", a="b"), "team")},
    metadata={"namespace": "team", "labels": {"quota_context": "bronze"}},
    priority=9,
    priorityslope=0.5,
    schedulingSpec={
        "minAvailable": 1,
        "nodeSelector": {"disk": "fast"},
        "requeuing": {
            "timeInSeconds": 60,
            "maxTimeInSeconds": 600,
            "growthType": "none",
            "maxNumRequeuings": 5,
        },
        "dispatchDuration": {"limit": 3600, "expected": 60},
    },
)
OF_CODEFLARE = app_wrapper(
    {"podSets": [{"path": "template.spec.template", "replicas": 2}], "template": service("web", 2, "1")},
    {
        "annotations": {"note": "mine"},
        "podSets": [{"path": "template.spec.roles[0].pod", "replicas": 4, "annotations": {"a": "b"}}],
        "podSetInfos": [{"nodeSelector": {"flavour": "large"}}],
        "template": custom(*WIDGET, roles=[{"pod": asking("1")}]),
    },
    labels={"kueue.x-k8s.io/queue-name": "team"},
    annotations=annotated(
        warmupGracePeriodDuration="10m",
        retryPausePeriodDuration="10s",
        retryLimit="2",
        successTTLDuration="1m",
    ),
)
OF_PODS = mcad_wrapper(
    {
        "replicas": 3,
        "generictemplate": {"kind": "PodTemplate", "metadata": {"name": "a"}, "template": once("1")},
    },
    schedulingSpec={"minAvailable": 2},
)


def test_mcads_fields_carry_over():
    definition = loaded(OF_MCAD)

    step, applied, _ = definition.spec["templates"]
    work, widget = step["queueJob"].pop("workloads")
    assert (definition.namespace, step["timeout"], "deadline" in step) == ("team", "3600s", False)
    assert step["queueJob"] == {
        "priority": 9,
        "minAvailable": 1,
        "requeue": {"after": "60s", "factor": 1, "cap": "600s", "limit": 5},
    }
    assert (work, applied["apply"]["manifests"]) == ({"manifest": WORK}, [config_map("settings", a="b")])
    assert widget["podSets"] == [{"replicas": 3, "requests": {"cpu": "2", "memory": "1Gi"}}]
    assert ("'done'" in widget["successWhen"], "'failed'" in widget["failureWhen"]) == (True, True)


def test_the_app_wrapper_controllers_fields_carry_over():
    spec = loaded(OF_CODEFLARE).spec

    (step,) = spec["templates"]
    web, widget = step["queueJob"].pop("workloads")
    requeue = {"after": "10m", "pause": "10s", "onFailure": True, "factor": 1, "limit": 2}
    assert step["queueJob"] == {"queue": "team", "requeue": requeue}
    assert ("podSets" in web, widget["podSets"]) == (False, [{"path": "spec.roles[0].pod", "replicas": 4}])
    assert (step["deadline"], spec["timeout"]) == ("24h", "25h")


def test_several_in_one_file_are_queued_side_by_side():
    def both(**metadata):
        wrappers = app_wrapper(WORK, name="a"), app_wrapper(job("other"), name="b", **metadata)
        return load("\n---\n".join(map(json.dumps, wrappers)), "f.yaml", Limits())

    together, *steps = both().spec["templates"]

    assert (together["templateType"], together["children"]) == ("Parallel", ["a", "b"])
    assert [step["templateType"] for step in steps] == ["QueueJob", "QueueJob"]
    with pytest.raises(InvalidWorkflow, match=r"f\.yaml:3:.*not that of the one on line 1"):
        both(namespace="elsewhere")


def test_a_failure_that_may_be_terminal_is_not_tried_again():
    wrapper = app_wrapper(WORK, annotations=annotated(retryLimit="2", terminalExitCodes="3"))

    assert body_of(wrapper)["requeue"] == {"factor": 1, "limit": 2}


@pytest.mark.parametrize(
    ("item", "path", "words"),
    [
        ({"podSets": [{"path": "template.spec.template", "replicas": 5}]}, "podSets[0]", "the Job makes 2"),
        (
            {"custompodresources": [{"replicas": 1, "requests": {"cpu": "500m"}}]},
            "custompodresources",
            "it declares cpu 500m, but the pods request cpu 2",
        ),
        ({"replicas": 3}, "replicas", "the Job is created once"),
    ],
)
def test_the_templates_outweigh_what_is_declared_beside_them(item, path, words):
    wrapper = mcad_wrapper({"generictemplate": WORK, **item})

    assert body_of(wrapper)["workloads"] == [{"manifest": WORK}]
    assert words in converted(wrapper)[1][f"spec.resources.GenericItems[0].{path}"]


def test_it_runs_where_its_workloads_say_and_waits_for_no_more_pods_than_there_are():
    wrapper = mcad_wrapper(in_namespace(WORK, "team"), schedulingSpec={"minAvailable": 7})

    assert (loaded(wrapper).namespace, body_of(wrapper)["minAvailable"]) == ("team", 2)


@pytest.mark.parametrize(
    ("wrapper", "words"),
    [
        (app_wrapper(in_namespace(WORK, "b"), namespace="a"), "must be in its wrapper's namespace, a"),
        (app_wrapper(custom(*WIDGET, pod=asking("1"))), "how many pods a Widget makes of spec.pod"),
        (app_wrapper(custom(*WIDGET)), "make no pods that pullcord knows of"),
        (app_wrapper(config_map("alone")), "has no pods to queue"),
        (
            app_wrapper({"podSets": [{"path": "template.spec.x"}], "template": custom(*WIDGET)}),
            "needs spec.x.spec",
        ),
        (app_wrapper(WORK, annotations=annotated(retryLimit="often")), "must be a whole number"),
        (app_wrapper(WORK, annotations=annotated(warmupGracePeriodDuration="soon")), "soon"),
        (mcad_wrapper(WORK, OF_PODS["spec"]["resources"]["GenericItems"][0]), "as a Job or a Deployment"),
    ],
)
def test_what_cannot_be_queued_is_explained(wrapper, words):
    with pytest.raises(InvalidWorkflow, match=rf"f\.yaml:1:\d+: .*{words}"):
        loaded(wrapper)


@pytest.mark.parametrize("wrapper", [OF_MCAD, OF_CODEFLARE, OF_PODS])
def test_converting_gives_the_step_that_running_does(wrapper):
    kept, run = loaded(converted(wrapper)[0]), loaded(wrapper)

    assert (kept.name, kept.namespace) == (run.name, run.namespace)
    assert kept.spec["templates"][-1] == run.spec["templates"][0]


def test_the_editor_offers_no_conversion_for_what_runs_as_it_is():
    assert tool_of(json.dumps(OF_MCAD), Limits()) is None


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path


def altered(document, path):
    holder = document = json.loads(json.dumps(document))
    for key in path[:-1]:
        holder = holder[key]
    value = holder[path[-1]]
    holder[path[-1]] = (
        "exponential" if value == "none" else value + 1 if type(value) in (int, float) else f"{value}1"
    )
    return document


def spelled(path):
    return "".join(
        f"[{key}]" if isinstance(key, int) else f"[{key!r}]" if "." in key else f".{key}" for key in path
    ).lstrip(".")


@pytest.mark.parametrize("wrapper", [OF_MCAD, OF_CODEFLARE, OF_PODS])
def test_every_field_either_bears_on_the_workflow_or_is_listed(wrapper):
    workflow = converted(wrapper)[0]

    def is_accounted_for(path):
        try:
            other, notes = converted(altered(wrapper, path))
        except InvalidWorkflow:
            return True
        # A note on the whole of `spec` speaks for none of its fields.
        listed = any(spelled(path[:depth]) in notes for depth in range(2, len(path) + 1))
        return other != workflow or listed

    fields = [path for path in leaves(wrapper) if path[0] in ("metadata", "spec")]
    assert len(fields) > 10
    assert [spelled(path) for path in fields if not is_accounted_for(path)] == []

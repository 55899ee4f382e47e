import json

import pytest

from tests.support.workflows import config_map, suspend, workflow
from workflows_app.core.base.limits import Limits
from workflows_app.core.language.loader import dump, load
from workflows_app.core.language.source.problems import InvalidWorkflow

POD = {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "a", "image": "busybox"}]}}
AS_POD = {"apiVersion": "v1", "kind": "Pod", **POD}
AS_TEMPLATE = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "a"}, "template": POD}


def wrapper(spec, api_version="mcad.ibm.com/v1beta1", kind="AppWrapper", **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "job", **metadata}, "spec": spec}


def generic(*objects):
    return {"resources": {"GenericItems": [{"generictemplate": each} for each in objects]}}


def loaded(*documents):
    return load("\n---\n".join(map(json.dumps, documents)), "f.yaml", Limits())


@pytest.mark.parametrize(
    ("document", "replicas", "more"),
    [
        (
            wrapper(
                {"resources": {"Items": [{"replicas": 3, "type": "Pod", "template": AS_TEMPLATE}]}},
                "arbitrator.incubator.k8s.io/v1alpha1",
                "XQueueJob",
            ),
            3,
            {},
        ),
        (wrapper({"priority": 9, **generic(AS_POD)}), 1, {"priority": 9}),
        (
            wrapper(
                {"components": [{"template": AS_POD}]},
                "workload.codeflare.dev/v1beta2",
                labels={"kueue.x-k8s.io/queue-name": "team"},
            ),
            1,
            {"queue": "team"},
        ),
    ],
)
def test_each_generation_becomes_a_queue_job(document, replicas, more):
    definition = loaded(document)

    (step,) = definition.spec["templates"]
    assert step["queueJob"] == {
        "podSets": [{"name": "pods-0", "replicas": replicas, "template": POD}],
        **more,
    }
    assert load(dump(definition), "f.json", Limits()) == definition


def test_what_its_pods_need_is_applied_first():
    spec = loaded(wrapper(generic(config_map("wrapped"), AS_POD)), config_map("beside")).spec

    _, applied, both = spec["templates"]
    assert [each["metadata"]["name"] for each in applied["apply"]["manifests"]] == ["beside", "wrapped"]
    assert (spec["entry"], both["children"]) == (both["name"], ["manifests", "job"])


def test_beside_a_workflow_it_is_an_ordinary_object():
    templates = loaded(wrapper(generic(AS_POD)), workflow(suspend("main"))).spec["templates"]

    assert [step["templateType"] for step in templates] == ["Suspend", "Apply", "Serial"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (generic({"apiVersion": "apps/v1", "kind": "Deployment"}), "a Deployment has no metadata.name"),
        ({"resources": {"Items": [{"replicas": 1}]}}, "the item has no template"),
        ({}, "the AppWrapper has no pods to queue"),
        ({"priority": "high", **generic(AS_POD)}, "must be a whole number"),
    ],
)
def test_what_cannot_be_queued_is_explained(spec, words):
    with pytest.raises(InvalidWorkflow, match=rf"f\.yaml:1:\d+: .*{words}"):
        loaded(wrapper(spec))

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows_app.core.base.limits import Limits
from workflows_app.core.expressions import render
from workflows_app.core.language.loader import load
from workflows_app.core.language.one_fault import findings, selectors
from workflows_app.core.language.one_fault.building import fault_step, fault_workflow
from workflows_app.core.language.one_fault.kinds import KINDS
from workflows_app.core.language.one_fault.selectors import BadFault
from workflows_app.core.language.one_fault.trials import TRIALS, trial_workflow
from workflows_app.core.schema import label_text
from workflows_app.core.schema.targets import Requirement, selector_text

TIERS = {"key": "tier", "operator": "In", "values": ["a", "b"]}
SELECTORS = {
    "Deployment web": {"matchLabels": {"app": "web"}, "matchExpressions": [TIERS]},
    "Service db": {"app": "db"},
    "Service outside": None,
}


def look_up(named, namespace):
    return {"spec": {"selector": SELECTORS[f"{named.kind} {named.name}"]}}


def asked(line):
    kind, selector, *words = shlex.split(line)
    options = {}
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        if word.startswith("--"):
            options[word[2:]] = following.startswith("--") or following
    return kind, selector, options, look_up


def body_of(line):
    *_, body = fault_step(*asked(line)).values()
    return body


@pytest.mark.parametrize(
    ("text", "selector"),
    [
        ("app=web", {"labelSelectors": {"app": "web"}}),
        (" app == web , example.com/v= ", {"labelSelectors": {"app": "web", "example.com/v": ""}}),
        ("tier in (a, b),app=web", {"labelSelectors": {"app": "web"}, "expressionSelectors": [TIERS]}),
        ("app!=db", {"expressionSelectors": [{"key": "app", "operator": "NotIn", "values": ["db"]}]}),
        ("!canary", {"expressionSelectors": [{"key": "canary", "operator": "DoesNotExist"}]}),
        ("example.com/v", {"expressionSelectors": [{"key": "example.com/v", "operator": "Exists"}]}),
        ("deployment/web", {"labelSelectors": {"app": "web"}, "expressionSelectors": [TIERS]}),
        ("deployment.apps/web", {"labelSelectors": {"app": "web"}, "expressionSelectors": [TIERS]}),
        ("svc/db", {"labelSelectors": {"app": "db"}}),
        ("pods/web-0", {"fieldSelectors": {"metadata.name": "web-0"}}),
        ("node/n1.example.com", {"nodes": ["n1.example.com"]}),
    ],
)
def test_a_selector_means_what_it_does_to_kubectl(text, selector):
    assert body_of(f"pod-kill '{text}'") == {"action": "pod-kill", "selector": selector, "mode": "one"}


WORDS = st.sampled_from(["a", "app", "in", "notin", "a.b", "x-1", "A_b"])
REQUIREMENTS = st.builds(
    Requirement, key=WORDS, operator=st.sampled_from(["In", "NotIn"]), values=st.lists(WORDS, min_size=1)
) | st.builds(
    Requirement, key=WORDS, operator=st.sampled_from(["Exists", "DoesNotExist"]), values=st.just([])
)


@given(st.lists(REQUIREMENTS, min_size=1, max_size=4))
def test_no_part_of_a_selector_is_lost(requirements):
    parsed = selectors.parse(selector_text(requirements))
    labels, expressions = label_text.split(parsed)

    assert parsed == requirements
    assert len(labels) + len(expressions) == len(requirements)


@given(st.text("ab=!,() /in$\n", max_size=12))
def test_any_text_is_refused_or_selects_less_than_everything(text):
    try:
        document = fault_workflow("pod-kill", text, {}, look_up)
    except BadFault:
        return
    assert load(json.dumps(document), "fault", Limits()).spec["templates"][0]["podChaos"]["selector"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_example_of_each_kind_is_a_valid_workflow(kind):
    document = fault_workflow(*asked(f"{kind} {KINDS[kind].example} --require-effect"))

    (template,) = load(json.dumps(document), "fault", Limits()).spec["templates"]

    (body,) = (value for value in template.values() if isinstance(value, dict))
    assert body["requireEffect"] is True
    assert ("duration" in body) == KINDS[kind].lasts


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("pod-failure app=web", {"mode": "one", "duration": "30s"}),
        ("pod-failure app=web --pods 3 --for 90", {"mode": "fixed", "value": "3", "duration": "1m30s"}),
        ("pod-kill app=web --pods 50%", {"mode": "fixed-percent", "value": "50"}),
        ("container-kill app=web --container main --pods all", {"mode": "all", "containerNames": ["main"]}),
        ("partition app=web", {"direction": "both"}),
        (
            "loss app=web --percent 2.5% --to service/db --to-namespace data",
            {
                "loss": {"loss": "2.5"},
                "direction": "to",
                "target": {
                    "mode": "all",
                    "selector": {"namespaces": ["data"], "labelSelectors": {"app": "db"}},
                },
            },
        ),
        ("cpu app=web --load 50%", {"stressors": {"cpu": {"workers": 1, "load": 50}}}),
        ("http app=web --port 80 --latency 1s --method get", {"target": "Request", "method": "GET"}),
        ("http app=web --port 80 --body no", {"target": "Response", "replace": {"body": "bm8="}}),
        ("cordon zone=a --node-labels", {"selector": {"nodeSelectors": {"zone": "a"}}, "mode": "one"}),
        ("taint node/n --taint a=b:NoExecute", {"taint": {"key": "a", "value": "b", "effect": "NoExecute"}}),
        ("scale sts/db --replicas 0", {"workloads": ["statefulset/db"], "replicas": 0}),
        ("restart app=web", {"selector": {"labelSelectors": {"app": "web"}}, "mode": "one"}),
    ],
)
def test_options_reach_their_fields(line, fields):
    assert fields.items() <= body_of(line).items()


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("dealy app=web", "did you mean 'delay'?"),
        ("delay app=web", "delay needs --latency DURATION, as in: delay app=web --latency 100ms"),
        ("delay app=web --latncy 1s", "did you mean 'latency'?"),
        ("delay app=web --latency 100", "--latency: '100' needs a unit"),
        ("loss app=web --percent 101", "--percent: '101' is not a number from 0 to 100"),
        ("bandwidth app=web --rate fast", "--rate: 'fast' is not a rate"),
        ("partition app=web --direction up", "--direction: it should be 'to', 'from' or 'both'"),
        ("partition app=web --to-namespace data", "so it needs --to"),
        ("partition app=web --to ''", "'' is not a selector"),
        ("partition app=web --for 0s", "--for: it must be longer than 0"),
        ("partition app=web --for soon", "--for: 'soon' is not a duration"),
        ("pod-kill app=web --pods 0", "--pods: '0' is not a count"),
        ("pod-kill app=web --pods 150%", "--pods: '150%' is not a count"),
        ("cpu app=web --workers 0", "--workers: it should be greater than or equal to 1"),
        ("memory app=web --size lots", "--size: 'lots' is neither an amount"),
        ("http app=web --port 80", "http needs one of --abort, --latency, --status, --body"),
        ("http app=web --port 70000 --abort", "--port: it must be from 1 to 65535"),
        ("taint node/n --taint a:Sometimes", "--taint: it should be 'NoSchedule' or 'NoExecute'"),
        ("cordon zone!=a --node-labels", "With --node-labels"),
        ("scale ds/agent --replicas 1", "a DaemonSet has no replicas"),
        ("pod-kill ''", "is not a selector"),
        ("pod-kill app=web,", "is not a selector"),
        ("pod-kill 'app in ()'", "In needs values"),
        ("pod-kill 'app=a b'", "is not a selector"),
        ("pod-kill app=we*", "'we*' cannot be part of a label"),
        ("pod-kill 'app=${{params.x}}'", "is not a selector"),
        ("pod-kill deploymnet/web", "did you mean 'deployment'?"),
        ("pod-kill pod/", "cannot be the name of a Pod"),
        ("pod-kill service/outside", "service/outside has no selector"),
    ],
)
def test_what_is_wrong_is_named(line, complaint):
    with pytest.raises(BadFault) as refusal:
        body_of(line)

    assert complaint in str(refusal.value)


def test_an_options_text_is_never_an_expression():
    assert (
        render(body_of("http app=web --port 80 --abort --path '/${{ 1 + 1 }}'"), {})["path"]
        == "/${{ 1 + 1 }}"
    )


def test_a_run_outlasts_a_fault_of_days():
    assert fault_workflow(*asked("partition app=web --for 2d"))["spec"]["timeout"] == "49h"


@pytest.mark.parametrize("trials", [TRIALS, (), TRIALS[1:3]], ids=["all", "none", "some"])
def test_the_trials_are_a_valid_workflow(trials):
    definition = load(json.dumps(trial_workflow(trials, "busybox")), "trials", Limits())

    faults = [each["name"] for each in definition.spec["templates"] if each["templateType"].endswith("Chaos")]
    assert sorted(faults) == sorted(f"{trial.kind}-fault" for trial in trials)


def step(name, phase="Succeeded", seen=None, reason="ExpectationFailed", message=""):
    metrics = {} if seen is None else {"seen": {"value": seen}}
    return {
        "template": f"delay{name}",
        "phase": phase,
        "reason": reason,
        "message": message,
        "metrics": metrics,
    }


FAILED, BEFORE = step("", "Failed"), step("-before", seen=1)


@pytest.mark.parametrize(
    ("steps", "result", "cause", "words"),
    [
        ([step(""), BEFORE, step("-during", "Failed", 2), step("-during", seen=101)], "ok", "", "101 during"),
        ([step("", "Aborted"), BEFORE], "skipped", "", "ended first"),
        ([], "skipped", "", "ended first"),
        (
            [FAILED, step("-before", "Failed", 70)],
            "failed",
            "",
            "cannot be measured here; round trip in ms: 70",
        ),
        ([FAILED, BEFORE, step("-during", "Failed", 1)], "failed", "", "had no effect"),
        (
            [FAILED, BEFORE, step("-during", seen=101), step("-after", "Failed", 101)],
            "failed",
            "",
            "outlasted",
        ),
        ([FAILED, step("-fault", "Failed", message="no netem in the kernel")], "failed", "kernel", "netem"),
        ([FAILED, step("-fault", "Failed", message="netshoot: ErrImagePull")], "failed", "image", "netshoot"),
        (
            [FAILED, step("-fault", "Failed", message='violates PodSecurity "b"')],
            "failed",
            "podSecurity",
            "violates",
        ),
    ],
)
def test_a_finding_follows_from_the_steps(steps, result, cause, words):
    found = findings.of_steps(TRIALS[4], [{**each, "id": number} for number, each in enumerate(steps)])

    assert (found["result"], found["cause"], bool(found["remedy"])) == (result, cause, bool(cause))
    assert words in found["message"]

"""Converts Litmus's ChaosEngine, alone or in the Argo Workflow that wraps it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from workflows_app.core.base.durations import format_duration
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.importers.base import Importer
from workflows_app.core.language.importers.draft import Draft, name_of
from workflows_app.core.language.importers.fields import Field
from workflows_app.core.language.importers.litmus_argo import Wrapper, wraps_an_engine
from workflows_app.core.language.importers.litmus_faults import (
    Application,
    Experiment,
    Variables,
    labels_in,
    listed,
    target_of,
)
from workflows_app.core.language.importers.litmus_probes import Probe, Runner
from workflows_app.core.language.source.nodes import Node

_NO_RUNNER = "it is for Litmus's own pods, and there are none"
_HEALTH_SECONDS = 180


class Litmus(Importer):
    tool = "Litmus"
    groups = ("litmuschaos.io",)

    def reads(self, document: Node) -> bool:
        return super().reads(document) or wraps_an_engine(document)

    def convert(self, documents: list[Field]) -> Iterator[Json]:
        own = [each for each in documents if each.node and self.reads(each.node)]
        manifests = [each for each in documents if not (each.node and self.reads(each.node))]
        for document in own:
            kind, draft, spec = document["kind"].peek(), Draft(), {}
            if kind in ("ChaosEngine", "ChaosSchedule"):
                name, step = name_of(document), _engine(draft, document, own)
            elif kind in ("Workflow", "CronWorkflow"):
                wrapper = Wrapper(document, draft, partial(_engine, draft), own)
                name, step, spec = name_of(document), wrapper.entry(), wrapper.spec()
            else:
                continue
            yield draft.workflow(name, draft.serial("main", [*draft.applying(manifests), step]), **spec)
        for document in own:
            if document["kind"].peek() == "ChaosExperiment":
                document.drop_unread(_NO_RUNNER)


def _engine(draft: Draft, document: Field, others: list[Field]) -> str:
    spec, metadata = document["spec"], document["metadata"]
    if document["kind"].peek() == "ChaosSchedule":
        spec["schedule"].refuse("the workflow runs once; to repeat it, give it a spec.cron")
        spec = spec["engineTemplateSpec"]
    stored = metadata["annotations"]["probeRef"]
    given = {probe["name"].peek() for each in spec["experiments"] for probe in each["spec"]["probe"]}
    if not given.issuperset(re.findall(r'"name": *"([^"]*)"', stored.peek())):
        stored.refuse(
            "these probes are stored in ChaosCenter; copy them into the experiment, and convert again"
        )
    name = name_of(document)
    if spec["engineState"].text() == "stop":
        spec["engineState"].refuse("the engine is stopped, so Litmus would inject nothing")
    if spec["annotationCheck"].flag():
        spec["annotationCheck"].refuse(
            "pods would be hit whether or not their workload has Litmus's annotation"
        )
    if spec["jobCleanUpPolicy"].text() == "retain":
        spec["jobCleanUpPolicy"].differs("a run always cleans up; its logs stay with it")
    app = _application(spec, draft)
    home = metadata["namespace"].text()
    defaults = {
        each["metadata"]["name"].peek(): each["spec"]["definition"]["env"]
        for each in others
        if each["kind"].peek() == "ChaosExperiment"
    }
    steps = []
    for source in list(spec["experiments"]) or spec.reject("a ChaosEngine needs experiments"):
        components = source["spec"]["components"]
        env = Variables(components["env"], defaults.get(source["name"].required()))
        runner = Runner(
            home * (home != draft.namespace), spec["chaosServiceAccount"], components["experimentImage"]
        )
        steps.append(_experiment(source, spec, env, app, runner, draft))
        env.drop_unread()
        components.drop_unread(_NO_RUNNER)
    for key in ("chaosServiceAccount", "components", "terminationGracePeriodSeconds"):
        spec[key].drop_unread(_NO_RUNNER)
    return draft.serial(name, steps)


def _application(spec: Field, draft: Draft) -> Application:
    """The first one's namespace becomes the workflow's, so that `-n` can aim it elsewhere."""
    info, selectors = spec["appinfo"], spec["selectors"]
    namespace, kind, labels, pods = info["appns"], info["appkind"], info["applabel"], []
    if chosen := [*selectors["workloads"], *selectors["pods"]]:
        first, *rest = chosen
        namespace, kind, labels = first["namespace"], first["kind"], first["labels"]
        pods = [] if kind else listed(first["names"].text())
        if kind and first["names"]:
            first["names"].refuse("a fault finds pods by their labels, not by the name of their workload")
        for other in rest:
            other.refuse("a fault has one selector; give these pods a step of their own")
    draft.namespace = draft.namespace or namespace.text()
    elsewhere = namespace.text() * (namespace.text() != draft.namespace)
    return Application(elsewhere, kind.text(), labels_in(labels), pods)


def _health(name: str, spec: Field, app: Application, seconds: float, draft: Draft) -> list[str]:
    """Steps that wait until the application's pods are ready."""
    places = [(app.namespace, app.labels)] * any(app.labels)
    for entry in listed((more := spec["auxiliaryAppInfo"]).text()):
        namespace, _, labels = entry.partition(":")
        places.append((namespace, labels_in(more, labels or "=")))
    waits = [{"target": target_of("v1", "Pod", labels, namespace)} for namespace, labels in places]
    return [draft.add(f"{name}.ready", "Wait", timeout=format_duration(seconds), wait=wait) for wait in waits]


def _experiment(
    source: Field, spec: Field, env: Variables, app: Application, runner: Runner, draft: Draft
) -> str:
    """In Litmus's order: health, probes, ramp, fault, ramp, health, probes."""
    name, limits = source["name"].text(), source["spec"]["components"]["statusCheckTimeouts"]
    seconds = limits["timeout"].integer() or env.number("STATUS_CHECK_TIMEOUT", _HEALTH_SECONDS)
    switches = [spec["defaultHealthCheck"], env["DEFAULT_HEALTH_CHECK"], env["DEFAULT_APP_HEALTH_CHECK"]]
    is_checked = False not in [switch.flag(True) for switch in switches]
    # Between two kills Litmus waits for the pods in any case.
    is_needed = is_checked or name in ("pod-delete", "container-kill")
    recovery = _health(name, spec, app, seconds, draft) if is_needed else []
    fault, health = Experiment(name, source, env, app, draft, recovery).step(), recovery * is_checked
    probes: dict[str, list[str]] = defaultdict(list)
    for probe in (Probe(each, runner, draft) for each in source["spec"]["probe"]):
        steps = probe.steps()
        for phase in probe.phases:
            probes[phase] += steps
    ramp = [draft.pause(f"{name}.ramp", wait)] if (wait := env.number("RAMP_TIME", 0)) else []
    watched = [*ramp, draft.serial(f"{name}.chaos", [*probes["during"], fault]), *ramp, *health]
    if probes["throughout"]:
        watched = [draft.serial(f"{name}.watched", [*probes["throughout"], *watched])]
    return draft.serial(f"{name}.experiment", [*health, *probes["before"], *watched, *probes["after"]])

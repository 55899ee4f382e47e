"""Fills a Frisbee Template with an action's inputs."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from workflows_app.core.expressions import escape
from workflows_app.core.expressions.placeholders import map_strings
from workflows_app.core.faults.kinds import CHAOS_MESH_KINDS
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.importers.draft import literal, name_of, unescape
from workflows_app.core.language.importers.fields import Field

# Frisbee's own labels, so that selectors which name them keep working.
SCENARIO, COMPONENT = "scenario.frisbee.dev/name", "scenario.frisbee.dev/component"
ACTION, JOB = "scenario.frisbee.dev/action", "scenario.frisbee.dev/created-by"

_INPUT = re.compile(r"\{\{ *\.inputs\.(namespace|scenario|parameters\.\w+) *\}\}")
_IMPLIED = ("namespace", "scenario")
_NOT_OF_THE_POD = ("containers", "decorators", "callables", "restartPolicy")
_OWN_NAMESPACE = "run.namespace"
_ONLY_INPUTS = "of Go's templates, only {{.inputs.parameters.NAME}} and the like are converted"

# The names of the pods that a macro such as .cluster.servers.all stands for, or else the text itself.
Expand = Callable[[Field], list[str]]


@dataclass(frozen=True)
class Filling:
    """A template with the inputs of an action, which its instances take in turn."""

    spec: Field
    inputs: list[dict[str, str]]
    scenario: str

    @classmethod
    def of(cls, template: Field, given: Field, scenario: str, expand: Expand) -> "Filling":
        name, spec = name_of(template), template["spec"]
        for implied in (template["metadata"]["namespace"], *map(spec["inputs"].__getitem__, _IMPLIED)):
            implied.settle()
        defaults = {key: value.raw() for key, value in spec["inputs"]["parameters"].entries().items()}
        inputs = []
        for values in map(Field.entries, given):
            if unknown := [key for key in values if key not in defaults]:
                values[unknown[0]].reject(f"the template {name} has no parameter {unknown[0]!r:.80}")
            given.spend(len(defaults))
            inputs.append(defaults | {key: " ".join(expand(value)) for key, value in values.items()})
        return cls(spec, inputs or [defaults], scenario)

    def data(self, field: Field, instance: int | None = None) -> Any:
        """Without an instance, it is for a Group: what varies is chosen by `index`."""
        inputs = self.inputs if instance is None else [self.inputs[instance % len(self.inputs)]]
        return map_strings(partial(self._fill, field, inputs), field.data())

    def _fill(self, field: Field, inputs: list[dict[str, str]], escaped: str) -> str:
        done, text = "", ""
        for position, part in enumerate(self._parts(field, unescape(escaped))):
            values = self._values(field, part, inputs) if position % 2 else [part]
            if len(set(values)) == 1:
                text += values[0]
                continue
            expression = f"{literal(values)}[index % {len(values)}]" if values else _OWN_NAMESPACE
            # A dollar sign before a placeholder would turn it into text.
            if dollars := text[len(text.rstrip("$")) :]:
                expression = f"{literal(dollars)} + {expression}"
            done, text = f"{done}{escape(text.rstrip('$'))}${{{{ {expression} }}}}", ""
        return done + str(escape(text))

    def _parts(self, field: Field, text: str) -> list[str]:
        """Text, and between each two pieces of it an input's name."""
        parts = _INPUT.split(text)
        if any("{{" in part for part in parts[::2]):
            field.refuse(_ONLY_INPUTS)
        return parts

    def _values(self, field: Field, name: str, inputs: list[dict[str, str]]) -> list[str]:
        """Empty for the namespace, which only the run knows."""
        if name in _IMPLIED:
            return [self.scenario] if name == "scenario" else []
        if (name := name.removeprefix("parameters.")) not in inputs[0]:
            field.reject(f"the template has no parameter {name!r:.80}")
        field.spend(sum(len(values[name]) + 1 for values in inputs))
        return [values[name] for values in inputs]

    def words(self) -> str:
        """All the text in which its pods may be told a host's name."""
        service = self.spec["service"]
        holders = [
            *service["containers"],
            *service["initContainers"],
            *service["callables"].entries().values(),
        ]
        parts = [holder[key].data() for holder in holders for key in ("command", "args", "env")]
        return str([self.inputs, parts]).replace("\\n", " ")

    def pod(self, instance: int | None) -> Json:
        """Its `labels`, `annotations` and `spec`, in which the main container comes first."""
        service = self.spec["service"]
        own = {key: field for key, field in service.entries().items() if key not in _NOT_OF_THE_POD}
        containers = sorted(service["containers"], key=lambda container: container["name"].peek() != "main")
        if not containers:
            service.reject("the template needs service.containers")
        for sidecar in containers[1:]:
            sidecar.differs("only the main container decides; a sidecar that fails does not fail the step")
        for container in (*containers, *service["initContainers"]):
            container["image"].required()
            # What is added to below must have the right shape.
            container["resources"].entries()
            for listed in (*container["ports"], *container["volumeMounts"], *service["volumes"]):
                listed.entries()
        decorators = service["decorators"]
        decorators["telemetry"].drop("no telemetry sidecar, Prometheus or Grafana is started")
        decorators["ingressPort"].drop("no Ingress is made; use kubectl port-forward, or apply one")
        if decorators["setFields"]:
            decorators["setFields"].refuse("set these fields in the step's pod")
        service["restartPolicy"].settle()
        decorators["labels"].entries()
        return {
            "labels": self.data(decorators["labels"], instance) or {},
            "annotations": self.data(decorators["annotations"], instance),
            "spec": {
                "containers": [self.data(container, instance) for container in containers],
                **{key: self.data(field, instance) for key, field in own.items() if field},
            },
        }

    def fault(self, instance: int, jobs: set[str]) -> tuple[str, Json] | None:
        """Its kind and body."""
        raw, inputs = self.spec["chaos"]["raw"], [self.inputs[instance]]
        parts = self._parts(raw, raw.raw() or raw.required())
        if any("{{" in part for part in parts[::2]):
            return None
        # Any namespace is replaced below.
        parts[1::2] = [(self._values(raw, name, inputs) or ["default"])[0] for name in parts[1::2]]
        for document in raw.embedded("".join(parts)):
            kind, spec = document["kind"].text(), document["spec"]
            if kind not in CHAOS_MESH_KINDS:
                document.refuse(f"{kind!r:.80} is not one of Chaos Mesh's faults")
                continue
            document["apiVersion"].settle()
            body = spec.mapping()
            for holder, choice in ((spec, body), (spec["target"], body.get("target") or {})):
                if holder["selector"]:
                    choice["selector"] = _selector(holder["selector"], jobs)
            return kind, body
        return None


def _selector(selector: Field, jobs: set[str]) -> Json:
    """pullcord names pods itself, so they are found by label, in the run's namespace."""
    body = {key: value for key, value in selector.mapping().items() if key not in ("pods", "namespaces")}
    places = {*selector["pods"].entries(), *map(Field.text, selector["namespaces"])}
    if len(places) > 1:
        selector.refuse("it names several namespaces, and the workflow's pods are all in one")
    names = [name.text().strip() for listed in selector["pods"].entries().values() for name in listed]
    if strangers := [name for name in names if name not in jobs]:
        selector["pods"].differs(f"no action makes a pod {strangers[0]!r:.80}; a Cluster's count from 1")
    if names:
        named = {"key": JOB, "operator": "In", "values": names}
        body["expressionSelectors"] = [*map(Field.data, selector["expressionSelectors"]), named]
    return body

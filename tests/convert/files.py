"""Builds Frisbee's and Litmus's files, and reads what they are converted to."""

import json
from pathlib import Path

import yaml

from workflows_app.core.base.limits import Limits
from workflows_app.core.language import converting
from workflows_app.core.language.loader import load

SAMPLES = {path.stem: path for path in sorted(Path(__file__).with_name("samples").iterdir())}
FOREVER = "trap 'exit 0' TERM; sleep 100000 & wait"


def text_of(*documents):
    return "\n---\n".join(each if isinstance(each, str) else json.dumps(each, indent=1) for each in documents)


class Result:
    def __init__(self, *documents, limits=None):
        conversion = converting.convert([("input", text_of(*documents))], limits or Limits())
        (self.workflow,), self.notes = conversion.workflows, conversion.notes
        self.text, self.document = self.workflow.text, yaml.load(self.workflow.text, yaml.CSafeLoader)

    def __getitem__(self, name):
        """A template, as pullcord reads it."""
        templates = load(self.text, "output", Limits()).spec["templates"]
        return next(template for template in templates if template["name"] == name)

    def said(self, fate):
        return [note.problem.message for note in self.notes if note.fate == fate]


def frisbee(kind, name, **spec):
    return {"apiVersion": "frisbee.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def service(name, shell, parameters=None, container=None, **fields):
    main = {"name": "main", "image": "busybox:1.36", "command": ["sh", "-c", shell], **(container or {})}
    inputs = {"parameters": parameters or {}}
    return frisbee("Template", name, inputs=inputs, service={"containers": [main], **fields})


def chaos(name, kind, **spec):
    """Aimed at the pod that the input `pod` names."""
    selector = {"pods": {"anywhere": ["{{.inputs.parameters.pod}}"]}}
    raw = {"apiVersion": "chaos-mesh.org/v1alpha1", "kind": kind, "spec": {**spec, "selector": selector}}
    return frisbee("Template", name, inputs={"parameters": {"pod": ""}}, chaos={"raw": json.dumps(raw)})


def action(kind, name, depends=None, claim=None, **body):
    return {"action": kind, "name": name, "depends": depends or {}, "assert": claim or {}, kind.lower(): body}


def scenario(*actions):
    return frisbee("Scenario", "test", actions=list(actions))


def engine(experiment, *probes, namespace="shop", spec=None, **env):
    variables = [{"name": name, "value": str(value)} for name, value in env.items()]
    return {
        "apiVersion": "litmuschaos.io/v1alpha1",
        "kind": "ChaosEngine",
        "metadata": {"name": "test", "namespace": namespace},
        "spec": {
            "appinfo": {"appns": namespace, "applabel": "app=web", "appkind": "deployment"},
            "experiments": [
                {"name": experiment, "spec": {"components": {"env": variables}, "probe": probes}}
            ],
            **(spec or {}),
        },
    }


def probe(kind, mode, inputs, **properties):
    return {
        "name": "check",
        "type": f"{kind}Probe",
        "mode": mode,
        f"{kind}Probe/inputs": inputs,
        "runProperties": properties,
    }


def get(url="http://web/", criteria="==", code="200"):
    return {"url": url, "method": {"get": {"criteria": criteria, "responseCode": code}}}


def command(shell, kind, criteria, value):
    comparator = {"type": kind, "criteria": criteria, "value": value}
    return {"command": shell, "source": {"image": "busybox:1.36"}, "comparator": comparator}


def objects(operation, resource="pods", **fields):
    return {"version": "v1", "resource": resource, "operation": operation, **fields}

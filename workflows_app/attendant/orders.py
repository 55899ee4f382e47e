"""From what the caller asks for to the workflow that is submitted."""

import json
import re
from dataclasses import dataclass, field, replace

from workflows_app.cli.client import Client
from workflows_app.cli.exits import CommandFailed
from workflows_app.cli.fault_commands import FaultRequest
from workflows_app.cli.files import load_file
from workflows_app.cli.rendering import Rendering
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.loader import dump
from workflows_app.core.language.one_fault import options
from workflows_app.core.language.one_fault.building import body_of
from workflows_app.core.language.parameters import bind
from workflows_app.core.schema.workflow import Definition

GATE = "end-of-with-block"
_BLOCK = "with-block"


def _gated(spec: Json, at_most: str) -> Json:
    """The run then holds what its entry has put in place, until the gate is approved."""
    block = {"name": _BLOCK, "templateType": "Serial", "children": [spec.get("entry", ""), GATE]}
    about = "A Python `with` block is using this, and ends it by itself."
    gate = {"name": GATE, "templateType": "Approval", "approval": {"message": about}}
    return {**spec, "entry": _BLOCK, "timeout": at_most, "templates": [block, *spec["templates"], gate]}


def _as_keywords(message: str) -> str:
    return re.sub(r"(?<![\w-])--([a-z][-a-z]*)", lambda found: found[1].replace("-", "_"), message)


def _fault_request(kind: str, selector: str, given: Json, namespace: str | None) -> FaultRequest:
    try:
        flags = {name.replace("_", "-"): value for name, value in given.items()}
        return FaultRequest(kind, str(selector), flags, namespace)
    except CommandFailed as error:
        raise CommandFailed(_as_keywords(str(error).partition(", as in:")[0])) from None


def _left_to_the_test(template: Json) -> Json:
    """A test that changes what it has deployed does not want that repaired."""
    return template | {"apply": {"drift": "ignore", **template["apply"]}} if "apply" in template else template


@dataclass
class Order:
    """It is checked when it is made, before a cluster is asked or a sandbox is started."""

    namespace: str | None
    path: str = ""
    text: str | None = None  # in place of the path's content
    step: Json | None = None  # in place of the text
    fault: Json | None = None  # in place of them all
    params: Json = field(default_factory=dict)
    strict: bool = False
    baseline: str | None = None
    is_block: bool = False
    at_most: str = "1h"
    ephemeral_namespace: bool = False

    def __post_init__(self) -> None:
        try:
            self.at_most = options.duration(str(self.at_most))
        except ValueError as error:
            raise CommandFailed(f"at_most: {error}.") from None
        if self.fault:
            self._request = _fault_request(**self.fault, namespace=self.namespace)
        else:
            definition = self._of_step(self.step) if self.step else self._of_file()
            self.namespace = self.namespace or definition.namespace
            self._rendering = Rendering(definition, bind(definition, self.params), self.path)

    def _of_step(self, step: Json) -> Definition:
        spec = {"entry": step["name"], "templates": [step | {"background": True}]}
        outline = Definition(f"python-{step['name']}", None, _gated(spec, self.at_most))
        return load_file(self.path, dump(outline))

    def _of_file(self) -> Definition:
        definition = load_file(self.path, self.text)
        if not self.is_block:
            return definition
        spec = _gated(definition.spec, self.at_most)
        if self.ephemeral_namespace:
            spec["ephemeralNamespace"] = True
        if definition.borrows_name:
            spec["templates"] = list(map(_left_to_the_test, spec["templates"]))
        return replace(definition, spec=spec)

    def _source(self, client: Client) -> str:
        if not self.fault:
            return dump(self._rendering.finished(client, self.namespace))
        document = self._request.workflow(client)
        (step,) = document["spec"]["templates"]
        step["background"] = body_of(step).pop("duration", None) is not None
        return json.dumps(document | {"spec": _gated(document["spec"], self.at_most)})

    def body_for(self, client: Client) -> Json:
        return {"source": self._source(client), "namespace": self.namespace, "parameters": self.params}

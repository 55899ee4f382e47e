"""Turns a kind, a selector and options into an ordinary workflow."""

import copy
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from workflows_app.core.base.durations import format_duration, parse_duration
from workflows_app.core.base.wording import did_you_mean, quoted
from workflows_app.core.expressions import escape
from workflows_app.core.faults.kinds import FAULT_BODIES
from workflows_app.core.faults.workload import WORKLOAD_KINDS
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.envelope import API_VERSION
from workflows_app.core.language.one_fault import selectors
from workflows_app.core.language.one_fault.kinds import KINDS, Kind
from workflows_app.core.language.one_fault.options import Option
from workflows_app.core.language.one_fault.selectors import BadFault, LookUp, Named, Selector
from workflows_app.core.schema import label_text
from workflows_app.core.schema.workflow import WorkflowSpec

_SPARE_SECONDS = 3600  # for a run to inject its fault and take it back


def _read(option: Option, given: Any) -> Any:
    try:
        if option.repeats:
            return [
                option.read(str(each)) for each in (given if isinstance(given, list | tuple) else [given])
            ]
        return option.read(str(given) if option.metavar else given)
    except ValueError as error:
        raise BadFault(f"--{option.name}: {error}.") from None


def _values(name: str, kind: Kind, given: Mapping[str, Any]) -> Json:
    options = {option.name: option for option in kind.options}
    for stranger in given.keys() - options.keys():
        raise BadFault(f"{name} has no option {quoted(stranger)}{did_you_mean(stranger, options) or '.'}")
    typed = {option.name: option.default for option in kind.options if option.default}
    typed |= {
        key: value for key, value in given.items() if value is not False and value not in (None, [], ())
    }
    example = f"as in: {name} {kind.example}"
    if missing := [
        f"--{each.name} {each.metavar}" for each in kind.options if each.required and each.name not in typed
    ]:
        raise BadFault(f"{name} needs {' and '.join(missing)}, {example}")
    if kind.needs_one_of and not typed.keys() & kind.needs_one_of:
        raise BadFault(f"{name} needs one of --{', --'.join(kind.needs_one_of)}, {example}")
    return {key: _read(options[key], value) for key, value in typed.items()}


def _put(body: Json, field: str, value: Any) -> None:
    *parents, last = field.split(".")
    for parent in parents:
        body = body.setdefault(parent, {})
    body.update({last: value} if last else value)


def _of_nodes(selector: Selector) -> Json:
    labels, expressions = ({}, []) if isinstance(selector, Named) else label_text.split(selector)
    if expressions or not labels:
        raise BadFault("With --node-labels, the selector is KEY=VALUE, or several of those.")
    return {"nodeSelectors": labels}


def _aim(kind: Kind, selector: Selector, values: Json, look_up: LookUp) -> Json:
    if kind.subject == "workloads" and isinstance(selector, Named) and selector.kind in WORKLOAD_KINDS:
        return {"workloads": [str(selector)]}
    fields = {
        "selector": _of_nodes(selector) if "node-labels" in values else selectors.of_pods(selector, look_up)
    }
    if "to" in values:
        peers = selectors.of_pods(selectors.parse(values["to"]), look_up, values.get("to-namespace"))
        fields["target"] = {"mode": "all", "selector": peers}
    elif "to-namespace" in values:
        raise BadFault("--to-namespace says where the pods of --to are, so it needs --to.")
    return fields


def _complaints(kind: Kind, error: ValidationError) -> Iterator[str]:
    for entry in error.errors():
        place = "".join(f"{part}." for part in entry["loc"])
        blamed = [
            f"--{each.name}: " for each in kind.options if each.field and place.startswith(f"{each.field}.")
        ]
        message = entry["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        yield f"{''.join(blamed)}{message}."


def fault_step(name: str, selector: str, options: Mapping[str, Any], look_up: LookUp) -> Json:
    """A template. `options` are named as on the command line, without their dashes. Raises BadFault."""
    if name not in KINDS:
        raise BadFault(f"{quoted(name)} is not a kind of fault{did_you_mean(name, KINDS) or '.'}")
    kind = KINDS[name]
    values, body = _values(name, kind, options), copy.deepcopy(kind.body)
    body |= _aim(kind, selectors.parse(selector), values, look_up)
    for option in kind.options:
        if option.field is not None and option.name in values:
            _put(body, option.field, values[option.name])
    if "replace" in body:  # of an HTTP fault, whose options replace parts of the reply
        body["target"] = "Response"
    field, schema = FAULT_BODIES[kind.template_type]
    try:
        schema.model_validate(body)
    except ValidationError as error:
        raise BadFault("\n".join(_complaints(kind, error))) from None
    return {"name": name, "templateType": kind.template_type, field: escape(body)}


def body_of(step: Json) -> Json:
    body: Json = step[FAULT_BODIES[step["templateType"]][0]]
    return body


def fault_workflow(name: str, selector: str, options: Mapping[str, Any], look_up: LookUp) -> Json:
    """As `fault_step`, but a whole document."""
    step = fault_step(name, selector, options, look_up)
    spec = {"entry": name, "templates": [step]}
    longest = parse_duration(body_of(step).get("duration", 0)) + _SPARE_SECONDS
    if longest > WorkflowSpec.model_fields["timeout"].default:
        spec["timeout"] = format_duration(longest)
    title = "-".join(["fault", name, *re.findall("[a-z0-9]+", selector.lower())])[:63].rstrip("-")
    return {"apiVersion": API_VERSION, "kind": "Workflow", "metadata": {"name": title}, "spec": spec}

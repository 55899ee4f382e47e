"""Refuses, before anything is created, what is already known not to work here."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from workflows_app import config
from workflows_app.cluster.errors import Forbidden
from workflows_app.cluster.read import get
from workflows_app.core.engine.plan import Plan, explain_invalid
from workflows_app.core.expressions import ExpressionError
from workflows_app.core.objects import Json, ObjectRef, dig
from workflows_app.core.templates.apply import Apply
from workflows_app.core.templates.base import Template
from workflows_app.core.templates.workflow import Definition
from workflows_app.services import runtime
from workflows_app.services.errors import CannotRunHere
from workflows_app.services.plans import redactor_for


def plan_for(definition: Definition, params: Json) -> Plan:
    try:
        return Plan(definition, params, config.TUNING)
    except ExpressionError as error:
        raise CannotRunHere(f"spec: {error}") from error
    except ValidationError as error:
        raise CannotRunHere(f"spec, with these parameters: {explain_invalid(error)}") from error


def _objections(plan: Plan, template: Template, namespace: str) -> Iterator[str]:
    if unsupported := template.unsupported():
        yield f"this release cannot run {', '.join(unsupported)}"
    if template.needs_containers() and runtime.current().simulated:
        yield "it needs real containers, and this cluster's nodes are simulated; use the sandbox's real node"
    if isinstance(template, Apply) and (plan.spec.ephemeral_namespace or template.ephemeral_namespace):
        for ref in map(ObjectRef.of, template.apply.manifests):
            if ref.namespace not in ("", namespace, *plan.spec.safety.namespaces):
                yield f"{ref} is in namespace {ref.namespace}; leave that out, or extend safety.namespaces"


def _creates(templates: list[Template], namespace: str) -> bool:
    applied = [manifest for each in templates if isinstance(each, Apply) for manifest in each.apply.manifests]
    return any(
        manifest["kind"] == "Namespace" and dig(manifest, "metadata", "name") == namespace
        for manifest in applied
    )


def check(plan: Plan, namespace: str) -> None:
    templates, objections = [], [f"spec: this release cannot run {name}" for name in plan.spec.unsupported()]
    for name in plan.templates:
        try:
            if template := plan.preview(name, namespace):
                templates.append(template)
                objections += [f"{name}: {objection}" for objection in _objections(plan, template, namespace)]
        except ValidationError as error:
            objections.append(f"{name}, with these parameters: {explain_invalid(error)}")
    if objections:
        raise CannotRunHere(redactor_for(plan).text("\n".join(objections)))
    # Also shows that the cluster answers: nobody wants a run that starts hours after it was asked for.
    with suppress(Forbidden):
        exists = get(runtime.current().cluster, ObjectRef("v1", "Namespace", "", namespace))
        if not (exists or plan.spec.ephemeral_namespace or _creates(templates, namespace)):
            raise CannotRunHere(
                f"The namespace {namespace} does not exist: create it, or set ephemeralNamespace."
            )

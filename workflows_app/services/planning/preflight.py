"""Refuses, before anything is created, what is already known not to work here."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from workflows_app.cluster.errors import Forbidden
from workflows_app.cluster.read import get
from workflows_app.config.engine import TUNING
from workflows_app.core.engine.compiled import Plan, explain_invalid
from workflows_app.core.expressions import ExpressionError
from workflows_app.core.kube.objects import Json, ObjectRef
from workflows_app.core.model.signals import unknown
from workflows_app.core.schema.workflow import Definition
from workflows_app.core.steps.template import Template
from workflows_app.core.templates.registry import TEMPLATE_TYPES
from workflows_app.services.artifacts import store
from workflows_app.services.faults.availability import NO_CONTAINERS
from workflows_app.services.planning.grants import missing_rules
from workflows_app.services.planning.requirements import Requirements
from workflows_app.services.process.driver import Driver
from workflows_app.services.store.refusals import CannotRunHere
from workflows_app.services.store.revision_cache import redactor_for, redactor_with

_NO_ENTRY = "The workflow has no entry. Its templates are for others to use; add spec.entry to run it."


def plan_for(definition: Definition, params: Json) -> Plan:
    try:
        return Plan(definition, params, TUNING)
    except ExpressionError as error:
        problem = f"spec: {error}"
    except ValidationError as error:
        problem = f"spec, with these parameters: {explain_invalid(error)}"
    raise CannotRunHere(redactor_with(definition, params).text(problem))


def require_known_types(definition: Definition) -> None:
    """A stored workflow may have outlived a plug-in."""
    for template in definition.spec["templates"]:
        if (kind := template["templateType"]) not in TEMPLATE_TYPES:
            raise CannotRunHere(f"{template['name']}: {unknown('step type', kind).message}")


def _objections(driver: Driver, plan: Plan, template: Template, namespace: str) -> Iterator[str]:
    if template.needs_containers() and driver.simulated:
        yield NO_CONTAINERS
    yield from template.obstacles(plan.spec, namespace)


def _about_artifacts(requirements: Requirements) -> list[str]:
    keepers = [stop.name for stop in requirements.stops if stop.source.get("artifacts")]
    obstacle = keepers and (NO_CONTAINERS if requirements.driver.simulated else store.obstacle())
    return [f"{keepers[0]} keeps artifacts: {obstacle}"] if obstacle else []


def _creates(templates: list[Template], namespace: str) -> bool:
    return any(
        (intent.action, intent.kind, intent.name) == ("create", "Namespace", namespace)
        for template in templates
        for intent in template.intents(namespace)
    )


def objections(driver: Driver, plan: Plan, namespace: str, home: str) -> tuple[list[str], str]:
    """Also gives the missing rules. The run is submitted to `home`, and runs in `namespace`."""
    templates: list[Template] = []
    found = [] if plan.spec.entry else [_NO_ENTRY]
    requirements = Requirements(driver, plan, namespace, home)
    reached = {stop.name for stop in requirements.stops}
    for name in plan.templates:
        try:
            if (template := plan.preview(name, namespace)) and name in reached:
                templates.append(template)
                found += [
                    f"{name}: {objection}" for objection in _objections(driver, plan, template, namespace)
                ]
        except ValidationError as error:
            found.append(f"{name}, with these parameters: {explain_invalid(error)}")
    # Also shows that the cluster answers: nobody wants a run that starts hours after it was asked for.
    with suppress(Forbidden):
        exists = get(driver.cluster, ObjectRef("v1", "Namespace", "", namespace))
        if not (exists or plan.spec.ephemeral_namespace or _creates(templates, namespace)):
            found.append(f"The namespace {namespace} does not exist: create it, or set ephemeralNamespace.")
    return [*found, *_about_artifacts(requirements), *requirements.objections()], missing_rules(requirements)


def check(driver: Driver, plan: Plan, namespace: str, home: str) -> None:
    found, rules = objections(driver, plan, namespace, home)
    if found:
        redactor = redactor_for(plan)
        raise CannotRunHere(redactor.text("\n".join(found)), redactor.text(rules))

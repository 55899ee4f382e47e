"""Revisions never change, so each is parsed once per process."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from workflows_app import config
from workflows_app.core.engine.plan import Plan
from workflows_app.core.expressions import ExpressionError, render
from workflows_app.core.objects import dig
from workflows_app.core.redaction import Redactor, values_of_secrets
from workflows_app.core.templates.workflow import Definition
from workflows_app.models import Revision


@lru_cache(maxsize=256)
def plan_of(revision_id: int) -> Plan:
    revision = Revision.objects.select_related("workflow").get(pk=revision_id)
    definition = Definition(revision.workflow.name, revision.workflow.namespace, revision.spec)
    return Plan(definition, revision.parameters, config.TUNING)


def _secrets(plan: Plan) -> Iterator[str]:
    for parameter in plan.spec.parameters:
        if parameter.secret:
            value = plan.params[parameter.name]
            yield from map(str, value if isinstance(value, list) else [value])
    for template in plan.templates.values():
        manifests = dig(template, "apply", "manifests")
        for manifest in manifests if isinstance(manifests, list) else []:
            if dig(manifest, "kind") == "Secret":
                with suppress(ExpressionError):
                    manifest = render(manifest, {"params": plan.params})
                yield from values_of_secrets([manifest])


def redactor_for(plan: Plan) -> Redactor:
    return Redactor(_secrets(plan))


@lru_cache(maxsize=256)
def redactor_of(revision_id: int) -> Redactor:
    return redactor_for(plan_of(revision_id))


@lru_cache(maxsize=4096)
def workflow_id_of(revision_id: int) -> int:
    return Revision.objects.values_list("workflow_id", flat=True).get(pk=revision_id)

"""Stored workflows: their revisions, what they keep, rollback and deletion."""

import difflib
import time
from collections.abc import Mapping
from typing import Any

import yaml
from django.db.models import Max, Q, QuerySet
from django.db.models.functions import Coalesce, Greatest

from workflows_app.core.access.principal import Principal
from workflows_app.core.engine.state import Phase
from workflows_app.core.language.loader import as_document
from workflows_app.core.language.parameters import bind
from workflows_app.core.objects import Json
from workflows_app.core.redaction import MASK, without_secret_values
from workflows_app.core.templates.workflow import Definition
from workflows_app.models import Revision, Run, Workflow
from workflows_app.services import preflight, submit
from workflows_app.services.database import lock_installation, writing
from workflows_app.services.errors import Missing, WrongState
from workflows_app.services.plans import plan_of, redactor_of

_REMOVAL = {"entry": "delete", "templates": [{"name": "delete", "templateType": "Suspend", "deadline": 0}]}
# No file can declare this parameter, so no file can be this revision.
_REMOVAL_PARAMETERS = {"": "delete"}


def _by_use(workflow: Workflow) -> QuerySet[Revision]:
    """The one last stored or run comes first."""
    used = Greatest("stored_at", Coalesce(Max("runs__created_at"), "created_at"))
    return workflow.revisions.defer("spec", "parameters").annotate(used_at=used).order_by("-used_at")


def is_deleted(workflow: Workflow) -> bool:
    last = _by_use(workflow).first()
    return last is None or (
        last.removes and not workflow.trackers.exists() and not last.runs.filter(active=True)
    )


def head_of(workflow: Workflow) -> Revision:
    head = _by_use(workflow).filter(removes=False).first()
    assert head
    return head


def find(namespace: str, name: str) -> Workflow:
    workflow = (
        None
        if "\x00" in namespace + name
        else Workflow.objects.filter(namespace=namespace, name=name).first()
    )
    if workflow is None or is_deleted(workflow):
        raise Missing(f"There is no workflow {name[:80]!r} in the namespace {namespace[:80]}.")
    return workflow


def revision_of(workflow: Workflow, number: int) -> Revision:
    revision = workflow.revisions.filter(number=min(number, 2**31 - 1), removes=False).first()
    if revision is None:
        raise Missing(f"The workflow {workflow.name} has no revision {number}.")
    return revision


def runs_of(workflow: Workflow) -> QuerySet[Run]:
    return Run.objects.filter(revision__workflow=workflow).order_by("-created_at")


def definition_of(revision: Revision) -> Definition:
    return Definition(revision.workflow.name, revision.workflow.namespace, revision.spec)


def store(definition: Definition, parameters: Mapping[str, Any], namespace: str | None) -> Workflow:
    """Makes it the workflow's head, without running it."""
    params, home = bind(definition, parameters), submit.home_for(definition, namespace)
    preflight.plan_for(definition, params)
    with writing():
        lock_installation()
        revision = submit.revision_for(definition, home, params)
        Revision.objects.filter(pk=revision.pk).update(stored_at=time.time())
    return revision.workflow


def _run(revision: Revision, by: Principal) -> Run:
    return submit.submit(
        definition_of(revision), plan_of(revision.pk).params, revision.workflow.namespace, by
    )


def roll_back(workflow: Workflow, number: int | None, by: Principal) -> Run:
    """By default to the revision that last succeeded, other than the head."""
    if number is not None:
        return _run(revision_of(workflow, number), by)
    good = (
        runs_of(workflow)
        .filter(phase=Phase.SUCCEEDED)
        .exclude(Q(revision=head_of(workflow)) | Q(revision__removes=True))
    )
    if (earlier := good.first()) is None:
        raise WrongState(f"No earlier revision of {workflow.name} has succeeded; name the one to run.")
    return _run(earlier.revision, by)


def delete(workflow: Workflow, by: Principal) -> Run:
    """Gives the run that removes all that the workflow keeps; its receipt shows how that went."""
    if busy := runs_of(workflow).filter(active=True).first():
        raise WrongState(f"Run {busy.id} of this workflow is still active: abort it first.")
    definition = Definition(workflow.name, workflow.namespace, _REMOVAL)
    with writing():
        lock_installation()
        removal = submit.revision_for(definition, workflow.namespace, _REMOVAL_PARAMETERS)
        Revision.objects.filter(pk=removal.pk).update(removes=True)
    return submit.start(definition, _REMOVAL_PARAMETERS, workflow.namespace, by, None, checked=False)


def shown_parameters(revision: Revision) -> Json:
    return submit.shown_parameters(plan_of(revision.pk))


def shown_document(revision: Revision) -> Json:
    spec = without_secret_values(revision.spec)
    for parameter in spec.get("parameters", []):
        if parameter.get("secret"):
            parameter |= {key: MASK for key in ("default", "enum") if key in parameter}
    definition = Definition(revision.workflow.name, revision.workflow.namespace, spec)
    document: Json = redactor_of(revision.pk).json(as_document(definition))
    return document


def diff(old: Revision, new: Revision) -> str:
    """Secrets are masked first, so a change in one alone shows as no difference."""
    texts = [
        yaml.safe_dump(
            {"parameters": shown_parameters(each), "spec": shown_document(each)["spec"]}, width=200
        )
        for each in (old, new)
    ]
    before, after = (text.splitlines(keepends=True) for text in texts)
    return "".join(difflib.unified_diff(before, after, f"revision {old.number}", f"revision {new.number}"))

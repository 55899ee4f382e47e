"""Stored workflows: their revisions, what they keep, rollback and deletion."""

import difflib
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import yaml
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Greatest

from workflows_app.core.access.principal import Principal
from workflows_app.core.engine.compiled import Plan
from workflows_app.core.expressions import escape
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json
from workflows_app.core.kube.redaction import MASK, without_secret_values
from workflows_app.core.language.libraries import NotFound
from workflows_app.core.language.loader import as_document
from workflows_app.core.language.parameters import bind
from workflows_app.core.model.state import Phase
from workflows_app.core.schema.workflow import Definition
from workflows_app.models import CronSchedule, ManagedResource, ResourceTracker, Revision, Run, Workflow
from workflows_app.services.handlers import confinement
from workflows_app.services.planning import preflight
from workflows_app.services.process.driver import Driver
from workflows_app.services.runs import halting, submit
from workflows_app.services.store.refusals import Missing, WrongState
from workflows_app.services.store.revision_cache import definition_of, plan_of, redactor_of
from workflows_app.services.store.transactions import writing_alone
from workflows_app.services.workflows import schedules

_REMOVAL = {"entry": "delete", "templates": [{"name": "delete", "templateType": "Suspend", "deadline": 0}]}
# No file can declare this parameter, so no file can be this revision.
_REMOVAL_PARAMETERS = {"": "delete"}


def _latest(runs: QuerySet[Run], field: str) -> Subquery:
    return Subquery(runs.order_by("-created_at").values(field)[:1])


def _by_use(workflow: Workflow | OuterRef) -> QuerySet[Revision]:
    """The one that somebody last stored or ran comes first. A schedule's runs do not count."""
    run_at = _latest(Run.objects.filter(~schedules.STARTED_BY_A_SLOT, revision=OuterRef("pk")), "created_at")
    used = Greatest("stored_at", Coalesce(run_at, "created_at"))
    revisions = Revision.objects.filter(workflow=workflow).defer("spec", "parameters")
    return revisions.alias(used_at=used).order_by("-used_at")


def existing() -> QuerySet[Workflow]:
    """A deleted workflow is gone once the run that removes what it kept has done so."""
    this = OuterRef("pk")
    return Workflow.objects.alias(removed=Subquery(_by_use(this).values("removes")[:1])).filter(
        Q(removed=False)
        | Exists(ResourceTracker.objects.filter(workflow=this))
        | Exists(Run.objects.filter(revision__workflow=this, active=True))
    )


@dataclass(frozen=True)
class Overview:
    workflow: Workflow
    head: int
    kept: int
    last_run: Run | None
    schedule: CronSchedule | None


def overviews(page: list[Workflow]) -> list[Overview]:
    """In the same few queries for any number."""
    this = OuterRef("pk")
    facts = Workflow.objects.filter(pk__in=[each.pk for each in page]).values_list(
        "pk",
        Subquery(_by_use(this).filter(removes=False).values("number")[:1]),
        _latest(Run.objects.filter(revision__workflow=this), "pk"),
    )
    heads, last = {pk: head for pk, head, _ in facts}, {pk: run for pk, _, run in facts}
    runs = Run.objects.in_bulk(list(filter(None, last.values())))
    entries = ManagedResource.objects.filter(tracker__workflow__in=page, history_of="")
    kept = dict(entries.values_list("tracker__workflow").annotate(Count("identity", distinct=True)))
    scheduled = CronSchedule.objects.filter(workflow__in=page).select_related("revision")
    crons = {each.workflow_id: each for each in scheduled.defer("revision__spec", "revision__parameters")}
    return [
        Overview(each, heads[each.pk], kept.get(each.pk, 0), runs.get(last[each.pk]), crons.get(each.pk))
        for each in page
    ]


def last_runs(revisions: list[Revision]) -> dict[int, Run]:
    chosen = Revision.objects.filter(pk__in=[each.pk for each in revisions])
    latest = chosen.values(run=_latest(Run.objects.filter(revision=OuterRef("pk")), "pk"))
    return {run.revision_id: run for run in Run.objects.filter(pk__in=latest)}


def head_of(workflow: Workflow) -> Revision:
    head = _by_use(workflow).filter(removes=False).first()
    assert head
    return head


def _entry_of(spec: Json) -> list[tuple[str, str]]:
    return [
        (each["name"], each["templateType"])
        for each in spec["templates"]
        if each["name"] == spec.get("entry")
    ]


def _is_of_another_origin(workflow: Workflow, definition: Definition) -> bool:
    """A file without a workflow neither keeps nor schedules, and its entry follows from what it holds."""
    return (
        workflow.trackers.exists()
        or CronSchedule.objects.filter(workflow=workflow).exists()
        or _entry_of(head_of(workflow).spec) != _entry_of(definition.spec)
    )


def under_a_free_name(definition: Definition, namespace: str) -> Definition:
    """An object that merely shares a workflow's name must not become its next revision."""
    name, numbers = definition.name, count(1)
    while definition.borrows_name:
        holder = existing().filter(namespace=namespace, name=name).first()
        if holder is None or not _is_of_another_origin(holder, definition):
            break
        name = f"{definition.name[:230]}-manifests-{next(numbers)}".removesuffix("-1")
    return replace(definition, name=name)


def find(namespace: str, name: str, deleted_too: bool = False) -> Workflow:
    among = Workflow.objects.all() if deleted_too else existing()
    workflow = None if "\x00" in namespace + name else among.filter(namespace=namespace, name=name).first()
    if workflow is None:
        raise Missing(f"There is no workflow {name[:80]!r} in the namespace {namespace[:80]}.")
    return workflow


def revision_of(workflow: Workflow, number: int) -> Revision:
    revision = workflow.revisions.filter(number=min(number, 2**31 - 1), removes=False).first()
    if revision is None:
        raise Missing(f"The workflow {workflow.name} has no revision {number}.")
    return revision


def spec_to_use(namespace: str, name: str, number: int | None) -> Json:
    """For a `use`. As when it is run, the revision's values are its parameters' defaults."""
    try:
        workflow = find(namespace, name)
        revision = head_of(workflow) if number is None else revision_of(workflow, number)
    except Missing as error:
        raise NotFound(f"{error} Store it with `pullcord workflow apply`.") from error
    parameters = [
        each if each.get("secret") else each | {"default": escape(revision.parameters[each["name"]])}
        for each in revision.spec.get("parameters", [])
    ]
    return {**revision.spec, "parameters": parameters}


def runs_of(workflow: Workflow) -> QuerySet[Run]:
    return Run.objects.filter(revision__workflow=workflow).order_by("-created_at")


def _check_it_could_run(driver: Driver, plan: Plan, name: str, home: str, by: Principal) -> None:
    """Better now than at the first slot, when nobody is looking."""
    own = marks.stand_in_namespace(name) if plan.spec.ephemeral_namespace else home
    confinement.check_submission(driver, plan, name, own, home, by)
    preflight.check(driver, plan, own, home)


def store(
    driver: Driver,
    definition: Definition,
    parameters: Mapping[str, Any],
    namespace: str | None,
    by: Principal,
) -> Workflow:
    """Makes it the workflow's head, without running it. Its `cron`, or the lack of one, now holds."""
    params, home = bind(definition, parameters), submit.home_for(driver, definition, namespace)
    plan = preflight.plan_for(definition, params)
    if plan.spec.cron:
        _check_it_could_run(driver, plan, definition.name, home, by)
    schedule = schedules.terms_for(driver, plan.spec.cron, by)
    with writing_alone():
        revision = submit.revision_for(definition, home, params)
        Revision.objects.filter(pk=revision.pk).update(stored_at=time.time())
        schedules.replace(revision, schedule)
    return revision.workflow


def _change_of_schedule(earlier: CronSchedule | None, own: CronSchedule | None, number: int) -> str:
    if earlier and own:
        return f"The schedule now runs revision {number}, at {own.terms.schedule} in {own.terms.timezone}."
    if earlier:
        return f"The schedule {earlier.terms.schedule} has ended, since revision {number} has no cron."
    return f"Revision {number} has a cron, but stays unscheduled until it is stored again." if own else ""


def _return_to(driver: Driver, revision: Revision, by: Principal) -> tuple[Run, str]:
    """A schedule follows, or its next slot would undo the rollback."""
    plan = plan_of(revision.pk)
    run = submit.submit(
        driver, definition_of(revision), plan.params, revision.workflow.namespace, by, rollback=True
    )
    schedule = schedules.terms_for(driver, plan.spec.cron, by)
    with writing_alone():
        if earlier := CronSchedule.objects.filter(workflow=revision.workflow).first():
            schedules.replace(revision, schedule)
    return run, _change_of_schedule(earlier, schedule, revision.number)


def roll_back(driver: Driver, workflow: Workflow, number: int | None, by: Principal) -> tuple[Run, str]:
    """By default to the revision that last succeeded, other than the head. The text is about the schedule."""
    if number is not None:
        return _return_to(driver, revision_of(workflow, number), by)
    good = (
        runs_of(workflow)
        .filter(phase=Phase.SUCCEEDED)
        .exclude(Q(revision=head_of(workflow)) | Q(revision__removes=True))
    )
    if (earlier := good.first()) is None:
        raise WrongState(f"No earlier revision of {workflow.name} has succeeded; name the one to run.")
    return _return_to(driver, earlier.revision, by)


def delete(driver: Driver, workflow: Workflow, by: Principal) -> Run:
    """Gives the run that removes all that the workflow keeps; its receipt shows how that went."""
    if busy := runs_of(workflow).filter(active=True).first():
        raise WrongState(f"Run {busy.id} of this workflow is still active: abort it first.")
    definition = Definition(workflow.name, workflow.namespace, _REMOVAL)
    # A deletion that is refused must leave the schedule alone.
    plan, home = preflight.plan_for(definition, _REMOVAL_PARAMETERS), workflow.namespace
    confinement.check_submission(driver, plan, workflow.name, home, home, by)
    halting.require_released()
    with writing_alone():
        removal = submit.revision_for(definition, home, _REMOVAL_PARAMETERS)
        Revision.objects.filter(pk=removal.pk).update(removes=True)
        schedules.replace(removal, None)
    return submit.start(driver, definition, _REMOVAL_PARAMETERS, home, by, None, checked=False)


def shown_parameters(revision: Revision) -> Json:
    return submit.shown_parameters(preflight.plan_for(definition_of(revision), revision.parameters))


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

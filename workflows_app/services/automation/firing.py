"""Starts the runs of cron workflows.

A claim keeps schedulers out of each other's way. The run's idempotency key, made from its slot, is what
makes it the only one even if a scheduler dies or stalls between starting it and saying so.
"""

import logging
from contextlib import suppress

from django.db.models import Q, QuerySet

from workflows_app.cluster.errors import ClusterError
from workflows_app.config.engine import ENGINE
from workflows_app.core.access.principal import Principal
from workflows_app.core.base.moments import format_moment
from workflows_app.core.kube.marks import short_id
from workflows_app.core.schema.timetable import latest_slot, next_slot
from workflows_app.models import CronSchedule, Run
from workflows_app.services.process.driver import Driver
from workflows_app.services.process.failures import surviving_errors
from workflows_app.services.runs import control, submit
from workflows_app.services.store.installation import keyed_digest
from workflows_app.services.store.refusals import NotAllowed, Refusal, WrongState
from workflows_app.services.store.revision_cache import definition_of
from workflows_app.services.store.transactions import writing
from workflows_app.services.workflows import catalog
from workflows_app.services.workflows.schedules import SUBMITTER_SUFFIX, has_credentials

log = logging.getLogger(__name__)


class _NotYet(Exception):
    """The slot stays due."""


def _actor(schedule: CronSchedule) -> Principal:
    storer = schedule.storer
    if schedule.revocable and not has_credentials(storer):
        raise NotAllowed(f"{storer.name} no longer has the roles that it was stored with; store it again.")
    return storer.model_copy(update={"name": f"{storer.name[:120]}{SUBMITTER_SUFFIX}"})


def _abort(run: Run, by: Principal, reason: str) -> None:
    with suppress(WrongState, Run.DoesNotExist):
        control.abort(run.id, by.name, reason)


def _make_room(driver: Driver, schedule: CronSchedule, slot: float, key: str, by: Principal) -> None:
    policy = schedule.terms.concurrency_policy
    going = catalog.runs_of(schedule.workflow).filter(finished_at=None, cluster=driver.cluster_id)
    others = [] if policy == "Allow" else list(going.exclude(idempotency_key=key))
    if others and policy == "Forbid":
        raise WrongState(f"run {short_id(str(others[0].id))} had not finished.")
    for other in others:
        _abort(other, by, f"Replaced by the run for {format_moment(slot)}.")
    if others:
        raise _NotYet(f"Waiting for run {short_id(str(others[0].id))} to clean up.")


def _start(driver: Driver, schedule: CronSchedule, slot: float, now: float) -> Run:
    key = keyed_digest(["cron", schedule.workflow_id, slot])
    if earlier := Run.objects.filter(idempotency_key=key).first():
        return earlier
    if (deadline := schedule.terms.starting_deadline_seconds) and now - slot > deadline:
        raise WrongState("it could not start within startingDeadlineSeconds.")
    by = _actor(schedule)
    _make_room(driver, schedule, slot, key, by)
    revision = schedule.revision
    definition, namespace = definition_of(revision), schedule.workflow.namespace
    run = submit.start(driver, definition, revision.parameters, namespace, by, key)
    if not CronSchedule.objects.filter(workflow_id=schedule.workflow_id).exists():
        _abort(run, by, "Its schedule was removed while it was being started.")
    return run


def _fire(driver: Driver, schedule: CronSchedule, now: float) -> None:
    cron, row = schedule.terms, CronSchedule.objects.filter(pk=schedule.pk, next_at=schedule.next_at)
    slot = latest_slot(cron.schedule, schedule.next_at, now, cron.timezone)
    progress = {"last_at": slot, "next_at": next_slot(cron.schedule, slot, now, cron.timezone)}
    try:
        message = f"Started run {short_id(str(_start(driver, schedule, slot, now).id))}."
    except Refusal as refusal:
        message = f"Skipped: {refusal}"
        log.warning("the schedule of %s/%s: %s", schedule.workflow.namespace, schedule.workflow.name, message)
    except _NotYet as wait:
        message, progress = str(wait), {}
    except ClusterError as error:
        message, progress = f"Waiting for the cluster: {error}", {}
    with writing():
        row.update(message=message, claimed_until=0, **progress)


def _due(driver: Driver, now: float) -> QuerySet[CronSchedule]:
    # A sandbox is a new cluster each time that it starts.
    here = (
        Q(cluster=driver.cluster_id) | Q(sandboxed=True) if driver.sandboxed else Q(cluster=driver.cluster_id)
    )
    return CronSchedule.objects.filter(here, next_at__lte=now, claimed_until__lte=now)


def fire_due(driver: Driver, now: float) -> None:
    """Of the slots that were missed, only the latest is used."""
    for schedule_id in list(_due(driver, now).order_by("next_at").values_list("pk", flat=True)):
        with surviving_errors("a schedule"):
            with writing():
                claimed = _due(driver, now).filter(pk=schedule_id).update(claimed_until=now + ENGINE.LEASE)
            if claimed and (
                schedule := CronSchedule.objects.filter(pk=schedule_id, next_at__lte=now).first()
            ):
                _fire(driver, schedule, now)

from collections.abc import Callable
from uuid import UUID

from celery import shared_task

from workflows_app.services import broker
from workflows_app.services.database import surviving_errors
from workflows_app.services.keeper import drift
from workflows_app.services.perform import perform as perform_effect
from workflows_app.services.reconcile import reconcile as reconcile_run


@shared_task(name=broker.RECONCILE)
def reconcile(run_id: str) -> None:
    with surviving_errors(f"reconciling run {run_id}"):
        reconcile_run(UUID(run_id))


@shared_task(name=broker.PERFORM)
def perform(run_id: str, lane: str) -> None:
    with surviving_errors(f"an effect of run {run_id}"):
        perform_effect(UUID(run_id), lane)


@shared_task(name=broker.REPAIR)
def repair(entry_id: str) -> None:
    with surviving_errors("repairing drift"):
        drift.repair(int(entry_id))


TASKS: dict[str, Callable[..., None]] = {task.name: task for task in (reconcile, perform, repair)}

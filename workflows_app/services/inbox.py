"""Hands signals to a run and wakes it."""

from collections.abc import Iterable
from functools import partial
from uuid import UUID

from django.db import transaction

from workflows_app.core.engine.signals import Signal
from workflows_app.models.tables import RUNS, SIGNALS
from workflows_app.services import broker


def wake(run_id: UUID, urgent: bool = False) -> None:
    """In a transaction. A run that is dirty already has a pass coming, so a burst costs one more pass."""
    if RUNS.update({"dirty": True}, "id = %s AND NOT dirty", run_id) or urgent:
        transaction.on_commit(partial(broker.send_reconcile, run_id, urgent))


def deliver(run_id: UUID, signals: Iterable[tuple[int, Signal]], urgent: bool = False) -> None:
    """In a transaction that holds the run's lock."""
    SIGNALS.insert({"run_id": run_id, "node": node, "payload": signal} for node, signal in signals)
    wake(run_id, urgent)

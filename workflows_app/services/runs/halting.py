"""The stop for everything: every run is aborted, and new ones are refused until it is released."""

import time
from contextlib import suppress

from django.db.models import QuerySet

from workflows_app.core.base.moments import format_moment
from workflows_app.core.kube.objects import Json
from workflows_app.models import Installation, Run
from workflows_app.services.runs import control
from workflows_app.services.store.refusals import WrongState
from workflows_app.services.store.transactions import writing, writing_alone


def current() -> Json | None:
    halt: Json | None = Installation.objects.values_list("halt", flat=True).get()
    return halt


def refusal() -> str:
    """Empty unless halted."""
    if (halt := current()) is None:
        return ""
    because = f" ({halt['reason']})" if halt["reason"] else ""
    since = format_moment(halt["at"])
    return f"{halt['by']} halted pullcord at {since}{because}; `pullcord halt --release` allows runs again."


def require_released() -> None:
    if halted := refusal():
        raise WrongState(halted)


def _going() -> QuerySet[Run]:
    """A finished run that holds objects for debugging is left alone: they are evidence."""
    return Run.objects.filter(active=True, abort__isnull=True, finished_at=None)


def enforce() -> None:
    """The poller calls this too, in case the process that halted died half-way."""
    if halt := current():
        for run_id in list(_going().values_list("pk", flat=True)):
            with suppress(WrongState, Run.DoesNotExist):
                control.abort(run_id, halt["by"], halt["reason"], source="halt")


def halt(by: str, reason: str) -> list[Run]:
    """Gives the runs that it aborted; a poller may be the quicker to store some of those aborts."""
    with writing_alone():
        is_new = Installation.objects.filter(halt__isnull=True).update(
            halt={"by": by, "reason": reason, "at": time.time()}
        )
        going = list(_going().values_list("pk", flat=True)) if is_new else []
    enforce()
    return list(Run.objects.filter(pk__in=going, abort__source="halt").order_by("created_at"))


def release() -> None:
    with writing():
        Installation.objects.update(halt=None)

"""The public shape of an exploration."""

import time

from django.db.models import Max, Q, QuerySet

from workflows_app.core.base.wording import aborted_by
from workflows_app.core.explore.results import Results
from workflows_app.core.kube.marks import short_id
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.state import CleanupState, Phase
from workflows_app.models import Exploration, Presence, Run
from workflows_app.services.store.representations import Action, Moment, View


class ExplorationAbort(View):
    by: str
    reason: str
    source: str
    requested_at: Moment


class ExplorationSummary(View):
    id: str
    name: str
    namespace: str
    """The live one, or the one from which its copies are made."""
    live: bool
    phase: Phase
    reason: str
    message: str
    weaknesses: int
    """Its findings so far, without the notes."""
    sandboxed: bool
    unattended: bool
    """It is unfinished, and no live process drives it."""
    submitted_by: str
    created_at: Moment
    finished_at: Moment | None
    """When the last of its runs had cleaned up."""
    abort: ExplorationAbort | None
    actions: list[Action]


class ExplorationView(ExplorationSummary, Results):
    active_runs: list[str]
    """Those that are under way or cleaning up: at most the copy's, and one more."""


def runs_of(exploration: Exploration) -> QuerySet[Run]:
    return Run.objects.filter(exploration=exploration.id)


def _is_unattended(exploration: Exploration) -> bool:
    drivers = Q(pk=exploration.owner) | Q(cluster=exploration.cluster, serves_all=True)
    return not Presence.objects.filter(drivers, expires_at__gte=time.time()).exists()


def _fields(exploration: Exploration) -> Json:
    shown, abort, runs = exploration.shown, exploration.abort, runs_of(exploration)
    cleanups = runs.filter(active=True).order_by("created_at").values_list("pk", "cleanup_state")
    going = {str(pk): cleanup for pk, cleanup in cleanups}
    # Whichever process cleans up after it, it is over when its runs are.
    is_ending = exploration.is_ending
    is_over = is_ending and not going
    state = {"phase": Phase.RUNNING, "reason": ""} | shown
    stuck = [short_id(pk) for pk, cleanup in going.items() if cleanup == CleanupState.BLOCKED]
    if stuck and not is_ending:
        state["message"] = f"Waiting for a cleanup that is blocked: see `pullcord receipt {stuck[0]}`."
    if abort:
        because = f": {abort['reason']}" if abort["reason"] else ""
        reason = "Halted" if abort["source"] == "halt" else "AbortRequested"
        message = f"{aborted_by(abort['source'], abort['by'])}{because}."
        state |= {"phase": Phase.ABORTED, "reason": reason, "message": message}
    last = is_over and max(runs.aggregate(at=Max("updated_at"))["at"] or 0, exploration.updated_at)
    return {
        **state,
        **{
            name: getattr(exploration, name)
            for name in ("name", "live", "sandboxed", "submitted_by", "created_at", "abort")
        },
        "id": str(exploration.id),
        "namespace": exploration.home_namespace,
        "phase": Phase.TERMINATING if is_ending and going else state["phase"],
        "weaknesses": sum(finding["severity"] != "note" for finding in shown["findings"]),
        "unattended": not is_over and _is_unattended(exploration),
        "finished_at": last or None,
        "actions": ["delete"] if is_over else [] if is_ending else ["abort"],
        "active_runs": list(going),
    }


def show_summary(exploration: Exploration) -> Json:
    return ExplorationSummary.model_validate(_fields(exploration)).model_dump(mode="json")


def show_exploration(exploration: Exploration) -> Json:
    return ExplorationView.model_validate(_fields(exploration)).model_dump(mode="json")

"""Writes a decision, inside the transaction that holds its run's lock."""

import logging
from traceback import format_exception

from workflows_app.core.kube.objects import Json
from workflows_app.core.kube.redaction import Redactor
from workflows_app.core.model.effects import AwaitRecovery, CatchLateArrivals
from workflows_app.core.model.state import Phase, RunState, Stage
from workflows_app.core.results import cause
from workflows_app.core.steps.workspace import Decision
from workflows_app.models import Run
from workflows_app.services.process import milestones
from workflows_app.services.store import events, interests, outbox, receipt
from workflows_app.services.store.representations import JobView, show_node, show_run
from workflows_app.services.store.revision_cache import redactor_of
from workflows_app.services.store.snapshot import StoredRun
from workflows_app.services.store.sql import EFFECTS, INTERESTS, JOBS, NODES, SIGNALS
from workflows_app.services.store.transactions import after_commit

log = logging.getLogger(__name__)
_NODE_COLUMNS = ("number", "parent", "path", "template", "phase", "wake_at", "parked")


def _write_nodes(
    run: Run, decision: Decision, stored: StoredRun, redactor: Redactor
) -> list[tuple[str, Json]]:
    rows, news = [], []

    def as_it_happened(number: int) -> int:
        """Children end before their parents, and start after them."""
        return -number if decision.nodes[number].phase.is_final and number in stored.node_states else number

    for number in sorted(decision.nodes, key=as_it_happened):
        node = decision.nodes[number]
        state = node.model_dump(mode="json")
        if state == stored.node_states.get(number):
            continue
        shown = show_node(node, redactor)
        rows.append(
            {"run_id": run.id, "state": state, "shown": shown} | {name: state[name] for name in _NODE_COLUMNS}
        )
        if shown != stored.node_views.get(number):
            news.append(("node", shown))
    NODES.insert(rows, unique=("run_id", "number"))
    return news


def _write_jobs(
    run: Run, decision: Decision, stored: StoredRun, redactor: Redactor
) -> list[tuple[str, Json]]:
    rows, news = [], []
    for key, job in decision.jobs.items():
        state = redactor.record(job.model_dump(mode="json"))
        before = stored.job_states.get(key)
        if state == before:
            continue
        rows.append({"run_id": run.id, **state})
        if before is None or any(state[name] != before[name] for name in JobView.model_fields):
            news.append(JobView.show(state))
    JOBS.insert(rows, unique=("run_id", "node", "key"))
    return [("jobs", {"jobs": news[start : start + 500]}) for start in range(0, len(news), 500)]


def _update_run(run: Run, before: RunState, after: RunState) -> list[str]:
    """Only what the decision changed: cleanup reports its progress in the same row."""
    old, new = before.model_dump(mode="json"), after.model_dump(mode="json")
    changed = [name for name in new if new[name] != old[name]]
    for name in changed:
        setattr(run, name, new[name])
    if "cleanup_state" in changed:
        changed += receipt.count_progress(run)
    return changed


def _cause_of(run: Run, after: RunState, redactor: Redactor) -> Json | None:
    """The nodes are read as they are shown, so what is compared with them is masked too."""
    if after.abort and after.abort.is_automatic:
        suspects = run.nodes.filter(template=after.abort.by).values_list("shown", flat=True)
        return cause.of_abort(redactor.record(after.abort.model_dump()), suspects)
    if (after.control.verdict or after).phase is Phase.FAILED:
        suspects = run.nodes.filter(phase__in=cause.BLAMED_PHASES).values_list("shown", flat=True)
        return cause.of_failure(after.reason, redactor.text(after.message), suspects)
    return None


def _next_wake(run: Run, after: RunState) -> float | None:
    if after.stage is Stage.REVERTING:
        return None
    timers = NODES.values(
        ("wake_at",), "run_id = %s AND wake_at IS NOT NULL ORDER BY wake_at LIMIT 1", run.id
    )
    moments = [*(wake_at for (wake_at,) in timers), after.control.due_at]
    return min((moment for moment in moments if moment is not None), default=None)


def _retire(run: Run) -> None:
    for table in (EFFECTS, SIGNALS, INTERESTS):
        table.delete("run_id = %s", run.id)
    if run.lost_a_claim:
        outbox.post_after_run(run, CatchLateArrivals())


def commit(run: Run, before: RunState, decision: Decision, stored: StoredRun) -> None:
    redactor, shown_before = redactor_of(run.revision_id), show_run(run)
    for defect in decision.defects:
        log.error("a step's decision failed: %s", redactor.text("".join(format_exception(defect))))
    if decision.consumed:
        SIGNALS.delete("id IN %s", decision.consumed)
    news = _write_jobs(run, decision, stored, redactor) + _write_nodes(run, decision, stored, redactor)
    news += decision.notes
    interests.store(run, decision)
    run.dirty |= outbox.post(run, decision)
    changed = _update_run(run, before, decision.run)
    if run.cause is None and "phase" in changed and (found := _cause_of(run, decision.run, redactor)):
        run.cause = found
        changed.append("cause")
    run.wake_at, run.active = _next_wake(run, decision.run), decision.run.stage is not Stage.DONE
    if not run.active:
        _retire(run)
    if "stage" in changed and run.stage in (Stage.HOLDING, Stage.DONE) and receipt.expect_recovery(run):
        outbox.post_after_run(run, AwaitRecovery())
    events.record(run, news, [*changed, "wake_at", "active", "dirty", "lease_until"], shown_before)
    after_commit(milestones.note, before, decision.run)

"""Shows a Workflow that Chaos Mesh runs, and its WorkflowNodes, as a run and its nodes."""

from collections import defaultdict

from workflows_app.core.base.moments import parse_moment
from workflows_app.core.base.wording import aborted_by
from workflows_app.core.checkers.base import condition, true_condition
from workflows_app.core.faults.kinds import FAULT_BODIES
from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.model.state import (
    Abort,
    CleanupState,
    NodeControl,
    NodeState,
    Phase,
    RunState,
    Stage,
    Verdict,
)

ABORT = "workflow.chaos-mesh.org/abort"
WORKFLOW_LABEL = "chaos-mesh.org/workflow"
_PARENT_LABEL = "chaos-mesh.org/controlled-by"
_CHECK_FAILED = "StatusCheckNotExceedSuccessThreshold"
_NO_VERDICT = "Chaos Mesh has finished it. It does not say whether the steps passed."
_DELETED = Verdict(Phase.ABORTED, "WorkflowDeleted", "The Workflow was deleted before it had finished.")


def _moment(text: str | None) -> float | None:
    return parse_moment(text) if text else None


def is_aborted(workflow: Json | None) -> bool:
    return bool(dig(workflow, "metadata", "annotations", ABORT) == "true")


def _ending_of(node: Json) -> Verdict | None:
    if aborted := true_condition(node, "Aborted"):
        if aborted.get("reason") == _CHECK_FAILED:
            return Verdict(Phase.FAILED, _CHECK_FAILED, "The check did not pass.")
        if not true_condition(node, "Accomplished") and not true_condition(node, "DeadlineExceed"):
            return Verdict(Phase.ABORTED, aborted.get("reason") or "Aborted")
    if true_condition(node, "Accomplished"):
        return Verdict(Phase.SUCCEEDED, "Accomplished")
    if true_condition(node, "DeadlineExceed"):
        lasting = node["spec"]["type"] in (*FAULT_BODIES, "Suspend", "Schedule", "StatusCheck")
        return Verdict(Phase.SUCCEEDED if lasting else Phase.STOPPED, "DeadlineExceeded")
    return None


def _state_of(node: Json) -> Verdict:
    if (ending := _ending_of(node)) is None:
        return Verdict(Phase.RUNNING, (condition(node, "ChaosInjected") or {}).get("reason") or "")
    # Chaos Mesh drops this reference once the fault's object is gone.
    if fault := dig(node, "status", "chaosResource"):
        return Verdict(
            Phase.TERMINATING, ending.reason, f"Waiting for {fault['kind']} {fault['name']} to go."
        )
    return ending


def _finished_at(node: Json, now: float) -> float:
    """Conditions carry no time: it is the deadline if that ended the node, or else its last write."""
    if true_condition(node, "DeadlineExceed") and not true_condition(node, "Accomplished"):
        return min(now, _moment(node["spec"].get("deadline")) or now)
    writes = [
        parse_moment(entry["time"])
        for entry in node["metadata"].get("managedFields") or []
        if "time" in entry
    ]
    return min(now, max(writes, default=now))


def _in_tree_order(workflow: str, nodes: list[Json]) -> list[tuple[Json, str | None, int]]:
    """Each with its parent's name and its position. One whose parent is not there yet waits for it."""
    children = defaultdict(list)
    for node in sorted(nodes, key=lambda node: (node["spec"]["startTime"], node["metadata"]["name"])):
        children[dig(node, "metadata", "labels", _PARENT_LABEL) or workflow].append(node)
    ordered: list[tuple[Json, str | None, int]] = [
        (node, None, position) for position, node in enumerate(children.pop(workflow, []))
    ]
    for parent, _, _ in ordered:
        name = parent["metadata"]["name"]
        ordered += [(node, name, position) for position, node in enumerate(children.pop(name, []))]
    return ordered


def mirrored_nodes(
    run: RunState, nodes: list[Json], numbers: dict[str, int], before: dict[int, NodeState], now: float
) -> dict[int, NodeState]:
    """Adds to `numbers`, so that a node keeps its number for good."""
    states: dict[int, NodeState] = {}
    for node, parent_name, position in _in_tree_order(run.name, nodes):
        number, spec = numbers.setdefault(node["metadata"]["name"], len(numbers) + 1), node["spec"]
        if number in before and before[number].phase.is_final:
            states[number] = before[number]
            continue
        parent, (phase, reason, message) = numbers.get(parent_name or ""), _state_of(node)
        started_at = parse_moment(spec["startTime"])
        states[number] = NodeState(
            number=number,
            parent=parent,
            path=f"{states[parent].path if parent else ''}{number}/",
            position=position,
            template=spec["templateName"][:253],
            type=spec["type"],
            namespace=run.namespace,
            phase=phase,
            reason=reason,
            message=message,
            started_at=started_at,
            finished_at=max(started_at, _finished_at(node, now)) if phase.is_final else None,
            control=NodeControl(deadline_at=_moment(spec.get("deadline"))),
        )
    return {number: _ended(state, "NodeDeleted", now) for number, state in before.items()} | states


def _ended(node: NodeState, reason: str, now: float) -> NodeState:
    if node.phase.is_final:
        return node
    return node.model_copy(update={"phase": Phase.STOPPED, "reason": reason, "finished_at": now})


def _verdict(run: RunState, workflow: Json | None, nodes: dict[int, NodeState]) -> Verdict:
    if workflow is None:
        return _DELETED
    accomplished = true_condition(workflow, "Accomplished")
    if is_aborted(workflow) and run.abort:
        left = sum(not node.phase.is_final for node in nodes.values())
        if left or not (nodes or accomplished):
            message = f"Waiting for Chaos Mesh to abort {left} of {len(nodes)} nodes."
            return Verdict(Phase.TERMINATING, "AbortRequested", message)
        return Verdict(Phase.ABORTED, "AbortRequested", f"{aborted_by(run.abort.source, run.abort.by)}.")
    if not accomplished or any(node.phase is Phase.TERMINATING for node in nodes.values()):
        return Verdict(
            Phase.RUNNING if nodes else Phase.PENDING, "RunByChaosMesh", "Chaos Mesh runs this workflow."
        )
    if failed := next((node for node in nodes.values() if node.phase is Phase.FAILED), None):
        return Verdict(Phase.FAILED, failed.reason, f"{failed.template}: {failed.message}")
    return Verdict(Phase.SUCCEEDED, "Accomplished", _NO_VERDICT)


def mirrored_run(
    before: RunState, workflow: Json | None, nodes: dict[int, NodeState], now: float
) -> RunState:
    """At the run's end it also ends the nodes that Chaos Mesh has left open."""
    run = before.model_copy(deep=True)
    if is_aborted(workflow) and run.abort is None:
        run.abort = Abort(by="its abort annotation", reason="", source="user", requested_at=now)
        if check := next((node for node in nodes.values() if node.reason == _CHECK_FAILED), None):
            run.abort = Abort(by=check.template, reason=check.message, source="statusCheck", requested_at=now)
    run.phase, run.reason, run.message = _verdict(run, workflow, nodes)
    run.started_at = (
        _moment(dig(workflow, "status", "startTime")) or run.started_at or (now if nodes else None)
    )
    run.stage = Stage.STOPPING if run.phase is Phase.TERMINATING else Stage.RUNNING
    if run.phase.is_final:
        run.stage, run.cleanup_state = Stage.DONE, CleanupState.COMPLETE
        run.finished_at = _moment(dig(workflow, "status", "endTime")) or now
        nodes |= {number: _ended(node, "WorkflowEnded", run.finished_at) for number, node in nodes.items()}
    return run

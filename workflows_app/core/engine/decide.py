"""The life of a run: (stored state, signals, now) -> what changes and what is to be done."""

from collections.abc import Sequence

from workflows_app.core.artifacts.effects import KeepArtifacts
from workflows_app.core.base.durations import format_duration
from workflows_app.core.base.wording import aborted_by
from workflows_app.core.engine.compiled import Plan
from workflows_app.core.engine.gate import success_unless_held_back
from workflows_app.core.engine.tree import Tree
from workflows_app.core.model.effects import AwaitLocks, Clean, CreateNamespace, Effect, Revert
from workflows_app.core.model.signals import UNKNOWN_RECORD, Delay, Loss, Outcome, Signal
from workflows_app.core.model.state import (
    RUN_ITSELF,
    Abort,
    CleanupState,
    NodeState,
    Phase,
    RunState,
    Stage,
    Verdict,
)
from workflows_app.core.steps.workspace import Decision, Request, Snapshot, Workspace

Inbox = Sequence[tuple[int, int, Signal]]  # the signal's id, its node, and itself

_ABORT_REASONS = {
    "statusCheck": "StatusCheckFailed",
    "system": "SystemStepEnded",
    "halt": "Halted",
    "load": "SloViolated",
}


def decide(plan: Plan, run: RunState, snapshot: Snapshot, inbox: Inbox, now: float) -> Decision:
    """While a run is reverting its nodes stand still: their signals and timers wait."""
    return _Course(plan, Workspace(plan, run.model_copy(deep=True), snapshot, now)).decide(inbox)


def _abort_verdict(abort: Abort) -> Verdict:
    because = f": {abort.reason}" if abort.reason else "."
    reason = _ABORT_REASONS.get(abort.source, "AbortRequested")
    return Verdict(Phase.ABORTED, reason, f"{aborted_by(abort.source, abort.by)}{because}")


def _failure_of(root: NodeState) -> Verdict:
    message = root.message if root.control.cause else f"{root.template}: {root.message}"
    return Verdict(Phase.FAILED, root.reason, message)


def _is_trailing(signal: Signal) -> bool:
    return isinstance(signal, Outcome) and signal.is_of(KeepArtifacts)


class _Course:
    def __init__(self, plan: Plan, workspace: Workspace) -> None:
        self.workspace, self.run, self.now = workspace, workspace.run, workspace.now
        self.spec, self.control = plan.spec, workspace.run.control
        self.tree = Tree(plan, workspace)

    def decide(self, inbox: Inbox) -> Decision:
        self._advance()
        own_first = sorted(inbox, key=lambda entry: entry[1] != RUN_ITSELF and not _is_trailing(entry[2]))
        for signal_id, number, signal in own_first:
            if number == RUN_ITSELF:
                self._on_own_signal(signal)
            elif _is_trailing(signal):
                if isinstance(signal, Outcome) and (failure := signal.failure):
                    self.tree.step(self.workspace.node(number)).warn(failure.reason, failure.message)
            elif self._standing_still:
                break
            else:
                self.tree.deliver(self.workspace.node(number), signal)
            self.workspace.decision.consumed.append(signal_id)
            self._advance()
        if not self._standing_still:
            # At the same instant a child's deadline comes before its parent's.
            for node in sorted(self.workspace.due_nodes(), key=lambda node: (node.wake_at, -node.number)):
                if not self._standing_still:
                    self.tree.fire_timers(node)
                    self._advance()
        self.tree.store()
        return self.workspace.decision

    @property
    def _standing_still(self) -> bool:
        return self.run.stage is Stage.REVERTING

    def _request(self, effect: Effect) -> None:
        self.workspace.decision.requests.append(Request(RUN_ITSELF, effect))

    def _node(self, number: int | None) -> NodeState | None:
        return self.workspace.node(number) if number else None

    def _advance(self) -> None:
        stage = None
        while stage is not self.run.stage:
            stage = self.run.stage
            self.tree.drain()
            self._leave_stage_if_done()

    def _leave_stage_if_done(self) -> None:
        run, control = self.run, self.control
        overdue = control.due_at is not None and control.due_at <= self.now
        if run.abort and not run.stage.is_ending:
            self._revert(_abort_verdict(run.abort))
        elif run.stage is Stage.NEW:
            self._await_locks() if self.spec.locks else self._prepare()
        elif not run.stage.is_ending:
            self._follow_entry(overdue)
        elif run.stage is Stage.STOPPING:
            root = self._node(control.root)
            if root is None or root.phase.is_final:
                self._exit()
        elif run.stage is Stage.EXITING:
            self._follow_exit(overdue)
        elif run.stage is Stage.HOLDING and (overdue or run.hold_released):
            self._clean()

    def _on_own_signal(self, signal: Signal) -> None:
        stage = self.run.stage
        if isinstance(signal, Delay) and stage is Stage.PREPARING:
            self.run.message = signal.message
        if isinstance(signal, Loss):
            self._on_loss(Verdict(Phase.FAILED, signal.reason, signal.message))
        if not isinstance(signal, Outcome):
            return
        if signal.failure and signal.failure.reason == UNKNOWN_RECORD and not stage.is_ending:
            self._revert(Verdict(Phase.FAILED, UNKNOWN_RECORD, signal.failure.message))
        elif (signal.is_of(CreateNamespace) or signal.is_of(AwaitLocks)) and stage is Stage.PREPARING:
            if signal.failure:
                self._revert(Verdict(Phase.FAILED, signal.failure.reason, signal.failure.message))
            elif self.control.awaits_locks:
                self._prepare()
            else:
                self._start()
        elif signal.is_of(Revert) and stage is Stage.REVERTING:
            self._stop()
        elif signal.is_of(Clean) and stage is Stage.RESTORING:
            self._hold()
        elif signal.is_of(Clean) and stage is Stage.CLEANING:
            if self._verdict.phase is Phase.SUCCEEDED and self.run.warnings:
                # The copy of an artifact may have warned since.
                self.control.verdict = success_unless_held_back(self.workspace)
            self._publish_verdict()
            self.run.stage, self.run.cleanup_state = Stage.DONE, CleanupState.COMPLETE

    def _on_loss(self, verdict: Verdict) -> None:
        if not self.run.stage.is_ending:
            self._revert(verdict)
        elif self.run.stage is Stage.REVERTING and self._verdict.phase is Phase.SUCCEEDED:
            # The last step ended before the loss was noticed.
            self.control.verdict, self.run.reason, self.run.message = verdict, *verdict[1:]

    def _await_locks(self) -> None:
        self.run.stage, self.run.reason = Stage.PREPARING, "AwaitingLock"
        self.run.message = f"Waiting for the lock {', '.join(self.spec.locks)}."
        self.control.awaits_locks, self.control.due_at = True, self.now + self.spec.timeout
        self._request(AwaitLocks())

    def _prepare(self) -> None:
        self.control.awaits_locks = False
        self.run.started_at, self.control.due_at = self.now, self.now + self.spec.timeout
        if self.spec.ephemeral_namespace:
            self.run.stage = Stage.PREPARING
            self.run.reason, self.run.message = (
                "CreatingNamespace",
                f"Creating namespace {self.run.namespace}.",
            )
            self._request(CreateNamespace(name=self.run.namespace))
        else:
            self._start()

    def _start(self) -> None:
        self.run.stage, self.run.phase, self.run.reason, self.run.message = (
            Stage.RUNNING,
            Phase.RUNNING,
            "",
            "",
        )
        root = self.tree.spawn(None, self.spec.entry)
        self.control.root = root.number
        self.tree.launch(root)

    def _follow_entry(self, overdue: bool) -> None:
        root = self._node(self.control.root)
        if root and root.phase is Phase.SKIPPED:
            self._revert(Verdict(Phase.FAILED, "NothingRan", "Every step was skipped, so nothing was shown."))
        elif root and root.phase is Phase.FAILED and not root.control.tolerated:
            self._revert(_failure_of(root))
        elif root and root.phase.is_final:
            self._revert(success_unless_held_back(self.workspace))
        elif overdue:
            limit = format_duration(self.spec.timeout)
            message = f"The run did not finish within {limit}. {self.run.message}".strip()
            self._revert(Verdict(Phase.FAILED, "Timeout", message))
        elif self.control.has_parked and not self.run.paused:
            self.control.has_parked = False
            for node in self.workspace.parked_nodes():
                self.tree.launch(node)
            self.tree.drain()
            self._leave_stage_if_done()

    def _revert(self, verdict: Verdict) -> None:
        self.control.verdict, self.control.due_at = verdict, None
        self.run.stage, self.run.cleanup_state = Stage.REVERTING, CleanupState.RUNNING
        self.run.phase, self.run.reason, self.run.message = Phase.TERMINATING, *verdict[1:]
        self.workspace.decision.cancelled.add(RUN_ITSELF)
        self._request(Revert())

    def _stop(self) -> None:
        self.run.stage = Stage.STOPPING
        verdict = self._verdict
        if root := self._node(self.control.root):
            phase = Phase.ABORTED if verdict.phase is Phase.ABORTED else Phase.STOPPED
            self.tree.cancel(root, Verdict(phase, verdict.reason, verdict.message))

    @property
    def _verdict(self) -> Verdict:
        assert self.control.verdict
        return self.control.verdict

    def _exit(self) -> None:
        # Without its locks, onExit would run beside the run that holds them.
        if self.spec.on_exit is None or self.control.awaits_locks:
            self._release()
            return
        self.run.stage, self.control.due_at = Stage.EXITING, self.now + self.spec.on_exit_timeout
        node = self.tree.spawn(None, self.spec.on_exit, position=1)
        node.on_exit = True
        # A run that ended before its own namespace was there still owes its onExit a place to run.
        node.control.own_namespace = self.spec.ephemeral_namespace and self.control.root is None
        self.control.exit_root = node.number
        if not self.run.forced:
            self.tree.launch(node)

    def _follow_exit(self, overdue: bool) -> None:
        node = self.workspace.node(self.control.exit_root or 0)
        if self.run.forced:
            self.tree.cancel(node, Verdict(Phase.ABORTED, "Forced", "Cut short by a forced abort."))
        elif overdue:
            limit = format_duration(self.spec.on_exit_timeout)
            self.control.due_at = None
            self.tree.cancel(node, Verdict(Phase.FAILED, "Timeout", f"Not finished within {limit}."))
        self.tree.drain()
        if not node.phase.is_final:
            return
        unfinished = node.phase is Phase.FAILED and not node.control.tolerated
        if (unfinished or node.reason == "Forced") and self._verdict.phase is Phase.SUCCEEDED:
            self.control.verdict = Verdict(Phase.FAILED, "OnExitFailed", _failure_of(node).message)
        elif self._verdict.phase is Phase.SUCCEEDED:
            # onExit may have taken metrics, or warned.
            self.control.verdict = success_unless_held_back(self.workspace)
        self._release()

    def _release(self) -> None:
        abort = self.run.abort
        went_wrong = self._verdict.phase is Phase.FAILED or (abort is not None and abort.is_automatic)
        if went_wrong and self.spec.keep_on_failure and not self.run.hold_released:
            self.run.stage, self.control.due_at = Stage.RESTORING, None
            self._request(Clean(keep_objects=True))
        else:
            self._clean()

    def _hold(self) -> None:
        if self.run.hold_released:
            self._clean()
            return
        self._publish_verdict()
        self.run.stage, self.run.cleanup_state = Stage.HOLDING, CleanupState.HELD
        self.control.due_at = self.now + (self.spec.keep_on_failure or 0)

    def _clean(self) -> None:
        self.run.stage, self.run.cleanup_state = Stage.CLEANING, CleanupState.RUNNING
        self.control.due_at = None
        self._request(Clean())

    def _publish_verdict(self) -> None:
        self.run.phase, self.run.reason, self.run.message = self._verdict
        self.run.finished_at = self.run.finished_at or self.now

"""The life of a node, which is the same for every template type.

A node begins, is active until it has a verdict, winds down what it started, is assessed, and finishes.
Consequences for other nodes go through an agenda, so that long chains need no deep recursion.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from pydantic import ValidationError

from workflows_app.core.base.durations import format_duration
from workflows_app.core.engine.assessment import assess
from workflows_app.core.engine.compiled import Plan
from workflows_app.core.expressions import ExpressionError, holds
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.effects import Clean, CreateNamespace, Effect, Revert
from workflows_app.core.model.signals import UNKNOWN_RECORD, Answer, Delay, Outcome, Sighting, Signal
from workflows_app.core.model.state import NodeControl, NodeState, Phase, StepError, Verdict
from workflows_app.core.steps.step import DEADLINE, POLL, TIMEOUT, Step
from workflows_app.core.steps.template import Nature, Template
from workflows_app.core.steps.workspace import Workspace
from workflows_app.core.templates.registry import Missing

LAST_POLL = "last-poll"
LAST_POLL_SECONDS = 2
_END = "end"  # what may wait for a last poll, besides a timer


class Tree:
    def __init__(self, plan: Plan, workspace: Workspace) -> None:
        self.workspace = workspace
        self._run, self._plan = workspace.run, plan
        self._agenda: deque[Callable[[], None]] = deque()
        self._steps: dict[int, Step] = {}
        self._templates: dict[int, Template] = {}

    def step(self, node: NodeState) -> Step:
        if node.number not in self._steps:
            self._steps[node.number] = Step(self, node)
        return self._steps[node.number]

    def _template(self, step: Step) -> Template:
        if step.node.number not in self._templates:
            self._templates[step.node.number] = self._restored(step.node)
        return self._templates[step.node.number]

    def _restored(self, node: NodeState) -> Template:
        """It was valid when it began. If it no longer is, the plug-in of its probe or fault has gone."""
        with suppress(ValidationError):
            if node.template in self._plan.templates:
                return self._plan.template_of(node)
        return Missing.model_construct(name=node.template, template_type=f"{node.type} with these fields")

    def drain(self) -> None:
        while self._agenda:
            self._agenda.popleft()()

    def store(self) -> None:
        for step in self._steps.values():
            step.store()

    @contextmanager
    def _deciding(self, step: Step) -> Iterator[None]:
        """Whatever goes wrong in a template fails its node alone: the run must still end and clean up."""
        try:
            yield
        except StepError as error:
            step.fail(error.reason, str(error))
        except ExpressionError as error:
            step.fail("ExpressionError", str(error))
        except Exception as error:
            self.workspace.decision.defects.append(error)
            step.fail("InternalError", f"{type(error).__name__}: {error}. Please report this as a bug.")
        self._agenda.append(partial(self._settle, step))

    # Making nodes

    def reserve(self, count: int) -> None:
        if self._run.control.nodes + count > (limit := self._plan.tuning.limits.nodes):
            raise StepError("TooManyNodes", f"The run would exceed {limit} nodes (PULLCORD_MAX_NODES).")

    def spawn(
        self, parent: NodeState | None, template: str, position: int = 0, items: Json | None = None
    ) -> NodeState:
        if parent:
            self.reserve(1)
        self._run.control.nodes += 1
        number = self._run.control.nodes
        layers, source = self._plan.layers(template), self._plan.templates[template]
        wrapped = parent is not None and parent.template == template
        system = not wrapped and bool(source.get("system"))
        node = NodeState(
            number=number,
            parent=parent.number if parent else None,
            path=f"{parent.path if parent else ''}{number}/",
            position=position,
            template=template,
            type=layers[layers.index(parent.type) + 1] if parent and wrapped else layers[0],
            namespace=parent.namespace if parent else self._run.namespace,
            on_exit=bool(parent and parent.on_exit),
            items={**(parent.items if parent else {}), **(items or {})},
            control=NodeControl(
                background=system or (not wrapped and bool(source.get("background"))),
                system=system,
                wrapped=wrapped,
            ),
        )
        if parent:
            parent.control.open_children += 1
        self.workspace.add_node(node)
        return node

    def launch(self, node: NodeState) -> None:
        node.control.launched = True
        self._agenda.append(partial(self._begin, self.step(node)))

    def _begin(self, step: Step) -> None:
        node, run = step.node, self._run
        if node.phase is not Phase.PENDING or ((run.abort or run.stage.is_ending) and not node.on_exit):
            return
        node.parked = run.paused and not node.on_exit
        if node.parked:
            run.control.has_parked = True
            step.report("Paused", "Waiting for the run to be resumed.")
            return
        node.phase, node.started_at, node.reason, node.message = Phase.RUNNING, step.now, "", ""
        with self._deciding(step):
            self._prepare(step)

    def _prepare(self, step: Step) -> None:
        node, control = step.node, step.node.control
        source = self._plan.templates[node.template]
        control.tolerated = not control.wrapped and source.get("allowFailure") is True
        condition = self._plan.condition(node)
        if condition is not None and not holds(condition, step.scope):
            node.started_at = None
            step.conclude(Phase.SKIPPED, "ConditionFalse", f"{condition} is false")
            return
        if control.own_namespace or self._plan.wants_namespace(node, step.scope):
            control.own_namespace = True
            node.namespace = marks.derived_name(node.template, step.label)
        template = self._templates[node.number] = self._plan.prepare(node, step.scope)
        control.prepared = True
        control.tolerated = not control.wrapped and template.allow_failure
        for name, seconds in ((DEADLINE, template.planned_seconds), (TIMEOUT, template.timeout)):
            if seconds is not None:
                step.set_timer(name, step.now + seconds)
        control.deadline_at = control.timers.get(DEADLINE)
        if control.own_namespace:
            step.report("CreatingNamespace", f"Creating namespace {node.namespace}.")
            step.request(CreateNamespace(name=node.namespace))
        else:
            self._activate(step)

    def _activate(self, step: Step) -> None:
        template = self._template(step)
        step.node.control.active = True
        template.start(step)

    # Things that happen to a node

    def deliver(self, node: NodeState, signal: Signal) -> None:
        if node.phase.is_final or not node.control.prepared:
            return
        step = self.step(node)
        with self._deciding(step):
            match signal:
                case Outcome():
                    self._on_outcome(step, signal)
                case Sighting() if node.control.active:
                    self._template(step).on_sighting(step, signal)
                case Answer() if node.control.active and not step.concluded:
                    self._template(step).on_answer(step, signal)
                case Delay():
                    node.message = signal.message

    def _on_outcome(self, step: Step, outcome: Outcome) -> None:
        control = step.node.control
        control.awaited -= outcome.awaited
        if outcome.failure and outcome.failure.reason == UNKNOWN_RECORD:
            step.fail(UNKNOWN_RECORD, outcome.failure.message)  # its template may not be listening
        if outcome.is_of(CreateNamespace):
            if outcome.failure:
                step.fail(outcome.failure.reason, outcome.failure.message)
            elif not step.concluded and (step.node.on_exit or not self._run.abort):
                self._activate(step)
        elif outcome.is_of(Revert):
            if outcome.failure and control.verdict and control.verdict.phase is Phase.SUCCEEDED:
                control.verdict = Verdict(Phase.FAILED, outcome.failure.reason, outcome.failure.message)
        elif not outcome.is_of(Clean):
            if outcome.tag in (POLL, LAST_POLL):
                self.schedule_poll(step)
            self._template(step).on_outcome(step, outcome)
            if outcome.tag == LAST_POLL:
                self._after_last_poll(step)

    def fire_timers(self, node: NodeState) -> None:
        step, timers = self.step(node), node.control.timers
        for name in sorted((name for name, at in timers.items() if at <= step.now), key=timers.__getitem__):
            if timers.get(name, step.now + 1) <= step.now:
                del timers[name]
                with self._deciding(step):
                    self._on_timer(step, name)

    def _on_timer(self, step: Step, name: str) -> None:
        template, control = self._template(step), step.node.control
        if name == POLL:
            self.poll(step)
        elif name == LAST_POLL:
            self._after_last_poll(step)
        elif name not in (DEADLINE, TIMEOUT):
            template.on_timer(step, name)
        elif template.nature is Nature.WAIT and control.watching and (look := template.poll(step)):
            # A silent watch must not turn a wait that was met into a timeout.
            self._poll_before(step, name, look)
        else:
            self._expire(step, name)

    def _poll_before(self, step: Step, then: str, look: Effect) -> None:
        step.node.control.after_last_poll = then
        step.request(look, LAST_POLL)
        step.set_timer(LAST_POLL, step.now + LAST_POLL_SECONDS)

    def _after_last_poll(self, step: Step) -> None:
        """On its answer or its timer, whichever is first."""
        then, step.node.control.after_last_poll = step.node.control.after_last_poll, ""
        if then == _END and not step.concluded:
            self._template(step).end(step)
        elif then in (DEADLINE, TIMEOUT):
            self._expire(step, then)

    def _expire(self, step: Step, timer: str) -> None:
        if timer == DEADLINE:
            self._end(step)
        else:
            limit = format_duration(self._template(step).timeout or 0)
            step.fail("Timeout", f"Not finished within {limit}. {step.node.message}".strip())

    def poll(self, step: Step) -> None:
        step.clear_timer(POLL)
        if look := self._template(step).poll(step):
            step.request(look, POLL)
        else:
            self.schedule_poll(step)

    def schedule_poll(self, step: Step) -> None:
        position = step.node.control.polls
        step.node.control.polls += 1
        delay = self._template(step).poll_backoff.delay(position, step.random(f"poll/{position}"))
        step.set_timer(POLL, step.now + delay)

    def establish(self, step: Step) -> None:
        if not step.node.control.established and not step.concluded:
            step.node.control.established = True
            self._agenda.append(partial(self._tell_parent, step.node, finished=False))

    def _tell_parent(self, child: NodeState, finished: bool) -> None:
        if child.parent is None:
            return
        parent = self.step(self.workspace.node(child.parent))
        parent.node.control.open_children -= finished
        with self._deciding(parent):
            # After an abort the parent is about to be aborted; it must not fail or go on first.
            if not parent.concluded and (child.on_exit or not self._run.abort):
                template = self._template(parent)
                (template.on_child_finished if finished else template.on_child_established)(parent, child)

    # Ending

    def end(self, node: NodeState) -> None:
        """The parent's deadline has come, or the siblings of this background node are done."""
        step = self.step(node)
        if node.phase is Phase.PENDING:
            self.skip(node, "NotStarted", "Its parent ended first.")
        elif not step.concluded and not node.control.ending:
            node.control.told_to_end = True
            self._agenda.appendleft(partial(self._end_as_told, step))

    def _end_as_told(self, step: Step) -> None:
        with self._deciding(step):
            self._end(step)

    def _end(self, step: Step) -> None:
        control = step.node.control
        if step.concluded or control.ending:
            return
        control.ending = True
        if not control.active:
            step.fail("NeverStarted", f"Its time was up before it could start. {step.node.message}")
        elif step.faults_near and (look := self._template(step).last_look(step)):
            # A fault may have killed one of its pods a moment ago, which the watch has yet to tell.
            self._poll_before(step, _END, look)
        else:
            self._template(step).end(step)

    def skip(self, node: NodeState, reason: str, message: str) -> None:
        if node.phase is Phase.PENDING:
            self._finish(self.step(node), Verdict(Phase.SKIPPED, reason, message))

    def cancel(self, node: NodeState, verdict: Verdict) -> None:
        if node.phase is Phase.PENDING:
            self.skip(node, verdict.reason, verdict.message)
        elif not node.phase.is_final:
            self._agenda.appendleft(partial(self._cut_off, self.step(node), verdict))

    def _cut_off(self, step: Step, verdict: Verdict) -> None:
        if not step.concluded:
            step.node.control.ending = False
            step.node.control.told_to_end = True
            self.conclude(step, verdict, "")

    def conclude(self, step: Step, verdict: Verdict, cause: str) -> None:
        control = step.node.control
        if control.verdict:
            return
        control.verdict, control.cause = verdict, cause
        step.node.phase, step.node.reason, step.node.message = Phase.TERMINATING, *verdict[1:]
        control.timers = {name: at for name, at in control.timers.items() if name == POLL}
        if control.system and not control.told_to_end and verdict.phase is not Phase.SKIPPED:
            step.abort_run(
                "system", f"{step.node.template} ended by itself: {verdict.message or verdict.reason}"
            )
        self._agenda.appendleft(partial(self._wind_down, step, verdict))

    def _wind_down(self, step: Step, verdict: Verdict) -> None:
        control = step.node.control
        if control.awaited:
            self.workspace.decision.cancelled.add(step.node.number)
        if control.open_children:
            for_children = verdict
            if verdict.phase not in (Phase.ABORTED, Phase.STOPPED):
                because = f"{control.cause} failed" if control.cause else f"{step.node.template} ended"
                for_children = Verdict(Phase.STOPPED, "Cancelled", f"Not needed any more: {because}.")
            for child in self.workspace.open_children(step.node.number):
                self.cancel(child, for_children)
        with self._deciding(step):
            if control.active:
                self._template(step).wind_down(step)

    def _settle(self, step: Step) -> None:
        node, control = step.node, step.node.control
        if node.phase.is_final or not control.verdict or control.open_children or control.awaited:
            return
        if any(count for name, count in node.jobs.items() if name in ("pending", "running", "terminating")):
            return
        if not control.assessed:
            control.assessed = True
            if control.active:
                control.verdict = self._final_verdict(step, control.verdict)
            if control.own_namespace and control.prepared:
                node.message = f"Deleting namespace {node.namespace}."
                step.request(Clean(namespace=node.namespace))
                return
        self._finish(step, control.verdict)

    def _final_verdict(self, step: Step, verdict: Verdict) -> Verdict:
        template, control = self._template(step), step.node.control
        ended_early = control.background and not control.ending and verdict.phase is Phase.SUCCEEDED
        if ended_early and not template.allow_early_end and self._plan.nature(step.node) is Nature.WORK:
            advice = "Make it last, or set allowEarlyEnd."
            verdict = Verdict(Phase.FAILED, "EndedEarly", f"It ended before the steps beside it. {advice}")
        return assess(step, template, verdict)

    def _finish(self, step: Step, verdict: Verdict) -> None:
        node = step.node
        node.control.verdict = verdict
        node.phase, node.reason, node.message = verdict
        node.finished_at, node.parked, node.control.timers = step.now, False, {}
        if node.control.watching:
            self.workspace.decision.unwatched.add(node.number)
        self._agenda.append(partial(self._tell_parent, node, finished=True))

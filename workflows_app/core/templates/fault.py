"""One template type for each kind of fault."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field, create_model

from workflows_app.core.base.durations import format_duration
from workflows_app.core.faults.base import Fault
from workflows_app.core.faults.holding import BARE, NO_LAST_COUNTS, Holding, Injection, listed, names_of
from workflows_app.core.faults.indirect import IndirectFault
from workflows_app.core.faults.injection import CheckFault, Draw, DrawTargets, Inject, Standing
from workflows_app.core.faults.kinds import FAULT_BODIES
from workflows_app.core.faults.safety import choices_of
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.effects import Effect, Interest, Known, Prune, Revert
from workflows_app.core.model.signals import Failure, Outcome, Sighting
from workflows_app.core.model.state import FaultWindow, Phase
from workflows_app.core.schema.selection import label_requirements, namespaces_to_search
from workflows_app.core.steps.step import DEADLINE, TIMEOUT, Step
from workflows_app.core.steps.template import COMMON_NAMES, Nature, Presentation, Template, earliest

# A fault ends itself this long after its step should have ended it, so that the step normally comes first.
EXPIRY_MARGIN_SECONDS = 1
_AFTERMATH_SECONDS = 60
_WINDOWS_KEPT = 50
_MOST_INJECTIONS = 255  # each has an id, which must stay short
_LAST_CHECK, _RECHECK = "last-check", "recheck"
_LAST_CHECK_SECONDS, _RECHECK_SECONDS, _LATE_KILL_SECONDS = 30, 1, 15


def _planned_end(step: Step) -> float | None:
    return earliest(*(step.workspace.node(number).control.deadline_at for number in step.node.lineage))


def _earliest_end(step: Step) -> float:
    timeouts = (step.workspace.node(number).control.timers.get(TIMEOUT) for number in step.node.lineage)
    return earliest(step.run.control.due_at, _planned_end(step), *timeouts) or step.now


class FaultTemplate(Template):
    nature = Nature.LASTING
    presentation = Presentation("M13 3L5 14h7l-1 7 8-11h-7z", is_fault=True, details={"evidence": "Evidence"})
    own_names = COMMON_NAMES | {
        "injectedAt": {},
        "inEffectSeconds": {},
        "targets": {},
        "outOfMemory": {},
        "evidence": None,
    }

    fault: Fault

    def needs_end(self) -> bool:
        return not self.fault.one_shot and self.fault.duration is None and super().needs_end()

    def _subject(self, namespace: str) -> Json:
        body = self.fault.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        return {"kind": self.template_type, "body": body, "namespace": namespace}

    def foreseen_effects(self, namespace: str) -> Iterator[Effect]:
        yield DrawTargets(**self._subject(namespace), seed=0)

    def start(self, step: Step) -> None:
        step.request(DrawTargets(**self._subject(step.namespace), seed=step.random("targets").random()))
        step.report("DrawingTargets", "Drawing its targets.")

    def on_outcome(self, step: Step, outcome: Outcome) -> None:
        if step.concluded:
            return
        if outcome.is_of(CheckFault):
            self._on_checked(step, outcome)
        elif outcome.failure:
            self._on_failure(step, outcome.failure)
        elif outcome.is_of(DrawTargets):
            self._begin(step, Draw.model_validate(outcome.result))
        elif outcome.is_of(Inject):
            self._on_injected(step, outcome.result)

    def _on_failure(self, step: Step, failure: Failure) -> None:
        control = step.node.control
        if control.established and (control.ending or failure.reason == "NoTargets"):
            step.memory(Injection).coming = None  # a newcomer that went away again
            self._check(step)
        else:
            step.fail("NeverStarted" if control.ending else failure.reason, failure.message)

    def _begin(self, step: Step, draw: Draw) -> None:
        step.node.results["targets"], duration = names_of(draw.targets), self.fault.duration
        patience = self.fault.patience or step.plan.tuning.injection_timeout
        by_duration = None if duration is None else step.now + patience + duration
        end = earliest(_earliest_end(step), by_duration) or step.now
        step.memory(Injection).expires_at = end + EXPIRY_MARGIN_SECONDS
        windows = step.run.control.faults
        for number in [number for number, window in windows.items() if window.until][:-_WINDOWS_KEPT]:
            del windows[number]
        windows[step.node.number] = FaultWindow(
            step=self.name, namespace=step.namespace, lasts=not self.fault.one_shot, requested_at=step.now
        )
        self._inject(step, draw, step.label)
        step.report("Injecting", "Injecting the fault.")

    def _inject(self, step: Step, draw: Draw, fault_id: str) -> None:
        state = step.memory(Injection)
        state.coming = draw
        expires_at = earliest(state.expires_at, _earliest_end(step) + EXPIRY_MARGIN_SECONDS)
        times: Json = {"requested_at": step.now, "expires_at": expires_at}
        step.request(Inject(**self._subject(step.namespace), **times, fault_id=fault_id, draw=draw))

    def _on_injected(self, step: Step, result: Json) -> None:
        holding, node = Holding(step, self.fault), step.node
        draw, holding.state.coming = holding.state.coming or Draw(), None
        for reason, message in result.get("warnings", {}).items():
            step.warn(reason, message)
        if not node.control.established:
            node.results |= {"injectedAt": step.now, "targets": result.get("hit", node.results["targets"])}
            node.results["outOfMemory"] = []
            holding.state.measured_at = step.now
            self._start_the_clock(step)
        holding.add_evidence({holding.fault_ids[-1]: result.get("evidence", {})})
        if self.fault.one_shot:
            holding.judge_effect()
        if not self.fault.one_shot:
            holding.add(draw)
            carriers = map(Known.model_validate, result["carriers"])
            for ref in dict.fromkeys(each.ref for each in (*carriers, *draw.targets, *draw.peers)):
                step.watch(Interest.in_object(ref))
        news = (
            f"Hit {listed(node.results['targets'])}." if node.results["targets"] else "The fault is injected."
        )
        step.report("Injected", f"{news} Waiting for the step's end.")
        if not self.fault.one_shot:
            self._check(step)
        elif node.control.ending:
            step.warn("InjectedLate", f"{news} That was confirmed only after its time was up.")
            step.conclude(Phase.SUCCEEDED, "Injected", news)
        elif node.control.deadline_at is None:
            step.conclude(Phase.SUCCEEDED, "Injected", news)

    def _start_the_clock(self, step: Step) -> None:
        control, fault = step.node.control, self.fault
        step.establish()
        if window := step.run.control.faults.get(step.node.number):
            window.injected_at = step.now
        if fault.duration is not None:
            control.deadline_at = earliest(control.deadline_at, step.now + fault.duration)
            step.set_timer(DEADLINE, control.deadline_at or step.now)
        follows_pods = not (fault.one_shot or fault.remote_cluster or isinstance(fault, IndirectFault))
        for choice in choices_of(fault) if follows_pods else []:
            wanted = {"api_version": "v1", "kind": "Pod", "requirements": label_requirements(choice.selector)}
            for namespace in (
                namespaces_to_search(choice.selector, step.namespace) if choice.mode == "all" else ()
            ):
                step.watch(Interest.model_validate({**wanted, "namespace": namespace}))

    def _check(self, step: Step) -> None:
        state = step.memory(Injection)
        state.check_again = True
        if not (state.checking or state.coming):
            step.poll_now()

    def poll(self, step: Step) -> Effect | None:
        holding = Holding(step, self.fault)
        state = holding.state
        if step.concluded or state.coming or not step.node.control.established:
            return None
        state.checking, state.check_again = True, False
        due_until = earliest(_planned_end(step), state.expires_at) or step.now
        return CheckFault(
            **self._subject(step.namespace),
            fault_ids=holding.fault_ids,
            hit=state.hit,
            follows_pods=state.drawn and not isinstance(self.fault, IndirectFault),
            due_until=due_until,
            measures=holding.takes_a_measure(),
        )

    def on_sighting(self, step: Step, sighting: Sighting) -> None:
        if not step.concluded and Holding(step, self.fault).is_news(sighting):
            self._check(step)

    def _on_checked(self, step: Step, outcome: Outcome) -> None:
        holding, ending = Holding(step, self.fault), step.node.control.ending
        state = holding.state
        state.checking = False
        if outcome.failure:
            state.trouble = outcome.failure.message
            step.set_timer(_RECHECK, step.now + _RECHECK_SECONDS)
            return
        standing = Standing.model_validate(outcome.result)
        holding.update(standing)
        state.trouble, newcomers = "", standing.newcomers
        if step.concluded:
            return
        if newcomers and (ending or len(state.fault_ids) >= _MOST_INJECTIONS):
            step.warn("TargetSpared", "A pod that came to match was not hit before the fault ended.")
        if ending and (not state.last_measures or holding.awaits_evidence):
            self._check(step)
        elif ending:
            self._finish(step)
        elif newcomers and len(state.fault_ids) < _MOST_INJECTIONS:
            state.fault_ids.append(f"{step.label}x{len(state.fault_ids) + 1:x}")
            self._inject(step, newcomers, state.fault_ids[-1])
        elif state.check_again:
            self._check(step)
        else:
            holding.fail_if_bare(at_the_end=False)

    def on_timer(self, step: Step, name: str) -> None:
        if name in (BARE, _RECHECK):
            self._check(step)
        elif step.node.control.established:
            doubt = "The cluster did not say whether it was still in place at its end."
            step.fail("FaultUnconfirmed", f"{doubt} {step.memory(Injection).trouble}".strip())
        else:
            super().end(step)

    def end(self, step: Step) -> None:
        state, established = step.memory(Injection), step.node.control.established
        if established and not self.fault.one_shot:
            # A silent watch must not turn a fault that was lost into a pass. Waiting for the answer
            # costs little: a cluster that cannot be read would take no undo either.
            step.set_timer(_LAST_CHECK, step.now + _LAST_CHECK_SECONDS)
            self._check(step)
        elif state.coming and self.fault.one_shot:
            step.set_timer(_LAST_CHECK, step.now + _LATE_KILL_SECONDS)  # it may have happened already
        else:
            super().end(step)

    def _finish(self, step: Step) -> None:
        holding, node = Holding(step, self.fault), step.node
        holding.fail_if_bare(at_the_end=True)
        if not step.concluded:
            holding.judge_effect()
        if step.concluded:
            return
        took, due = format_duration(round(holding.seconds_in_effect, 1)), _planned_end(step)
        if due and due <= step.now:
            planned = earliest(self.fault.duration, due - (node.started_at or due)) or 0
            if holding.seconds_in_effect < planned / 2:
                step.warn(
                    "FaultShort",
                    f"It was in effect for {took} of the {format_duration(round(planned, 1))} planned.",
                )
        on = f" on {listed(node.results['targets'])}" if node.results["targets"] else ""
        killed = node.results.get("outOfMemory")
        outcome = f" Killed for lack of memory: {listed(killed)}." if killed else ""
        if silent := holding.state.unmeasured:
            outcome += f" {listed(silent)} {NO_LAST_COUNTS}."
        step.conclude(Phase.SUCCEEDED, "EndedAsPlanned", f"In effect for {took}{on}.{outcome}")

    def wind_down(self, step: Step) -> None:
        holding = Holding(step, self.fault)
        if holding.state.expires_at is None:
            return
        if window := step.run.control.faults.get(step.node.number):
            window.until = step.now + (0 if window.lasts else _AFTERMATH_SECONDS)
        if step.node.control.established and not self.fault.one_shot:
            step.node.results["inEffectSeconds"] = round(holding.seconds_in_effect, 3)
        # The run's own revert has been through everything already.
        if step.node.on_exit or not step.run.stage.is_ending:
            step.request(Revert())
        if self.fault.uses_helpers:
            step.request(Prune(under=step.node.path), replies=False)


def fault_template(kind: str) -> type[Template]:
    alias, body = FAULT_BODIES[kind]
    fields: dict[str, Any] = {"fault": (body, Field(alias=alias))}
    return create_model(
        f"{kind}Template", __base__=FaultTemplate, __doc__=f"Injects a {kind} fault.", **fields
    )

"""`pullcord plan`: what a run would create, change and hit, and why it would be refused."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from workflows_app.cluster import discovery
from workflows_app.cluster.errors import ClusterError, UnknownKind
from workflows_app.cluster.lookup import find
from workflows_app.cluster.read import get
from workflows_app.core.access.principal import Principal
from workflows_app.core.checkers.registry import runs_once
from workflows_app.core.faults.base import Fault
from workflows_app.core.faults.eviction import full_name
from workflows_app.core.faults.indirect import IndirectFault
from workflows_app.core.faults.safety import choices_of
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json, ObjectRef
from workflows_app.core.language.parameters import bind
from workflows_app.core.language.reachable import Reachable
from workflows_app.core.language.remarks import remarks_on
from workflows_app.core.schema.intents import Action, Intent
from workflows_app.core.schema.selection import namespaces_to_search
from workflows_app.core.schema.targets import Target
from workflows_app.core.schema.workflow import Definition
from workflows_app.core.templates.queue_job import QueueJob
from workflows_app.services.faults import indirect, targets
from workflows_app.services.faults.injectors.injector import Needs
from workflows_app.services.handlers import confinement
from workflows_app.services.handlers.endings import EffectFailed
from workflows_app.services.keeper import protection
from workflows_app.services.planning import dry_run, preflight, watchdogs
from workflows_app.services.planning.kept import Kept
from workflows_app.services.planning.requirements import Requirements, fault_of, needs_of
from workflows_app.services.process.driver import Driver
from workflows_app.services.queues.policies import policies
from workflows_app.services.runs import halting, submit
from workflows_app.services.store.representations import View
from workflows_app.services.store.revision_cache import redactor_for

_MOST_LOOKED_INTO = 10  # nodes, whose pods each take requests


class PlannedView(View):
    step: str
    action: Action
    api_version: str
    kind: str
    namespace: str
    name: str
    """Empty where pullcord names the object, or a selector finds it."""
    detail: str
    candidates: list[str]
    """The pods that a fault would draw from if it started now, or the objects that a selector finds."""
    kept: bool = False
    """Whether the workflow keeps the object from an earlier run."""


class PlanView(View):
    name: str
    namespace: str
    simulated: bool
    runnable: bool
    missing_rules: str = ""
    """The permissions that it lacks in the cluster, as YAML for `kubectl apply`."""
    actions: list[PlannedView]
    problems: list[str]
    """Why a run would be refused, by pullcord or by the cluster."""
    warnings: list[str]
    """What would fail a step as things are now, and what cannot be known beforehand."""
    without_watchdog: list[str]
    """The steps whose changes would outlive a pullcord that never returns, and why."""


def _action(step: str, intent: Intent, candidates: Sequence[str] = (), kept: bool = False) -> Json:
    return {**vars(intent), "step": step, "candidates": candidates, "kept": kept}


class _Forecast:
    def __init__(self, requirements: Requirements, kept: Kept) -> None:
        self._requirements, self._cluster = requirements, requirements.driver.cluster
        self._kept, self._protection = kept, protection.Protection(self._cluster)
        self.warnings = list(kept.doubts())
        self._candidates: dict[str, list[Json]] = {}
        self._leaving: dict[str, list[Json]] = {}  # the pods that may go from a fault's nodes
        self._details: dict[str, str] = {}
        self._ephemeral = {name for stop in requirements.stops for name in stop.ephemeral}
        for stop in requirements.stops:
            if stop.template is None:
                self.warnings.append(
                    f"{stop.name}: it depends on items or other steps, so what it does cannot be listed; "
                    "it is checked when it starts"
                )
            elif (fault := fault_of(stop)) and (needs := needs_of(stop, self._cluster)):
                self._try_fault(stop, fault, needs)
            elif isinstance(stop.template, QueueJob):
                queue = stop.template.queue_job.queue
                if (policy := policies().get(queue)) and policy.preemption:
                    self.warnings.append(
                        f"{stop.name}: it may stop jobs of lower priority in the queue {queue}"
                    )
            if stop.kind == "Delete":
                self.warnings.append(f"{stop.name}: Delete ignores disruption budgets and safety limits")

    def _try_fault(self, stop: Reachable, fault: Fault, needs: Needs) -> None:
        if fault.remote_cluster or not (choices := choices_of(fault)):
            return
        mode = " ".join(filter(None, (choices[0].mode, choices[0].value)))
        self._details[stop.name] = f"{getattr(fault, 'action', stop.kind)}, mode {mode}"
        healthy = self._requirements.plan.spec.safety.healthy_selector
        selectors = filter(None, (*(choice.selector for choice in choices), healthy))
        # A namespace that the run makes has a stand-in name here, and the run's own steps bring its pods.
        if any(stop.ephemeral.intersection(namespaces_to_search(each, stop.namespace)) for each in selectors):
            return
        try:
            budget = targets.Budget(self._requirements.driver, fault, self._requirements.bounds(stop))
            if isinstance(fault, IndirectFault):
                self._try_indirect(stop, fault, budget)
                return
            self._candidates[stop.name] = targets.eligible(self._cluster, choices[0], needs, stop.namespace)
            budget.survey()
            budget.check(targets.draw(self._cluster, fault, needs, stop.namespace, seed=0)[0])
        except EffectFailed as error:
            self.warnings.append(f"{stop.name}: as things are now it fails with {error.reason}. {error}")
        except ClusterError as error:
            self.warnings.append(f"{stop.name}: its targets cannot be listed: {error}")

    def _try_indirect(self, stop: Reachable, fault: IndirectFault, budget: targets.Budget) -> None:
        choice = indirect.choice_for(self._cluster, fault, self._requirements.bounds(stop))
        self._candidates[stop.name] = candidates = choice.candidates()
        if len(candidates) <= _MOST_LOOKED_INTO:
            self._leaving[stop.name] = [pod for each in candidates for pod in choice.pods_of(each)]
        budget.check(choice.draw(budget, seed=0).at_stake)
        self.warnings += [f"{stop.name}: {each}" for each in choice.warnings(candidates)]

    def _warn_if_protected(self, step: str, objects: list[Json], deleting: bool) -> None:
        objections = (self._protection.objection(live, deleting) for live in objects)
        if objection := next(filter(None, objections), ""):
            self.warnings.append(f"{step}: as things are now it fails with {protection.REASON}. {objection}")

    def _on_existing(self, step: str, intent: Intent, target: Target) -> Json:
        objects = find(self._cluster, target)[0]
        self._warn_if_protected(step, objects, intent.action == "delete")
        names = [] if target.name else [live["metadata"]["name"] for live in objects]
        return _action(step, intent, names, kept=any(map(self._kept.holds, objects)))

    def _applying_over(self, step: str, intent: Intent, live: Json) -> list[Json]:
        ref = ObjectRef.of(live)
        if self._kept.holds(live):
            detail = (
                "replaced, unless it is the same and has not failed" if runs_once(live) else "applied again"
            )
            again = _action(step, replace(intent, action="change", detail=detail), kept=True)
            if intent.outlives_the_run:
                return [again]
            why = "kept so far; keep: run lets it go, however the run ends"
            going = self._kept.letting_go(ref, self._kept.is_adopted(live), why)
            return [again, *(_action(step, each, kept=True) for each in going)]
        if intent.adopts:
            self._warn_if_protected(step, [live], deleting=False)
            return [_action(step, replace(intent, action="change", detail="adopted, and later restored"))]
        if intent.kind != "Namespace":
            self.warnings.append(
                f"{step}: {ref} already exists, which fails the step unless another run has applied it"
            )
        return [_action(step, intent)]

    def _actions_for(self, step: str, intent: Intent) -> list[Json]:
        if intent.action == "hit":
            refs = map(ObjectRef.of, self._candidates.get(step, []))
            place = (intent.kind, intent.namespace)
            names = [
                ref.name
                for ref in refs
                if (ref.kind, ref.namespace) == place and intent.name in ("", ref.name)
            ]
            return [_action(step, replace(intent, detail=self._details.get(step, "")), names)]
        if step in self._leaving:
            pods = [
                pod for pod in self._leaving[step] if intent.namespace in ("", pod["metadata"]["namespace"])
            ]
            return [
                _action(
                    step,
                    intent,
                    [pod["metadata"]["name"] if intent.namespace else full_name(pod) for pod in pods],
                )
            ]
        if not (intent.name or intent.target):
            return [_action(step, intent)]
        try:
            if not discovery.resolve(self._cluster, intent.api_version, intent.kind).namespaced:
                intent = replace(intent, namespace="")
            if intent.namespace in self._ephemeral:
                return [_action(step, intent)]
            if intent.target:
                return [self._on_existing(step, intent, intent.target)]
            ref = ObjectRef(intent.api_version, intent.kind, intent.namespace, intent.name)
            if intent.action == "create" and (live := get(self._cluster, ref)):
                return self._applying_over(step, intent, live)
        except UnknownKind:
            pass  # so there is none yet
        except ClusterError as error:
            self.warnings.append(f"{step}: what it would find cannot be read: {error}")
        return [_action(step, intent)]

    def actions(self) -> Iterator[Json]:
        for step, intent in self._requirements.intents:
            yield from self._actions_for(step, intent) if intent.is_shown else ()
        for step, ref in self._kept.histories:
            place = (ref.api_version, ref.kind, ref.namespace, ref.name)
            yield _action(step, Intent("create", *place, detail="the history of what it keeps"))
        for intent in self._kept.collected():
            yield _action("spec.gc", intent, kept=True)


def forecast(
    driver: Driver,
    definition: Definition,
    parameters: Mapping[str, Any],
    namespace: str | None,
    by: Principal,
) -> Json:
    preflight.require_known_types(definition)
    rules = ""
    plan, home = (
        preflight.plan_for(definition, bind(definition, parameters)),
        submit.home_for(driver, definition, namespace),
    )
    own = marks.stand_in_namespace(definition.name) if plan.spec.ephemeral_namespace else home
    problems, actions, warnings = confinement.refusals(driver, plan, definition.name, own, home, by), [], []
    unguarded = []
    # Looking any further would tell of what is out of their reach.
    if not problems:
        objections, rules = preflight.objections(driver, plan, own, home)
        problems = [*filter(None, [halting.refusal()]), *objections]
        requirements = Requirements(driver, plan, own, home)
        found = _Forecast(requirements, Kept(requirements, definition, home))
        actions, warnings = list(found.actions()), found.warnings
        for step, watchdog, why_none in dict.fromkeys(watchdogs.foreseen(requirements)):
            if why_none:
                unguarded.append(f"{step}: {why_none}")
            else:
                actions.append(_action(step, watchdog))
        for finding in dry_run.findings(requirements, home):
            (problems if finding.is_certain else warnings).append(finding.message)
    redactor = redactor_for(plan)
    return PlanView.show(
        {
            "name": definition.name,
            "namespace": own,
            "simulated": driver.simulated,
            "runnable": not problems,
            "missing_rules": redactor.text(rules),
            "actions": [
                {**action, "name": redactor.text(action["name"]), "detail": redactor.text(action["detail"])}
                for action in actions
            ],
            "problems": list(map(redactor.text, problems)),
            "warnings": list(map(redactor.text, [*remarks_on(definition), *warnings])),
            "without_watchdog": list(map(redactor.text, dict.fromkeys(unguarded))),
        }
    )

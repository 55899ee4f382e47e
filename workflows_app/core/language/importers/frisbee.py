"""Converts a Frisbee Scenario into a DAG with a step for each action."""

import re
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from workflows_app.core.base.durations import format_duration
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.importers.base import Importer
from workflows_app.core.language.importers.draft import MOST_REPEATS, filled, literal, name_of
from workflows_app.core.language.importers.fields import Field
from workflows_app.core.language.importers.frisbee_actions import Action, Scenario
from workflows_app.core.language.importers.frisbee_templates import COMPONENT, JOB

_STATE = re.compile(r'\{\{ *\.Is(Running|Successful)((?: +"[^"]+")+) *\}\}(?: *== *true)?')
# Any failure that is not tolerated fails a run.
_NO_FAILURE = re.compile(
    r"\{\{ *\.(NumFailedJobs *\}\} *(== *0|<= *\d+|< *[1-9]\d*)|IsFailed [^{}]+\}\} *== *false)"
)
_WRITE_A_CHECK = "write it as a StatusCheck or an expect"


class Frisbee(Importer):
    tool = "Frisbee"
    groups = ("frisbee.dev",)

    def convert(self, documents: list[Field]) -> Iterator[Json]:
        kinds: dict[str, list[Field]] = defaultdict(list)
        for document in documents:
            is_own = document.node and self.reads(document.node)
            kinds[document["kind"].peek() if is_own else ""].append(document)
        templates = {template["metadata"]["name"].peek(): template for template in kinds["Template"]}
        # A rendered chart also holds Frisbee's dashboards and roles.
        charts = {each.file for each in kinds["Template"]} - {each.file for each in kinds["Scenario"]}
        for document in kinds["Scenario"]:
            scenario = Scenario(name_of(document), document["spec"], templates)
            steps, used = _Order(scenario).steps(), scenario.draft.words()
            manifests = [
                each
                for each in kinds[""]
                if each.file not in charts or each["metadata"]["name"].peek() in used
            ]
            entry = scenario.draft.serial("scenario", [*scenario.draft.applying(manifests), *steps])
            scenario.draft.namespace = namespace = document["metadata"]["namespace"].text()
            # As `kubectl frisbee submit` gives each test a namespace.
            yield scenario.draft.workflow(scenario.name, entry, ephemeralNamespace=not namespace)
        for unused in (*kinds["Template"], *kinds[""]):
            unused.drop_unread("no Scenario uses it")


class _Order:
    """Frisbee's actions run until a Delete names them, and others wait for them to run or to succeed.

    In a DAG a step is either awaited or in the background. What needs more goes through the cluster:
    a Wait looks at the pods, or at a ConfigMap that marks a moment.
    """

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._draft, listed = scenario, scenario.draft, scenario.spec["actions"]
        for source in listed:
            action = Action(source, scenario)
            if scenario.actions.setdefault(action.name, action) is not action:
                source["name"].reject("another action has this name")
        if not 0 < len(scenario.actions) <= MOST_REPEATS:
            listed.reject(f"a Scenario needs from 1 to {MOST_REPEATS:,} actions")
        if scenario.spec["suspend"].flag():
            scenario.spec["suspend"].refuse("it is suspended, so Frisbee would start no action")
        actions = scenario.actions.values()
        self._running, self._success = (
            {action: list(map(scenario.action, action.source["depends"][key])) for action in actions}
            for key in ("running", "success")
        )
        self._watched = {action: list(self._asserted(action)) for action in actions}
        for action, watched in self._watched.items():
            self._running[action] = list(dict.fromkeys([*self._running[action], *watched]))
        self._guarded = {other for others in self._watched.values() for other in others}
        self._awaited = {other for others in self._success.values() for other in others}
        self._needed = {other for others in self._running.values() for other in others}
        self._deleters: dict[Action, Action] = {}
        needs = {action: [*self._running[action], *self._success[action]] for action in actions}
        try:
            self._order = list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            listed.reject(f"depends makes a cycle: {' -> '.join(each.name for each in error.args[1])}")
        self._done_before: dict[Action, set[Action]] = {}
        for action in self._order:
            listed.spend(sum(len(self._done_before[other]) for other in needs[action]) // 8)  # time, here
            done = [other for other in needs[action] if other in self._success[action] or not other.lasts]
            self._done_before[action] = set(done).union(
                *(self._done_before[other] for other in needs[action])
            )
            if action.kind == "Delete":
                self._note_deletions(action)
        self._teardown = next(filter(self._ends_everything, self._order), None)
        self._needs: dict[str, list[str]] = {}  # of each task of the DAG
        self._ends: dict[Action, list[str]] = {}
        self._timers: dict[float, str] = {}

    def _asserted(self, action: Action) -> Iterator[Action]:
        """The actions that must run for as long as this one does."""
        claim = action.source["assert"]
        state = claim["state"]
        for term in filter(None, map(str.strip, state.raw().split("&&"))):
            match = _STATE.fullmatch(term)
            named = [self._scenario.actions.get(name) for name in re.findall('"([^"]+)"', term)]
            if match and match[1] == "Running" and all(other and other.has_pods for other in named):
                yield from (other for other in named if other and other is not action)
            elif not (
                _NO_FAILURE.fullmatch(term)
                or (match and match[1] == "Successful" and set(named) <= set(self._success[action]))
            ):
                state.refuse(f"{term!r:.100} has no equivalent; {_WRITE_A_CHECK}")
        if claim["metrics"]:
            claim["metrics"].refuse(
                "it is an alert in Frisbee's Grafana; write it as a StatusCheck of type Prometheus"
            )
        claim.refuse_unread(f"has no equivalent; {_WRITE_A_CHECK}")

    def _note_deletions(self, deleter: Action) -> None:
        deleter.body["jobs"].settle()
        for job in deleter.body["jobs"]:
            if (victim := self._scenario.action(job)) in self._done_before[deleter]:
                continue
            if victim.lasts and victim not in self._awaited:
                self._deleters.setdefault(victim, deleter)
            else:
                job.differs(f"{victim.name} is not cut short; it runs to its end")

    def _ends_everything(self, action: Action) -> bool:
        return (
            action.kind == "Delete"
            and action not in self._awaited | self._needed
            and all(
                other is action
                or other in self._done_before[action]
                or other in self._deleters
                or self._is_endless(other)
                for other in self._order
            )
        )

    def _is_endless(self, action: Action) -> bool:
        """Frisbee does not wait for its system components, and a fault may have no duration."""
        if action in self._awaited or not (action.lasts and action.filling):
            return False
        if action.has_pods:
            labels = action.filling.spec["service"]["decorators"]["labels"]
            return labels[COMPONENT].peek() == "SYS"
        return not action.faults[0][1].get("duration")

    def _stays_to_the_end(self, action: Action) -> bool:
        deleter = self._deleters.get(action)
        return deleter is self._teardown if deleter else self._is_endless(action)

    def _may_end_early(self, action: Action) -> bool:
        """Frisbee fails a scenario in which an action waits for another to run that has ended."""
        if not action.has_pods:
            return False
        deleter = self._deleters.get(action)
        return not (action in self._guarded or (deleter and action in self._running[deleter]))

    def steps(self) -> list[str]:
        first = self._addresses()
        for action in self._order:
            self._ends[action] = self._place(action, self._conditions(action))
        for victim, deleter in self._deleters.items():
            # What follows a Delete waits until its jobs are gone.
            for needs in self._needs.values() if deleter is not self._teardown else ():
                needs += self._ends[victim] * (self._ends[deleter][0] in needs)
        tasks = [
            filled(template=name, dependsOn=list(dict.fromkeys(needs))) for name, needs in self._needs.items()
        ]
        return [*first, self._draft.add("actions", "DAG", dag={"tasks": tasks})] if tasks else first

    def _task(self, name: str, needs: list[str]) -> list[str]:
        self._needs[name] = list(needs)
        return [name]

    def _conditions(self, action: Action) -> list[str]:
        """The tasks after which the action may start."""
        needs = [end for other in self._success[action] for end in self._ends[other]]
        if seconds := action.source["depends"]["after"].seconds():
            if seconds not in self._timers:
                self._timers[seconds] = self._draft.pause(f"after-{format_duration(seconds)}", seconds)
            needs += self._task(self._timers[seconds], [])
        checks = []
        for other in self._running[action]:
            is_whole = not (other.pace or other.is_sequential)
            if not other.lasts or (
                self._stays_to_the_end(other) and is_whole and not self._may_end_early(other)
            ):
                needs += self._ends[other]
            else:
                checks.append(self._runs(f"{action.name}.needs-{other.name}", other))
        return [task for check in checks for task in self._task(check, needs)] or needs

    def _runs(self, name: str, action: Action, wholly: bool = False) -> str:
        """Waits until the action runs, and fails if it has ended. Some pods of a Cluster may have."""
        if not action.has_pods:
            return self._draft.add(name, "Wait", wait={"target": _mark_of(action)})
        is_one = len(action.jobs) == 1
        wait = {
            "target": _pod_of(action.jobs[0] if is_one else "${{ item }}"),
            "successWhen": "object.status.phase != 'Pending'",
            "failureWhen": "object.status.phase in ['Succeeded', 'Failed']" if is_one or wholly else "false",
        }
        return self._draft.add(
            name, "Wait", forEach=not is_one and action.jobs, timeout=wholly and "10s", wait=wait
        )

    def _survives(self, action: Action) -> str:
        """A step that is ended right after a kill may not have heard of it, so its pods are looked at."""
        probe = {"target": _pod_of("${{ item }}"), "successWhen": "object.status.phase != 'Failed'"}
        check = self._draft.add(
            f"{action.name}.alive",
            "StatusCheck",
            forEach=action.jobs,
            allowFailure=bool(action.tolerated),
            statusCheck={"type": "Resource", "failureThreshold": 1, "resource": probe},
        )
        return self._draft.serial(f"{action.name}.survives", [check], **action.tolerance_of(check))

    def _place(self, action: Action, needs: list[str]) -> list[str]:
        """Adds the action to the DAG. Gives the tasks to depend on for its end, or for a background start."""
        draft, deleter = self._draft, self._deleters.get(action)
        if action is self._teardown:
            has_kills = any(other.kills for other in self._order)
            for victim, by in self._deleters.items():
                # Pods of a schedule that is cut short may never have been made.
                is_whole = victim in self._running[action] or not (victim.pace or victim.is_sequential)
                if has_kills and victim.has_pods and by is action and is_whole:
                    self._task(self._survives(victim), [*needs, *self._ends[victim]])
            return []
        if action.kind == "Delete":
            return self._task(self._mark(action.name, action), needs)
        if action.has_pods and action.pace:
            needs = self._task(draft.pause(f"{action.name}.slot", action.pace), needs)
        background = {"background": True, "allowEarlyEnd": self._may_end_early(action)}
        is_marked = action.lasts and not action.has_pods and action in self._needed
        if self._stays_to_the_end(action):
            step = action.step(**background)
        elif (deleter and deleter is not self._teardown) or is_marked:
            if deleter and deleter is not self._teardown:
                until = draft.add(
                    f"{action.name}.until-{deleter.name}", "Wait", wait={"target": _mark_of(deleter)}
                )
            else:
                until = draft.add(
                    f"{action.name}.duration", "Suspend", deadline=action.faults[0][1].pop("duration", None)
                )
            steps = [
                action.step(**background),
                *([self._mark(f"{action.name}.runs", action)] if is_marked else ()),
            ]
            step = draft.serial(f"{action.name}.life", [*steps, until])
        else:
            step = action.step()
        ends = self._task(step, needs)
        for other in self._watched[action]:
            if self._stays_to_the_end(other):
                continue
            if self._stays_to_the_end(action):
                action.source["assert"].refuse(f"{other.name} does not last as long as {action.name}")
            else:
                # A pod is never restarted, so one that runs before and after has run throughout.
                ends = self._task(self._runs(f"{action.name}.asserts-{other.name}", other, wholly=True), ends)
        return ends

    def _mark(self, name: str, action: Action) -> str:
        manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": _mark_of(action)["name"]}}
        return self._draft.add(name, "Apply", apply={"manifests": [manifest]})

    def _addresses(self) -> list[str]:
        """A Service for each pod that has ports, or whose name some pod is told."""
        texts = [action.filling.words() for action in self._order if action.has_pods and action.filling]
        said = set(re.findall(r"[a-z0-9-]+", " ".join(texts)))
        jobs: dict[str, tuple[Json, list[str]]] = {}
        for action in (action for action in self._order if action.has_pods):
            if (ports := action.ports()) or not said.isdisjoint([action.name, *action.jobs]):
                spec = {"selector": {JOB: "${{ item }}"}, **(filled(ports=ports) or {"clusterIP": "None"})}
                jobs.setdefault(literal(ports), (spec, []))[1].extend(action.jobs)
        service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "${{ item }}"}}
        return [
            self._draft.add(
                "addresses", "Apply", forEach=names, apply={"manifests": [service | {"spec": spec}]}
            )
            for spec, names in jobs.values()
        ]


def _pod_of(job: str) -> Json:
    return {"apiVersion": "v1", "kind": "Pod", "selector": {JOB: job}}


def _mark_of(action: Action) -> Json:
    return {"apiVersion": "v1", "kind": "ConfigMap", "name": f"reached-{action.name}"}

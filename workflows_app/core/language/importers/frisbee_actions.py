"""What each action of a Frisbee Scenario does, as steps. `frisbee` puts them in order."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from workflows_app.core.base.durations import format_duration, parse_duration
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.importers.draft import MOST_REPEATS, Draft, filled, literal, unescape
from workflows_app.core.language.importers.fields import Field
from workflows_app.core.language.importers.frisbee_templates import ACTION, COMPONENT, JOB, SCENARIO, Filling
from workflows_app.core.queues.quantities import format_quantity, parse_quantity

KINDS = ("Service", "Cluster", "Chaos", "Cascade", "Call", "Delete")
_ENOUGH = re.compile(r"\s*\{\{ *\.NumSuccessfulJobs *\}\}\s*(>=|==|>)\s*([0-9]{1,4})\s*")
_MACRO = re.compile(r"\.cluster\.([^.]+)\.(all|one)")
_NODE = "kubernetes.io/hostname"
_NO_TIME_LIMIT = 24 * 3600


@dataclass
class Scenario:
    name: str
    spec: Field
    templates: dict[str, Field]
    draft: Draft = field(default_factory=Draft)
    actions: dict[str, "Action"] = field(default_factory=dict)

    def action(self, name: Field) -> "Action":
        return self.actions.get(name.text()) or name.reject(f"there is no action {name.peek()!r:.80}")

    def expand(self, value: Field) -> list[str]:
        macro = _MACRO.fullmatch(value.raw())
        if not (macro and macro[1] in self.actions):
            return [value.raw()]
        if macro[2] == "one":
            value.differs("it is always the Cluster's first pod, not a random one")
        return self.actions[macro[1]].jobs[: 1 if macro[2] == "one" else None]

    @cached_property
    def jobs(self) -> dict[str, tuple["Action", int]]:
        """Each pod's action and position, by the name that Frisbee gives it."""
        with_pods = [action for action in self.actions.values() if action.has_pods]
        return {job: (action, at) for action in with_pods for at, job in enumerate(action.jobs)}

    @cached_property
    def selects_by_scenario(self) -> bool:
        texts = [
            action.filling.spec["chaos"]["raw"].peek() for action in self.actions.values() if action.filling
        ]
        return any(label in text for text in texts for label in (SCENARIO, COMPONENT))


class Action:
    def __init__(self, source: Field, scenario: Scenario) -> None:
        self.source, self._scenario, self._draft = source, scenario, scenario.draft
        self.name, self.kind = source["name"].required(), source["action"].required()
        if self.kind not in KINDS:
            source["action"].reject(f"must be one of {', '.join(KINDS)}")
        self.body = source[self.kind.lower()]
        self.has_pods = self.kind in ("Service", "Cluster")

    @cached_property
    def filling(self) -> Filling | None:
        if self.kind in ("Call", "Delete"):
            return None
        reference, scenario = self.body["templateRef"], self._scenario
        if template := scenario.templates.get(reference.required()):
            return Filling.of(template, self.body["inputs"], scenario.name, scenario.expand)
        advice = "add its file, or the output of helm template for its chart"
        self.body.refuse(f"no file holds the Template {reference.peek()!r:.80}; {advice}")
        return None

    @cached_property
    def _enough(self) -> int:
        """How many successes end the making of jobs, or 0."""
        condition = self.body["suspendWhen"]
        if match := _ENOUGH.fullmatch(condition["state"].raw()):
            enough = int(match[2]) + (match[1] == ">")
            condition.differs(f"it makes {enough} jobs, and no more while it waits for them to succeed")
            condition.refuse_unread("only a count of successful jobs is converted")
            return enough
        if condition:
            condition.refuse("only a count of successful jobs is converted")
        return 0

    @cached_property
    def jobs(self) -> list[str]:
        instances, inputs = self.body["instances"], list(self.body["inputs"])
        count = max(instances.integer(), len(inputs), 1)
        if self.kind in ("Service", "Chaos"):
            if len(inputs) > 1:
                inputs[1].reject(f"a {self.kind} takes one set of inputs")
            return [self.name]
        if count > MOST_REPEATS:
            instances.reject(f"at most {MOST_REPEATS:,} instances can be converted")
        instances.spend(count * (len(self.name) + 8))
        return [f"{self.name}-{number}" for number in range(1, min(count, self._enough or count) + 1)]

    @cached_property
    def pace(self) -> float:
        """The seconds before each job, or 0."""
        schedule = self.body["schedule"]
        if cron := schedule["cron"].text():
            schedule["event"].drop("beside cron, Frisbee does not read it either")
            try:
                return parse_duration(cron.partition("@every ")[2])
            except ValueError:
                schedule["cron"].refuse("only @every DURATION is converted; see the step type Schedule")
        elif timeline := schedule["timeline"]:
            distribution, total = self._distribution(timeline), timeline["total"].seconds()
            if distribution["name"].text() not in ("constant", "uniform"):
                distribution.differs("the jobs are spread evenly over the time")
                distribution.settle()
            count = len(self._targets if self.kind == "Call" else self.jobs)
            return total if distribution["name"].peek() == "constant" else total / max(count, 1)
        elif schedule["event"]:
            schedule["event"].refuse(
                "no step starts jobs on a condition; use dependsOn, a Wait or a StatusCheck"
            )
        return 0

    @cached_property
    def is_sequential(self) -> bool:
        return self.body["schedule"]["sequential"].flag()

    def _distribution(self, holder: Field) -> Field:
        own = holder["distribution"]
        if own["name"].text() == "default":
            return self.body["defaultDistribution"]
        return own

    @cached_property
    def faults(self) -> list[tuple[str, Json]]:
        """One for each set of inputs. Empty if any was refused."""
        if not (self.filling and self.kind in ("Chaos", "Cascade")):
            return []
        jobs = set(self._scenario.jobs)
        faults = [self.filling.fault(at, jobs) for at in range(len(self.filling.inputs))]
        return [fault for fault in faults if fault] if all(faults) else []

    @property
    def kills(self) -> bool:
        return any(body.get("action") in ("pod-kill", "container-kill") for _, body in self.faults)

    @property
    def tolerated(self) -> int:
        return self.body["tolerate"]["failedJobs"].integer()

    def tolerance_of(self, loop: str) -> Json:
        """The fields of the step around a loop that allows failures."""
        failures = f"size(steps[{literal(loop)}].instances.filter(each, each.phase == 'Failed'))"
        fields = {"outputs": {"failed": failures}, "expect": [f"outputs.failed <= {self.tolerated}"]}
        return fields if self.tolerated else {}

    @property
    def lasts(self) -> bool:
        """Whether it is one thing that goes on until it ends or is deleted."""
        return self.has_pods or (self.kind == "Chaos" and bool(self.faults) and not self.kills)

    def step(self, **fields: Any) -> str:
        """`fields` are those of every template."""
        if self.body["suspend"].flag():
            self.body["suspend"].refuse("it is suspended, so Frisbee would start no job")
        if self.kind == "Call":
            return self._calls()
        if not (self.filling and (self.has_pods or self.faults)):
            return self._draft.stand_in(self.name)
        if self.kind == "Service":
            return self._draft.add(self.name, "Task", **fields, task=self._task(self.filling))
        if self.kind == "Cluster":
            return self._group(self.filling, fields)
        kind, bodies = self.faults[0][0], [body for _, body in self.faults]
        if self.kind == "Chaos":
            return self._draft.fault(self.name, kind, bodies[0], **fields)
        self.body.spend(len(self.jobs) * len(str(bodies)) // len(bodies))
        body, loop = self._loop([bodies[at % len(bodies)] for at in range(len(self.jobs))])
        if not self.pace:
            return self._draft.fault(self.name, kind, body, **loop)
        return self._paced(self._draft.fault(f"{self.name}.fault", kind, body), loop)

    # Pods

    def _pod(self, filling: Filling, job: str, instance: int | None) -> Json:
        pod, data = filling.pod(instance), self._scenario.spec["testData"]
        if self._scenario.selects_by_scenario:
            pod["labels"] = {SCENARIO: self._scenario.name, COMPONENT: "SUT", **pod["labels"]}
        pod["labels"] |= {ACTION: self.name, JOB: job}
        spec = pod["spec"] = {"hostname": job, **pod["spec"]}
        if data := data or self.body["testData"]:
            volume = {"name": "testdata", "persistentVolumeClaim": data["volume"].mapping()}
            spec["volumes"] = [*spec.get("volumes", ()), volume]
            mount = filled(
                name="testdata", mountPath="/testdata", subPath=job * (not data["globalNamespace"].flag())
            )
            for container in (*spec["containers"], *spec.get("initContainers", ())):
                container["volumeMounts"] = [*(container.get("volumeMounts") or ()), mount]
        return pod

    def _task(self, filling: Filling) -> Json:
        pod = self._pod(filling, self.jobs[0], 0)
        main, *sidecars = pod["spec"].pop("containers")
        rest = pod["spec"] | filled(containers=sidecars)
        return filled(container=main, labels=pod["labels"], annotations=pod["annotations"], podSpec=rest)

    def _group(self, filling: Filling, fields: Json) -> str:
        pod, count = self._pod(filling, f"{self.name}-${{{{ index + 1 }}}}", None), len(self.jobs)
        spec = pod.pop("spec") | filled(affinity=self._affinity())
        if shares := self._shares():
            main = spec["containers"][0]
            main["resources"] = (main.get("resources") or {}) | {"requests": shares, "limits": shares}
        if self.tolerated >= count:
            self.body["tolerate"].differs(
                "a Group in which every job fails has failed, whatever it tolerates"
            )
        group = filled(
            count=count,
            parallelism=int(self.is_sequential),
            interval=self.pace and format_duration(self.pace),
            tolerate=filled(failedJobs=self.tolerated),
            job={"apiVersion": "v1", "kind": "Pod", "metadata": filled(**pod), "spec": spec},
        )
        expect = [f"jobs.successful >= {self._enough}"] * bool(self._enough and not fields.get("background"))
        return self._draft.add(self.name, "Group", **fields, group=group, expect=expect)

    def _affinity(self) -> Json:
        def beside(actions: list[str]) -> Json:
            labels = {"matchExpressions": [{"key": ACTION, "operator": "In", "values": actions}]}
            return {required: [{"labelSelector": labels, "topologyKey": _NODE}]}

        required, placement = "requiredDuringSchedulingIgnoredDuringExecution", self.body["placement"]
        nodes, others = ([name.text() for name in placement[key]] for key in ("nodes", "conflictsWith"))
        term = {"matchExpressions": [{"key": _NODE, "operator": "In", "values": nodes}]}
        return filled(
            nodeAffinity=nodes and {required: {"nodeSelectorTerms": [term]}},
            podAffinity=placement["collocate"].flag() and beside([self.name]),
            podAntiAffinity=others and beside(others),
        )

    def _shares(self) -> dict[str, str]:
        resources, shares = self.body["resources"], {}
        weights = _weights(self._distribution(resources), len(self.jobs)) if resources else []
        for resource, total in resources["total"].entries().items():
            try:
                whole, unit = parse_quantity(total.text()), 1 if resource == "cpu" else 10**9
            except ValueError as error:
                total.reject(str(error))
            parts = [
                format_quantity(resource, max(round(whole * share / unit), 1) * unit) for share in weights
            ]
            shares[resource] = parts[0] if len(set(parts)) == 1 else f"${{{{ {literal(parts)}[index] }}}}"
        return shares

    def ports(self) -> list[Json]:
        """Of the Service that Frisbee gives each of its pods."""
        containers = self.filling.spec["service"]["containers"] if self.filling else ()
        ports = [(port, port["containerPort"]) for container in containers for port in container["ports"]]
        return [
            filled(name=port["name"].text(), port=number.integer(), protocol=port["protocol"].text())
            for port, number in ports
        ]

    # Calls and faults

    @cached_property
    def _targets(self) -> list[tuple[Field, str]]:
        return [(service, job) for service in self.body["services"] for job in self._scenario.expand(service)]

    def _calls(self) -> str:
        name, expected, calls = self.body["callable"].required(), list(self.body["expect"]), []
        if expected and len(expected) != len(self._targets):
            self.body["expect"].reject("it needs one entry for each of the services")
        for position, (service, job) in enumerate(self._targets[: self._enough or None]):
            owner, instance = self._scenario.jobs.get(job, (None, 0))
            if not owner:
                service.refuse(f"no action makes a pod {job!r:.80}; a Cluster's count from 1")
            elif owner.filling:
                if not (called := owner.filling.spec["service"]["callables"][name]):
                    self.body["callable"].reject(f"the template of {owner.name} has no such callable")
                command = {key: owner.filling.data(called[key], instance) for key in ("container", "command")}
                command = {"selector": {"labelSelectors": {JOB: job}}, **command}
                wanted = expected[position]["stdout"].text() if expected else ""
                calls.append({"exec": command, "stdout": wanted})
        self.body["expect"].refuse_unread("a Call can check only stdout and the exit code")
        if not calls:
            self.body["services"].refuse("it has no pod to call")
            return self._draft.stand_in(self.name)
        shared, loop = self._loop(calls)
        fields: Json = {"call": {"exec": shared["exec"], "timeoutSeconds": _NO_TIME_LIMIT}}
        if pattern := shared["stdout"]:
            is_shared = pattern == calls[0]["stdout"]
            fields["expect"] = [
                f"stdout.matches({literal(unescape(pattern)) if is_shared else 'item.stdout'})"
            ]
        if not (self.tolerated or self.pace):
            return self._draft.add(self.name, "Call", **loop, **fields)
        call = self._draft.add(
            f"{self.name}.call",
            "Call",
            allowFailure=bool(self.tolerated),
            **({} if self.pace else loop),
            **fields,
        )
        steps = [self._paced(call, loop, f"{self.name}.each") if self.pace else call]
        return self._draft.serial(self.name, steps, **self.tolerance_of(call))

    def _loop(self, bodies: list[Json]) -> tuple[Any, Json]:
        """One body for all, and the fields of the loop that fills in what varies."""
        items: list[Json] = [{} for _ in bodies]
        body = _factored(bodies, "body", items)
        if len(bodies) == 1:
            return body, {}
        together = 0 if self.is_sequential else len(bodies)
        return body, filled(
            forEach=items if items[0] else list(range(len(bodies))), forEachParallelism=together
        )

    def _paced(self, step: str, loop: Json, name: str = "") -> str:
        seconds = f"${{{{ (index + 1) * {self.pace:g} }}}}" if loop else format_duration(self.pace)
        slot = self._draft.add(f"{self.name}.slot", "Suspend", deadline=seconds)
        return self._draft.serial(name or self.name, [slot, step], **loop)


def _factored(values: list[Any], key: str, items: list[Json]) -> Any:
    first = values[0]
    if all(value == first for value in values):
        return first
    if isinstance(first, dict) and all(isinstance(v, dict) and v.keys() == first.keys() for v in values):
        return {inner: _factored([value[inner] for value in values], inner, items) for inner in first}
    if isinstance(first, list) and all(isinstance(v, list) and len(v) == 1 for v in values):
        return [_factored([value[0] for value in values], key, items)]
    key = "pod" if key in (JOB, "values") else key if re.fullmatch("[a-z][A-Za-z]{2,}", key) else "value"
    key += str(len(items[0])) if key in items[0] else ""
    for item, value in zip(items, values, strict=True):
        item[key] = value
    return f"${{{{ item.{key} }}}}"


def _weights(distribution: Field, count: int) -> list[float]:
    """Each job's share of a total."""
    name, places = distribution["name"].text(), range(1, count + 1)
    if name == "constant":
        return [1] * count
    weights = [1.0] * count
    if name == "normal":
        weights = [math.exp(-((place - 1 - count // 2) ** 2) / 32) for place in places]
    elif name == "pareto" and not distribution["histogram"]:
        weights = [place**-1.1 for place in places]
    elif name != "uniform":
        distribution.differs("the total is shared evenly")
        distribution.settle()
    total = sum(weights)
    return [weight / total for weight in weights]

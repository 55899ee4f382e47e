"""The workflows of an exploration. Each is an ordinary one, which a person could have written."""

import math

from workflows_app.core.base.durations import format_duration
from workflows_app.core.explore.calls import MOST_OBSERVED_PODS
from workflows_app.core.explore.experiments import SLOWER_MS, Experiment, Knowledge
from workflows_app.core.explore.results import ExploreLimits, Fix
from workflows_app.core.explore.survey import Workload
from workflows_app.core.expressions import escape
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.envelope import API_VERSION

LOAD, OBSERVER, FAULTS = "users", "observe", ("fault", "second-fault")
STUCK_CALLS = 5
_OBSERVE_SECONDS, _HOLD_SECONDS, _LONGEST_HOLD_SECONDS = 6, 4, 60


def _step(name: str, kind: str, **fields: object) -> Json:
    return {"name": name, "templateType": kind, **fields}


def _pods_of(workload: Workload) -> Json:
    fields = {"labelSelectors": "matchLabels", "expressionSelectors": "matchExpressions"}
    return {
        ours: workload.selector[theirs] for ours, theirs in fields.items() if workload.selector.get(theirs)
    }


def _target(workload: Workload) -> Json:
    return {"apiVersion": "apps/v1", "kind": workload.kind, "name": workload.name}


def _ready_again(name: str, workload: Workload) -> Json:
    return _step(name, "Wait", timeout=_rollout_time(workload), wait={"target": _target(workload)})


def _rollout_time(workload: Workload) -> str:
    return format_duration(90 + workload.replicas * (2 * workload.start_seconds + workload.grace_seconds))


def _observer(seconds: float, selector: Json) -> Json:
    body = {"action": "observe", "mode": "all", "selector": selector, "duration": format_duration(seconds)}
    return _step(OBSERVER, "NetworkChaos", networkChaos=body)


def _some_pods(namespace: str, workloads: list[Workload]) -> Json:
    """A pod's name holds only for this moment, so no replay has this."""
    fit = [each for each in workloads if not (each.spared or each.host_network or each.unready)]
    return {"pods": {namespace: [pod.name for each in fit for pod in each.pods[:MOST_OBSERVED_PODS]]}}


def _users(knowledge: Knowledge, slo: Json, **more: object) -> Json:
    return _step(LOAD, "Load", background=True, load={**escape(knowledge.brief.traffic), **more, "slo": slo})


def document(name: str, steps: list[Json | list[Json]], **spec: object) -> Json:
    """The steps in order. Those in a list of their own are one inner Serial."""
    ordered = [
        _step("together", "Serial", children=[each["name"] for each in step])
        if isinstance(step, list)
        else step
        for step in steps
    ]
    inner = [each for step in steps if isinstance(step, list) for each in step]
    templates = [_step("main", "Serial", children=[step["name"] for step in ordered]), *ordered, *inner]
    body = {"entry": "main", "timeout": "30m", **spec, "templates": templates}
    metadata = {"name": name[:253].rstrip(".-")}
    return {"apiVersion": API_VERSION, "kind": "Workflow", "metadata": metadata, "spec": body}


def baseline(knowledge: Knowledge) -> Json:
    pods = _some_pods(knowledge.namespace, list(knowledge.survey.workloads.values()))
    watch = _observer(_OBSERVE_SECONDS, pods)
    if knowledge.blind or not pods["pods"][knowledge.namespace]:
        watch = _step("measure", "Suspend", deadline=f"{_OBSERVE_SECONDS}s")
    # The observers take some CPU as they start, which is no fault of the application's.
    slo = {**knowledge.brief.healthy, "during": {"errorRate": 1, "p95": "10m"}, "recoverWithin": "30s"}
    return document("explore.baseline", [_users(knowledge, slo, warmUp="2s"), watch])


def _until_a_probe_gives_up(knowledge: Knowledge, name: str) -> float:
    """For how long it must be away before a liveness probe that depends on it would restart a pod."""
    suspects = (
        knowledge.survey.workloads.keys() - {name} if knowledge.blind else knowledge.calls.upstream(name)
    )
    probes = [
        container.liveness
        for each in suspects & knowledge.survey.workloads.keys()
        for container in knowledge.survey.workloads[each].containers
        if container.liveness and not container.liveness.get("tcpSocket")
    ]
    times = (
        probe.get("failureThreshold", 3) * max(probe.get("periodSeconds", 10), probe.get("timeoutSeconds", 1))
        + 3
        for probe in probes
    )
    return float(min(max([_HOLD_SECONDS, *times]), _LONGEST_HOLD_SECONDS))


def _on_workload(knowledge: Knowledge, experiment: Experiment, is_replay: bool) -> list[Json | list[Json]]:
    workload = knowledge.survey.workloads[experiment.workload]
    named, pods = [f"{workload.kind.lower()}/{workload.name}"], _pods_of(workload)
    if experiment.action == "kill":
        return [_step("fault", "PodChaos", podChaos={"action": "pod-kill", "mode": "one", "selector": pods})]
    if experiment.action == "away":
        hold = format_duration(_until_a_probe_gives_up(knowledge, workload.name))
        body: Json = {"action": "scale", "workloads": named, "replicas": 0, "duration": hold}
        return [_step("fault", "WorkloadChaos", workloadChaos=body)]
    if experiment.action == "roll":
        body = {"action": "restart", "workloads": named, "timeout": _rollout_time(workload)}
        if not (knowledge.live or is_replay):
            return [_step("fault", "WorkloadChaos", workloadChaos=body)]
        restored = _step("fault", "WorkloadChaos", workloadChaos={**body, "restore": True})
        return [restored, _ready_again("rolled-back", workload)]
    node, count = workload.crowded_node
    patience = 10 + workload.grace_seconds + 2 * workload.start_seconds * count
    if workload.budget_blocks and not is_replay:  # waiting would not change the budget's answer
        patience = _HOLD_SECONDS
    body = {
        "action": "drain",
        "mode": "one",
        "selector": pods | ({"nodes": [node]} if node and not is_replay else {}),
        "onlySelectedPods": True,
        "timeout": format_duration(math.ceil(patience)),
        "duration": "3s",
    }
    return [_step("fault", "NodeChaos", nodeChaos=body)]


def _on_edges(knowledge: Knowledge, experiment: Experiment, limits: ExploreLimits) -> list[Json]:
    workloads, action = knowledge.survey.workloads, experiment.action
    caller = workloads[experiment.workload]
    seconds = limits.timeout + 2 if action == "cut" else _HOLD_SECONDS
    how: Json = {"action": "partition" if action == "cut" else "refuse"}
    if action == "slow":
        how = {"action": "delay", "delay": {"latency": f"{SLOWER_MS}ms"}}
    how |= {"mode": "all", "selector": _pods_of(caller), "duration": format_duration(seconds)}
    steps = [
        _step(
            name,
            "NetworkChaos",
            networkChaos={**how, "target": {"mode": "all", "selector": _pods_of(workloads[to])}},
        )
        for name, to in zip(FAULTS, experiment.dependencies, strict=False)
    ]
    if action == "reroute":
        candidates = substitutes_for(knowledge, caller.name, experiment.dependencies[0])
        steps.append(
            _observer(
                seconds, _some_pods(knowledge.namespace, [caller, *(workloads[name] for name in candidates)])
            )
        )
    elif action == "cut" and knowledge.calls.entries != [caller.name]:
        # A timeout further up would hide from the load that this caller hangs.
        steps.append(_observer(seconds, _pods_of(caller)))
    return steps


def substitutes_for(knowledge: Knowledge, caller: str, lost: str) -> list[str]:
    """Where it might turn: to what it calls or names, and to what nothing has called so far."""
    calls, survey = knowledge.calls, knowledge.survey
    idle = {route.workload for route in survey.routes} - calls.reached()
    known = {to for from_, to in calls.pairs if from_ == caller} | {*survey.workloads[caller].hints} | idle
    needed = {
        trial.experiment.dependencies[0]
        for trial in knowledge.trials
        if (trial.experiment.action, trial.experiment.workload, trial.outcome) == ("refuse", caller, "broke")
    }
    return sorted((known & survey.workloads.keys()) - needed - {caller, lost})


def hang_ms(limits: ExploreLimits) -> float:
    return limits.timeout * 900


def steps_of(
    knowledge: Knowledge, experiment: Experiment, is_replay: bool = False
) -> list[Json | list[Json]]:
    """The load comes first, and is judged by the limits."""
    limits, workload = knowledge.limits, knowledge.survey.workloads[experiment.workload]
    assert limits
    during = limits.p95_during + SLOWER_MS * (experiment.action == "slow")
    # The allowance is for requests under way. A lone pod that starts quickly could hide its outage in it.
    is_strict = experiment.action in ("roll", "drain") or (experiment.action, workload.replicas) == (
        "kill",
        1,
    )
    errors = limits.error_rate if is_strict else limits.error_rate_during
    restarts = 0 if experiment.dependencies else 2 * workload.start_seconds
    slo = {
        "errorRate": limits.error_rate,
        "p95": format_duration(limits.p95 / 1000),
        "during": {"errorRate": errors, "p95": format_duration(during / 1000)},
        "recoverWithin": format_duration(math.ceil(limits.recover_within + restarts)),
    }
    users = _users(knowledge, slo, timeout=format_duration(limits.timeout))
    if not experiment.dependencies:
        return [users, *_on_workload(knowledge, experiment, is_replay)]
    faults = _on_edges(knowledge, experiment, limits)
    for each in faults[:-1]:  # in place before the last begins, and for as long as that lasts
        del each["networkChaos"]["duration"]
        each["background"] = True
    return [users, faults if faults[1:] else faults[0]]


def of_experiment(knowledge: Knowledge, experiment: Experiment) -> Json:
    # Two cordons at once might leave no node open.
    locks = {"locks": ["explore-drain"]} if experiment.action == "drain" else {}
    return document(f"explore.{experiment.name}", steps_of(knowledge, experiment), **locks)


def _restart(workload: Workload) -> list[Json]:
    """By a Patch, since a load would take a fault for one to judge."""
    template = {"metadata": {"annotations": {"restarted-for": "a fix"}}}
    patch = {"target": _target(workload), "strategic": {"spec": {"template": template}}}
    return [
        _step(f"restart-{workload.name}", "Patch", patch=patch),
        _ready_again(f"restarted-{workload.name}", workload),
    ]


def fix_steps(fix: Fix, workload: Workload, then_restarted: list[Workload]) -> list[Json | list[Json]]:
    steps: list[Json | list[Json]] = []
    if fix.objects:
        steps.append(_step("add", "Apply", apply={"manifests": fix.objects}))
    if fix.patch:
        target = {"apiVersion": fix.patch["apiVersion"], "kind": fix.patch["kind"], **fix.patch["metadata"]}
        steps.append(
            _step("patch", "Patch", patch={"target": target, "strategic": {"spec": fix.patch["spec"]}})
        )
    steps += [
        _ready_again("patched", workload),
        *(step for each in then_restarted for step in _restart(each)),
    ]
    # The old pods may still answer, and must not be the ones that are judged.
    return [*steps, _step("settle", "Suspend", deadline="3s")]


def unrestarted(workload: Workload) -> list[Json]:
    ended = "c.lastState.terminated"
    # A container that its probe has given up on shows as restarted only once it has stopped.
    stopping = format_duration(min(workload.grace_seconds + 2, _LONGEST_HOLD_SECONDS))
    check = _step(
        "no-restarts",
        "Wait",
        timeout="1m",
        wait={
            "target": {"apiVersion": "v1", "kind": "Pod", "selector": workload.selector},
            "failureWhen": f"object.status.containerStatuses.exists(c, has({ended}) && "
            f"timestamp({ended}.finishedAt) > steps.fault.startedAt)",
        },
    )
    return [_step("stopping", "Suspend", deadline=stopping), check]

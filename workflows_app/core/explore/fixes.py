"""What to change for each cause: a patch where a manifest can help, and advice in any case."""

from workflows_app.core.explore.causes import Cause
from workflows_app.core.explore.experiments import Trial
from workflows_app.core.explore.results import Fix
from workflows_app.core.explore.survey import Survey, Workload
from workflows_app.core.kube.objects import Json

_PAUSE_SECONDS = 5
_ADVICE = {
    "missing-timeout": "Give the calls from {0} to {1} a timeout, for connecting and for the answer. "
    "Then fail, or answer without {1}.",
    "no-recovery": "Have {0} drop a connection to {1} that has failed, and open a new one. Until then, a "
    "liveness probe that fails in this state would restart it.",
    "retry-storm": "In {0}, retry a failed call to {1} at most twice, after a growing and random pause, "
    "and stop retrying while most calls fail.",
    "combination": "See that {1} share no node or other cause of failure, or have {0} answer without both.",
    "hard-dependency": "Nothing needs to change if {0} cannot do its work without {1}.",
}


def _patch(
    workload: Workload, pod: Json | None = None, container: Json | None = None, **spec: object
) -> Json:
    pod = (pod or {}) | ({"containers": [{"name": workload.served.name, **container}]} if container else {})
    return {
        "apiVersion": "apps/v1",
        "kind": workload.kind,
        "metadata": {"name": workload.name},
        "spec": spec | ({"template": {"spec": pod}} if pod else {}),
    }


def _budget(name: str, **spec: object) -> Json:
    kind = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget"}
    return {**kind, "metadata": {"name": name}, "spec": {**spec, "maxUnavailable": 1}}


def _new_budget(workload: Workload) -> list[Json]:
    return [] if workload.budget else [_budget(workload.name, selector=workload.selector)]


def _with_care(workload: Workload, survey: Survey) -> tuple[list[str], Json, Json]:
    """What it lacks to start and stop a pod without loss: in words, for the pod, and for its container."""
    served, parts, pod, container = workload.served, [], Json(), Json()
    if served.ports and not served.readiness:
        container["readinessProbe"] = {"tcpSocket": {"port": served.ports[0]}, "periodSeconds": 2}
        parts.append("a readiness probe")
    if not served.has_pre_stop:
        hooks = {"sleep": {"seconds": _PAUSE_SECONDS}}, {"exec": {"command": ["sleep", str(_PAUSE_SECONDS)]}}
        container["lifecycle"] = {"preStop": hooks[not survey.can_sleep]}
        if workload.grace_seconds <= _PAUSE_SECONDS:
            pod["terminationGracePeriodSeconds"] = 2 * _PAUSE_SECONDS
        parts.append("a pause before it stops")
    return parts, pod, container


def _giving(name: str, parts: list[str]) -> str:
    return f"Give {name} {' and '.join(filter(None, (', '.join(parts[:-1]), parts[-1])))}."


def _second_pod(workload: Workload, survey: Survey) -> Fix:
    name = workload.name
    if workload.stateful:
        return Fix(
            advice=f"{name} holds data, so more replicas alone would split it. Run it with replication and "
            "failover, or have its callers do without it for a while."
        )
    if workload.replicas > 1 or workload.kind != "Deployment":
        return Fix(
            advice=f"Have the callers of {name} try another pod when one is lost, or give it more pods."
        )
    parts, pod, container = _with_care(workload, survey)
    return Fix(
        advice=_giving(name, ["a second replica", *["a disruption budget"] * (not workload.budget), *parts]),
        patch=_patch(workload, pod, container, replicas=2),
        objects=_new_budget(workload),
    )


def _safe_rollout(workload: Workload, survey: Survey) -> Fix:
    (parts, pod, container), spec = _with_care(workload, survey), Json()
    if workload.kind == "Deployment" and workload.drops_pods and not workload.stateful:
        spec["strategy"] = {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}}
        parts.append("a strategy that starts a new pod before it stops an old one")
    if not parts:
        return Fix(
            advice=f"Have {workload.name} report ready only when it can answer, and finish its requests "
            "after SIGTERM. Its callers should retry when a kept connection is closed."
        )
    return Fix(advice=_giving(workload.name, parts), patch=_patch(workload, pod, container, **spec))


def _survive_a_drain(workload: Workload, trial: Trial, survey: Survey) -> Fix:
    if trial.is_blocked and workload.budget_blocks:
        advice = f"Let the disruption budget {workload.budget} allow one eviction."
        return Fix(advice=advice, patch=_budget(workload.budget, minAvailable=None))
    if trial.is_blocked:
        return Fix(advice=f"See that the pods of {workload.name} can start on another node.")
    spread = {
        "topologyKey": "kubernetes.io/hostname",
        "maxSkew": 1,
        "whenUnsatisfiable": "DoNotSchedule",
        "nodeTaintsPolicy": "Honor",
        "labelSelector": workload.selector,
    } | ({"matchLabelKeys": ["pod-template-hash"]} if workload.kind == "Deployment" else {})
    parts, pod, container = _with_care(workload, survey)
    parts = ["a spread over nodes", *["a disruption budget"] * (not workload.budget), *parts]
    return Fix(
        advice=_giving(workload.name, parts),
        patch=_patch(workload, {**pod, "topologySpreadConstraints": [spread]}, container),
        objects=_new_budget(workload),
    )


def _own_liveness(workload: Workload) -> Fix:
    served = workload.served
    if not (served.liveness and served.ports) or served.liveness.get("tcpSocket"):
        return Fix(advice=f"Have {workload.name} keep running, and try again, while a dependency is away.")
    probe = dict.fromkeys(served.liveness.keys() & {"httpGet", "exec", "grpc"})
    return Fix(
        advice=f"Give {workload.name} a liveness probe that calls no dependency.",
        patch=_patch(
            workload, container={"livenessProbe": {**probe, "tcpSocket": {"port": served.ports[0]}}}
        ),
    )


def fix_for(cause: Cause, trial: Trial, survey: Survey) -> Fix:
    workload = survey.workloads[cause.workload]
    match cause.kind:
        case "single-point-of-failure":
            return _second_pod(workload, survey)
        case "unsafe-rollout":
            return _safe_rollout(workload, survey)
        case "node-loss":
            return _survive_a_drain(workload, trial, survey)
        case "cascading-restart":
            return _own_liveness(workload)
        case "no-recovery" if not cause.dependency:
            return Fix(
                advice=f"See that {cause.workload} keeps its data when it starts anew, and that its callers "
                "look its address up again."
            )
    return Fix(advice=_ADVICE[cause.kind].format(cause.workload, cause.dependency.replace("+", " and ")))

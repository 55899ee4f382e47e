"""What a restart or a scale does to the pods of a workload."""

import math

from workflows_app.core.checkers.base import true_condition
from workflows_app.core.faults.scaling import replicas_of
from workflows_app.core.faults.workload import WorkloadChaos
from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.schema.fields import resolve_share

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"


def restarted_at(live: Json) -> str:
    return str(dig(live, "spec", "template", "metadata", "annotations", RESTARTED_AT) or "")


def restarting_patch(live: Json, moment: str) -> Json:
    template = {"metadata": {"annotations": {RESTARTED_AT: moment or None}}}
    return {
        "metadata": {"resourceVersion": live["metadata"]["resourceVersion"]},
        "spec": {"template": template},
    }


def wanted_replicas(fault: WorkloadChaos, live: Json) -> int:
    return math.ceil(resolve_share(fault.replicas or 0, replicas_of(live)))


def _strategy(live: Json) -> Json:
    return dig(live, "spec", "strategy") or dig(live, "spec", "updateStrategy") or {}


def unsuitable(fault: WorkloadChaos, live: Json) -> str:
    if fault.action == "scale":
        policy = dig(live, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
        if policy == "Delete" and wanted_replicas(fault, live) < replicas_of(live):
            return "its whenScaled policy is Delete, so the data of its pods could not be brought back"
    elif dig(live, "spec", "paused"):
        return "it is paused, so it would not roll out"
    elif _strategy(live).get("type") == "OnDelete":
        return "its update strategy is OnDelete, so it would not roll out; use pod-kill"
    return ""


def _down_at_once(live: Json, pods: int) -> int:
    if _strategy(live).get("type") == "Recreate":
        return pods
    limit = dig(_strategy(live), "rollingUpdate", "maxUnavailable") or 0
    rounded = math.ceil if live["kind"] == "DaemonSet" else math.floor
    return max(1, rounded(int(limit.rstrip("%")) * pods / 100) if isinstance(limit, str) else int(limit))


def pods_at_stake(fault: WorkloadChaos, live: Json, pods: list[Json]) -> list[Json]:
    """As many as are down at one time. The controller chooses which, so the ready ones are assumed."""
    if fault.action == "scale":
        count = max(0, len(pods) - wanted_replicas(fault, live))
    else:
        count = _down_at_once(live, len(pods))
    return sorted(pods, key=lambda pod: not true_condition(pod, "Ready"))[:count]

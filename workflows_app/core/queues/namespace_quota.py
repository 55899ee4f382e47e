"""A namespace's own ResourceQuotas, which would let a job's first pods in and refuse the rest."""

from collections.abc import Iterable

from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.queues.quantities import Resources, format_quantity, parse_resources


def is_quota_refusal(message: str) -> bool:
    """The API server gives this refusal no code of its own."""
    return "exceeded quota" in message


def shortage(demand: Resources, quotas: Iterable[Json], beside_others: bool) -> str:
    """Only the cluster knows whom a scoped quota covers, so those are left to it."""
    for quota in quotas:
        if dig(quota, "spec", "scopes") or dig(quota, "spec", "scopeSelector"):
            continue
        used = parse_resources(dig(quota, "status", "used")) if beside_others else {}
        for key, limit in parse_resources(dig(quota, "spec", "hard")).items():
            name = key.removeprefix("requests.")
            wanted, free = demand.get(name, 0), max(0, limit - used.get(key, 0))
            if wanted > free:
                verb = "leaves" if beside_others else "allows only"
                return (
                    f"it needs {name} {format_quantity(name, wanted)}, and ResourceQuota "
                    f"{quota['metadata']['name']} {verb} {format_quantity(name, free)}"
                )
    return ""

"""Where a workload keeps its pod templates, and how many pods its controller runs from each at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from workflows_app.core.checkers.registry import KUBEFLOW_JOBS, group_and_kind
from workflows_app.core.kube.objects import Json, dig

Steps = tuple[str, ...]
# What KubeRay gives the pod that submits a RayJob, unless the job has a template for it.
_RAY_SUBMITTER = {"cpu": "500m", "memory": "200Mi"}


@dataclass(frozen=True, slots=True)
class PodSource:
    replicas: int
    path: Steps | None = None  # of the template; None where the manifest has none for these pods
    requests: dict[str, str] = field(default_factory=dict)  # of each pod, if there is no template


def value_at(value: Any, path: Steps) -> Any:
    for step in path:
        if isinstance(value, list):
            value = value[int(step)] if step.isdecimal() and int(step) < len(value) else None
        else:
            value = dig(value, step)
    return value


def spelled(path: Steps) -> str:
    return "".join(f"[{step}]" if step.isdecimal() else f".{step}" for step in path).removeprefix(".")


def _inside(value: Any, path: Steps) -> list[Steps]:
    inner = value_at(value, path)
    keys = inner if isinstance(inner, dict) else range(len(inner)) if isinstance(inner, list) else ()
    return [(*path, str(key)) for key in keys]


def is_template(value: Any) -> bool:
    containers = dig(value, "spec", "containers")
    return bool(containers) and isinstance(containers, list)


def templates_in(manifest: Json, path: Steps = ()) -> Iterator[Steps]:
    if is_template(value_at(manifest, path)):
        yield path
    else:
        for inner in _inside(manifest, path):
            yield from templates_in(manifest, inner)


def _count(manifest: Json, *path: str, default: int = 1) -> int:
    value = value_at(manifest, path)
    if value is None:
        return default
    if type(value) is not int or value < 0:
        raise ValueError(f"{spelled(path)} must be a whole number of 0 or more, not {value!r:.80}")
    return value


def _replicated(manifest: Json, *spec: str) -> list[PodSource]:
    return [PodSource(_count(manifest, *spec, "replicas"), (*spec, "template"))]


def _job(manifest: Json, *spec: str, copies: int = 1) -> list[PodSource]:
    parallelism = _count(manifest, *spec, "parallelism")
    at_once = min(parallelism, _count(manifest, *spec, "completions", default=parallelism))
    return [PodSource(copies * at_once, (*spec, "template"))]


def _job_set(manifest: Json, *spec: str) -> list[PodSource]:
    return [
        source
        for job in _inside(manifest, (*spec, "replicatedJobs"))
        for source in _job(manifest, *job, "template", "spec", copies=_count(manifest, *job, "replicas"))
    ]


def _kubeflow_job(manifest: Json, *spec: str) -> list[PodSource]:
    holders = [path for path in _inside(manifest, spec) if path[-1].endswith("ReplicaSpecs")]
    roles = [role for holder in holders for role in _inside(manifest, holder)]
    return [source for role in roles for source in _replicated(manifest, *role)]


def _leader_worker_set(manifest: Json, *spec: str) -> list[PodSource]:
    group = (*spec, "leaderWorkerTemplate")
    groups, size = _count(manifest, *spec, "replicas"), max(1, _count(manifest, *group, "size"))
    leader, worker = (*group, "leaderTemplate"), (*group, "workerTemplate")
    if value_at(manifest, leader) is None:
        return [PodSource(groups * size, worker)]
    return [PodSource(groups, leader), PodSource(groups * (size - 1), worker)]


def _ray_workers(manifest: Json, *group: str) -> PodSource:
    wanted = max(_count(manifest, *group, name, default=0) for name in ("replicas", "minReplicas"))
    replicas = min(wanted, _count(manifest, *group, "maxReplicas", default=wanted))
    hosts = 0 if value_at(manifest, (*group, "suspend")) else _count(manifest, *group, "numOfHosts")
    return PodSource(replicas * hosts, (*group, "template"))


def _ray_cluster(manifest: Json, *spec: str) -> list[PodSource]:
    workers = (_ray_workers(manifest, *group) for group in _inside(manifest, (*spec, "workerGroupSpecs")))
    return [PodSource(1, (*spec, "headGroupSpec", "template")), *workers]


def _ray_job(manifest: Json, *spec: str) -> list[PodSource]:
    cluster, submitter = (*spec, "rayClusterSpec"), (*spec, "submitterPodTemplate")
    sources = _ray_cluster(manifest, *cluster) if value_at(manifest, cluster) else []
    if value_at(manifest, (*spec, "submissionMode")) in (None, "K8sJobMode"):
        has_template = value_at(manifest, submitter)
        sources.append(PodSource(1, submitter) if has_template else PodSource(1, requests=_RAY_SUBMITTER))
    return sources


_KINDS: dict[tuple[str, str], Callable[..., list[PodSource]]] = {
    ("", "Pod"): lambda *_: [PodSource(1, ())],
    ("batch", "Job"): _job,
    **{("apps", kind): _replicated for kind in ("Deployment", "StatefulSet", "ReplicaSet")},
    **{("kubeflow.org", kind): _kubeflow_job for kind in KUBEFLOW_JOBS},
    ("jobset.x-k8s.io", "JobSet"): _job_set,
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): _leader_worker_set,
    ("ray.io", "RayCluster"): _ray_cluster,
    ("ray.io", "RayJob"): _ray_job,
}


def of_known_kind(manifest: Json) -> list[PodSource]:
    """None at all for a kind whose controller pullcord does not know."""
    sources = _KINDS.get(group_and_kind(manifest))
    return sources(manifest, "spec") if sources else []


def inferred(manifest: Json) -> list[PodSource]:
    if sources := of_known_kind(manifest):
        return sources
    templates = list(templates_in(manifest))
    if templates == [("spec", "template")] and "replicas" in manifest["spec"]:
        return _replicated(manifest, "spec")
    if templates:
        raise ValueError(
            f"it is not known how many pods a {manifest['kind']:.80} makes of {spelled(templates[0]):.200}; "
            "give podSets, with the path and the replicas of each template"
        )
    return []

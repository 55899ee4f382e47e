"""What an application consists of, from its manifests or from the objects in its namespace."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from workflows_app.core.base.moments import parse_moment
from workflows_app.core.base.records import Record
from workflows_app.core.checkers.base import Status, true_condition
from workflows_app.core.checkers.pods import container_statuses, has_ended
from workflows_app.core.checkers.registry import Conditions
from workflows_app.core.faults import safety
from workflows_app.core.faults.workload import WORKLOAD_KINDS
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.schema.fields import resolve_share
from workflows_app.core.schema.targets import Requirement

# With a second replica these would pass a load, and split their data.
_STORES = re.compile(
    r"redis|valkey|memcached|postgres|mysql|mariadb|mongo|cassandra|rabbitmq|kafka|nats|etcd|zookeeper"
    r"|elasticsearch|opensearch|minio|clickhouse|couch|influx|mssql|neo4j|activemq"
)
_STORE_PORTS = {6379, 11211, 5432, 3306, 27017, 9042, 5672, 9092, 4222, 2379, 2181, 9200, 1433}
_LONGEST_START_SECONDS = 60


class Pod(Record):
    name: str
    uid: str
    node: str
    addresses: list[str]
    restarts: int


class Container(Record):
    name: str
    ports: list[int]  # those that a Service leads to come first
    readiness: Json | None
    liveness: Json | None
    has_pre_stop: bool


class Workload(Record):
    name: str
    kind: str
    replicas: int
    selector: Json
    containers: list[Container]
    grace_seconds: int
    drops_pods: bool  # its strategy may leave it with none in a rollout
    stateful: bool
    budget: str = ""  # the name of its PodDisruptionBudget
    budget_blocks: bool = False
    spared: str = ""  # why it is no target at all
    host_network: bool = False
    hints: list[str] = []  # the workloads whose Services it names
    unready: str = ""
    start_seconds: float = 0
    pods: list[Pod] = []

    @property
    def served(self) -> Container:
        return next((each for each in self.containers if each.ports), self.containers[0])

    @property
    def is_careful(self) -> bool:
        """Whether a pod gets requests only while it can answer them."""
        return bool(self.served.readiness and self.served.has_pre_stop)

    @property
    def crowded_node(self) -> tuple[str, int]:
        """The node with most of its pods, and how many."""
        return next(iter(Counter(pod.node for pod in self.pods).most_common(1)), ("", 0))


class Route(Record):
    """One port of a Service, to one of the workloads behind it."""

    service: str
    addresses: list[str]
    port: int
    workload: str
    target: int


class Survey(Record):
    workloads: dict[str, Workload] = {}
    routes: list[Route] = []
    strays: list[str] = []  # the owners of pods that belong to no such workload
    nodes: int | None = None  # that take pods, if they can be listed
    can_sleep: bool = False  # whether a preStop hook can, without a program in the image


def _selects(selector: Json, labels: dict[str, str]) -> bool:
    wanted: Json = selector.get("matchLabels") or {}
    expressions = (Requirement.model_construct(**each) for each in selector.get("matchExpressions") or [])
    return wanted.items() <= labels.items() and all(each.matches(labels) for each in expressions)


def _pod_spec(live: Json) -> Json:
    return dig(live, "spec", "template", "spec") or {}


def _labels(live: Json) -> dict[str, str]:
    return dig(live, "spec", "template", "metadata", "labels") or {}


def _routes(services: list[Json], live: Json) -> Iterator[Route]:
    named = {
        port.get("name"): port["containerPort"]
        for container in _pod_spec(live)["containers"]
        for port in container.get("ports") or []
    }
    for service in services:
        spec = service.get("spec") or {}
        if spec.get("selector") and _selects({"matchLabels": spec["selector"]}, _labels(live)):
            for port in spec.get("ports") or []:
                target = port.get("targetPort") or port["port"]
                yield Route(
                    service=service["metadata"]["name"],
                    addresses=spec.get("clusterIPs") or [],
                    port=port["port"],
                    workload=live["metadata"]["name"],
                    target=named.get(target, port["port"]) if isinstance(target, str) else target,
                )


def _container(container: Json, targets: list[int], is_alone: bool) -> Container:
    declared = [port["containerPort"] for port in container.get("ports") or []]
    return Container(
        name=container["name"],
        ports=[*(port for port in targets if is_alone or port in declared), *declared],
        readiness=container.get("readinessProbe"),
        liveness=container.get("livenessProbe"),
        has_pre_stop=bool(dig(container, "lifecycle", "preStop")),
    )


def _workload(live: Json, routes: list[Route], budgets: list[Json]) -> Workload:
    spec, pod, labels = live["spec"], _pod_spec(live), _labels(live)
    targets = [route.target for route in routes]
    containers = [_container(each, targets, len(pod["containers"]) == 1) for each in pod["containers"]]
    budget = next((each for each in budgets if _selects(dig(each, "spec", "selector") or {}, labels)), None)
    replicas = spec.get("replicas", dig(live, "status", "desiredNumberScheduled"))
    replicas = 1 if replicas is None else replicas
    least, most = dig(budget, "spec", "minAvailable"), dig(budget, "spec", "maxUnavailable")
    images = " ".join(each.get("image", "").rpartition("/")[2] for each in pod["containers"][:1])
    is_protected = safety.is_labelled_protected(live) or safety.is_protected(
        {"metadata": {"labels": labels, "namespace": ""}}
    )
    check = Conditions().check(live, {}) if "status" in live else None
    return Workload(
        name=live["metadata"]["name"],
        kind=live["kind"],
        replicas=replicas,
        selector=spec["selector"],
        containers=containers,
        grace_seconds=pod.get("terminationGracePeriodSeconds", 30),
        drops_pods=dig(spec, "strategy", "type") == "Recreate"
        or resolve_share(dig(spec, "strategy", "rollingUpdate", "maxUnavailable") or 0, replicas) >= replicas,
        stateful=live["kind"] == "StatefulSet"
        or any("persistentVolumeClaim" in volume for volume in pod.get("volumes") or [])
        or bool(_STORES.search(images) or _STORE_PORTS.intersection(targets)),
        budget=dig(budget, "metadata", "name") or "",
        budget_blocks=most in (0, "0%") or least == "100%" or (isinstance(least, int) and least >= replicas),
        spared="it is protected" if is_protected else "" if replicas else "it has no replicas",
        host_network=bool(pod.get("hostNetwork")),
        unready="" if check is None or check.status is Status.SUCCESS else check.message,
    )


def _hinted(live: Json, config_maps: dict[str, Json], behind: dict[str, list[str]]) -> list[str]:
    pod = _pod_spec(live)
    mentioned = set(re.findall(r'"name": "([^"]+)"', json.dumps(pod))) & config_maps.keys()
    texts = [text for name in mentioned for text in (config_maps[name].get("data") or {}).values()]
    for container in pod["containers"]:
        texts += [*(container.get("command") or []), *(container.get("args") or [])]
        texts += [variable.get("value") or "" for variable in container.get("env") or []]
    words = set(re.findall(r"[a-z0-9][-a-z0-9_]*", " ".join(map(str, texts))))
    return sorted({name for word in words for name in behind.get(word, [])} - {live["metadata"]["name"]})


def _owner(pod: Json) -> tuple[str, str]:
    owner = marks.controller_of(pod) or {"kind": "Pod", "name": pod["metadata"]["name"]}
    suffix = f"-{dig(pod, 'metadata', 'labels', 'pod-template-hash')}"
    if owner["kind"] == "ReplicaSet" and owner["name"].endswith(suffix):
        return "Deployment", owner["name"].removesuffix(suffix)
    return owner["kind"], owner["name"]


def _place(pods: list[Json], survey: Survey) -> None:
    for pod in pods:
        metadata, (kind, name) = pod["metadata"], _owner(pod)
        if metadata.get("deletionTimestamp") or has_ended(pod):
            continue
        if (workload := survey.workloads.get(name)) is None or workload.kind != kind:
            if kind != "Job" and not safety.is_protected(pod) and f"{kind} {name}" not in survey.strays:
                survey.strays.append(f"{kind} {name}")
            continue
        workload.pods.append(
            Pod(
                name=metadata["name"],
                uid=metadata["uid"],
                node=pod["spec"].get("nodeName", ""),
                addresses=[each["ip"] for each in dig(pod, "status", "podIPs") or []],
                restarts=sum(status.get("restartCount", 0) for status in container_statuses(pod)),
            )
        )
        if ready := true_condition(pod, "Ready"):
            took = parse_moment(ready["lastTransitionTime"]) - parse_moment(metadata["creationTimestamp"])
            workload.start_seconds = min(max(took, 1), workload.start_seconds or _LONGEST_START_SECONDS)
        else:  # its controller may not have noticed yet
            workload.unready = workload.unready or f"its pod {metadata['name']} is not ready"


def survey_of(objects: Iterable[Json]) -> Survey:
    of_kind: dict[str, list[Json]] = defaultdict(list)
    for live in objects:
        of_kind[live["kind"]].append(live)
    # Of two with one name, the second shows among the strays.
    found = {live["metadata"]["name"]: live for kind in WORKLOAD_KINDS[::-1] for live in of_kind[kind]}
    survey, behind = Survey(), defaultdict(list)
    for name, live in sorted(found.items()):
        survey.routes += (routes := list(_routes(of_kind["Service"], live)))
        survey.workloads[name] = _workload(live, routes, of_kind["PodDisruptionBudget"])
        for route in routes:
            behind[route.service].append(name)
    config_maps = {each["metadata"]["name"]: each for each in of_kind["ConfigMap"]}
    for name, live in found.items():
        survey.workloads[name].hints = _hinted(live, config_maps, behind)
    _place(of_kind["Pod"], survey)
    if of_kind["Node"]:
        survey.nodes = sum(
            bool(true_condition(node, "Ready"))
            and not any(
                taint["effect"] != "PreferNoSchedule" and not taint["key"].endswith("/unschedulable")
                for taint in dig(node, "spec", "taints") or []
            )
            for node in of_kind["Node"]
        )
    return survey


def restarted_since(before: dict[str, int], survey: Survey) -> dict[str, int]:
    """How often the containers of each workload were restarted, in the pods that were there before."""
    counts = {
        name: sum(pod.restarts - before.get(pod.uid, pod.restarts) for pod in workload.pods)
        for name, workload in survey.workloads.items()
    }
    return {name: count for name, count in counts.items() if count > 0}

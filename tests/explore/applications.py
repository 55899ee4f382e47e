"""Applications with planted weaknesses, each with a hardened twin, and the truth about them."""

import json
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.load.stage import service as service_of

_PROGRAM = Path(__file__).with_name("service.py").read_text()
_RESTRICTED = {
    "runAsNonRoot": True,
    "runAsUser": 65534,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def _probe(path, **more):
    return {"httpGet": {"path": path, "port": 8080}, "periodSeconds": 1, "timeoutSeconds": 2, **more}


def service(name, *calls, replicas=2, careful=True, liveness=None, on_one_node=False, budget=1, **config):
    """A hardened one, unless told otherwise."""
    own = {"matchLabels": {"app": name}}
    container = {
        "name": name,
        "image": "python:3.11-slim",
        "command": ["python", "-S", "/code/service.py", json.dumps({"calls": calls, **config})],
        "volumeMounts": [{"name": "code", "mountPath": "/code"}],
        "resources": {"requests": {"cpu": "20m"}},
        "securityContext": _RESTRICTED,
    }
    if careful:
        container["readinessProbe"] = _probe("/healthz", failureThreshold=10)
        container["lifecycle"] = {"preStop": {"exec": {"command": ["sleep", "2"]}}}
    if liveness:
        container["livenessProbe"] = _probe(liveness, periodSeconds=2, failureThreshold=2)
        container["startupProbe"] = _probe(liveness, failureThreshold=300)
    pod = {"containers": [container], "volumes": [{"name": "code", "configMap": {"name": "code"}}]}
    pod["terminationGracePeriodSeconds"] = 5
    place = {"topologyKey": "kubernetes.io/hostname", "labelSelector": own}
    if on_one_node:
        first = {
            "matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["node-1"]}]
        }
        liked = [{"weight": 100, "preference": first}]
        pod["affinity"] = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": liked}}
        pod["topologySpreadConstraints"] = []
    else:
        pod["topologySpreadConstraints"] = [{**place, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}]
    spec = {
        "replicas": replicas,
        "selector": own,
        "template": {"metadata": {"labels": {"app": name}}, "spec": pod},
    }
    objects = [{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}]
    if budget is not None and replicas > 1:
        kind = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget"}
        objects.append(
            {**kind, "metadata": {"name": name}, "spec": {"selector": own, "maxUnavailable": budget}}
        )
    return [*objects, service_of(name)]


@dataclass
class Application:
    parts: list
    url: str
    edges: set  # from, to and port
    weaknesses: set  # the ids of the findings

    @property
    def manifests(self):
        code = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "code"}}
        objects = [
            {**code, "data": {"service.py": _PROGRAM}},
            *(each for part in self.parts for each in part),
        ]
        return yaml.safe_dump_all(json.loads(json.dumps(objects)))

    def file(self, folder, name="application"):
        (path := folder / f"{name}.yaml").write_text(self.manifests)
        return path


def _edges(*pairs):
    return {(*pair.split(">"), 8080) for pair in pairs}


def tiny(weak=True):
    parts = [
        service("web", {"to": "stock", "timeout": 2}),
        service("stock", replicas=1 if weak else 2, startSeconds=4),
    ]
    return Application(
        parts, "http://web/", _edges("web>stock"), {"single-point-of-failure.stock"} if weak else set()
    )


def chain(weak):
    """Five in a row. The timeout of `front` hides from the load that `orders` has none."""
    parts = [
        service("front", {"to": "orders", "timeout": 3}, careful=not weak, startSeconds=2),
        service("orders", {"to": "billing", "timeout": None if weak else 2.5}),
        service("billing", {"to": "ledger", "timeout": 2, "keeps": True, "retries": 7 if weak else 1}),
        service("ledger", {"to": "audit", "timeout": 1.5}, replicas=1 if weak else 2, startSeconds=2),
        service("audit"),
    ]
    planted = {
        "missing-timeout.orders.billing",
        "retry-storm.billing.ledger",
        "single-point-of-failure.ledger",
        "unsafe-rollout.front",
    }
    edges = _edges("front>orders", "orders>billing", "billing>ledger", "ledger>audit")
    return Application(parts, "http://front/", edges, planted if weak else set())


def fan_out(weak):
    """`catalog` asks `db` only when `cache` fails, so that edge is not there to see while all is well."""
    db = {"to": "db", "timeout": 1, "optional": not weak}
    parts = [
        service(
            "portal",
            {"to": "catalog", "timeout": 3},
            {"to": "prices", "timeout": 2, "keeps": True, "reconnects": not weak},
        ),
        service(
            "catalog", {"to": "cache", "timeout": 0.5, "keeps": True, "fallback": db}, budget=0 if weak else 1
        ),
        service("cache", replicas=1),
        service("db"),
        service("prices", {"to": "rates", "timeout": 1.5}, liveness="/" if weak else "/healthz"),
        service("rates", on_one_node=weak, budget=None if weak else 1, startSeconds=1),
    ]
    planted = {
        "combination.catalog.cache+db",
        "no-recovery.portal.prices",
        "cascading-restart.prices",
        "node-loss.catalog",
        "node-loss.rates",
    }
    edges = _edges("portal>catalog", "portal>prices", "catalog>cache", "catalog>db", "prices>rates")
    return Application(parts, "http://portal/", edges, planted if weak else set())


def queue(weak):
    """A worker with no Service behind Redis, and a store with a volume."""
    redis = service("queue", replicas=1)
    container = {
        "name": "redis",
        "image": "redis:7",
        "args": ["--save", ""],
        "resources": {"requests": {"cpu": "20m"}},
    }
    container["readinessProbe"] = {"tcpSocket": {"port": 6379}, "periodSeconds": 1}
    redis[0]["spec"]["template"]["spec"]["containers"] = [container]
    redis[1]["spec"]["ports"] = [{"port": 6379}]
    store = service("store", replicas=1, startSeconds=3)
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    store[0] |= {"kind": "StatefulSet"}
    store[0]["spec"] |= {
        "serviceName": "store",
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
    }
    store[0]["spec"]["template"]["spec"]["containers"][0]["volumeMounts"].append(
        {"name": "data", "mountPath": "/data"}
    )
    parts = [
        service("api", asks={"timeout": None if weak else 2.2, "optional": not weak}),
        redis,
        service(
            "worker",
            {"to": "store", "timeout": 1, "keeps": True},
            works={"timeout": 3, "reconnects": not weak},
        )[:-1],
        store,
    ]
    planted = {
        "single-point-of-failure.queue",
        "single-point-of-failure.store",
        "no-recovery.worker.queue",
        "missing-timeout.api.queue",
    }
    edges = {("api", "queue", 6379), ("worker", "queue", 6379), ("worker", "store", 8080)}
    return Application(parts, "http://api/", edges, planted if weak else set())

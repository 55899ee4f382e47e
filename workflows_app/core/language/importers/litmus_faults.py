"""Litmus's experiments and their variables, as faults."""

import base64
import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from workflows_app.core.base.durations import format_duration
from workflows_app.core.expressions import escape
from workflows_app.core.kube.objects import Json
from workflows_app.core.kube.stock_images import STRESS_NG
from workflows_app.core.language.importers.draft import MOST_REPEATS, Draft, filled, literal
from workflows_app.core.language.importers.fields import Field
from workflows_app.core.schema.label_text import parse_labels, split

_PLUMBING = re.compile(
    "LIB|LIB_IMAGE.*|(TC|STRESS)_IMAGE|CONTAINER_(RUNTIME|PATH|API_TIMEOUT)|SOCKET_PATH|SET_HELPER_DATA|PROXY_PORT"
    "|INSTANCE_ID|DATA_BLOCK_SIZE|STATUS_CHECK_DELAY|CHAOS_KILL_COMMAND"
)
_NUMBER = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)(?:-([0-9]{1,9}))?")
_TC_SIZE = re.compile(r"([0-9]{1,9})([kmg]?)(b|bit)?", re.IGNORECASE)
_DEFAULT_GRACE_SECONDS = 30
_NODE_IS_READY = "object.status.conditions.exists(each, each.type == 'Ready' && each.status == 'True')"
_ANY_NODE = {"kubernetes.io/os": "linux"}


def labels_in(field: Field, text: str | None = None) -> tuple[dict[str, str], list[Json]]:
    """Plain labels, and the expressions for the rest."""
    text = field.raw() if text is None else text
    try:
        return split(parse_labels(text)) if text.strip() else ({}, [])
    except ValueError as error:
        field.reject(str(error))


def target_of(api_version: str, kind: str, labels: tuple[dict[str, str], list[Json]], namespace: str) -> Json:
    selector = filled(matchLabels=labels[0], matchExpressions=labels[1]) if labels[1] else labels[0]
    return filled(apiVersion=api_version, kind=kind, namespace=namespace, selector=selector)


def listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


class Variables:
    """An experiment's `env`, over the defaults of its ChaosExperiment."""

    def __init__(self, own: Field, defaults: Field | None) -> None:
        self._absent = own["absent"]
        self._entries = {entry["name"].peek(): entry for entry in (*(defaults or ()), *own)}
        for name, entry in self._entries.items():
            if entry["valueFrom"]:
                entry.refuse(f"{name} is read from the cluster; make it a parameter")
            elif not entry["value"].peek():
                entry["name"].settle()
            elif _PLUMBING.fullmatch(name):
                entry.drop(f"{name} sets up Litmus's helpers, which are not used")

    def __getitem__(self, name: str) -> Field:
        entry: Field = self._entries.get(name, self._absent)
        entry["name"].settle()
        return entry["value"]

    def number(self, name: str, default: float) -> float:
        field = self[name]
        if not (match := _NUMBER.fullmatch(field.text(str(default)).strip())):
            field.reject(f"{name} must be a number, not {field.peek()!r:.60}")
        if not match[2]:
            return float(match[1]) if "." in match[1] else int(match[1])
        middle = round((float(match[1]) + int(match[2])) / 2)
        field.differs(f"{name} is {middle}, not drawn from the range")
        return middle

    def json(self, name: str, kind: type) -> Any:
        field = self[name]
        try:
            value = json.loads(field.raw()) if field.peek() else kind()
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, kind):
            field.reject(f"{name} must be a JSON {'list' if kind is list else 'object'}")
        return escape(value)

    def refuse(self, why: str, *names: str) -> None:
        for name in names:
            if self[name].text():
                self[name].refuse(f"{name} {why}")

    def drop_unread(self) -> None:
        for name, entry in self._entries.items():
            entry.drop_unread(f"{name:.80} has no equivalent in this experiment")


@dataclass(frozen=True)
class Application:
    namespace: str  # empty for the workflow's own
    kind: str
    labels: tuple[dict[str, str], list[Json]]
    pods: list[str]


@dataclass
class Experiment:
    """Each of its faults is a method that gives the name of its step."""

    name: str
    source: Field
    env: Variables
    app: Application
    draft: Draft
    recovery: list[str]  # the steps that wait until the application is ready

    def step(self) -> str:
        if convert := _EXPERIMENTS.get(self.name):
            return convert(self)
        self.source["name"].refuse(f"pullcord has no fault like {self.name:.80}")
        self.source["spec"]["components"]["env"].drop("its experiment was not converted")
        return self.draft.stand_in(self.name)

    def _seconds(self, default: int = 60) -> float:
        return self.env.number("TOTAL_CHAOS_DURATION", default)

    def _selector(self, names: list[str], on_nodes: bool = True) -> Json:
        if not (names or any(self.app.labels)):
            self.source["name"].refuse("it has no pods to aim at: give labels or names in its selector")
        if len(names) > 1:
            return {"pods": {self.app.namespace or self.draft.namespace or "default": names}}
        return filled(
            namespaces=[self.app.namespace] * bool(self.app.namespace),
            fieldSelectors=names and {"metadata.name": names[0]},
            labelSelectors=not names and self.app.labels[0],
            expressionSelectors=not names and self.app.labels[1],
            nodeSelectors=on_nodes and not names and self._node_labels(),
        )

    def _node_labels(self) -> dict[str, str]:
        labels, expressions = labels_in(self.env["NODE_LABEL"])
        if expressions:
            self.env["NODE_LABEL"].refuse("nodes can be chosen only by plain labels")
        return labels

    def _pods(self) -> Json:
        env = self.env
        names, share = listed(env["TARGET_PODS"].text()) or self.app.pods, env.number("PODS_AFFECTED_PERC", 0)
        choice: Json = {"mode": "all" if names or share >= 100 else "one"}
        if not names and 1 <= share < 100:
            env["PODS_AFFECTED_PERC"].differs("the share of pods is rounded up, not down")
            choice = {"mode": "fixed-percent", "value": str(int(share))}
        is_one = choice["mode"] == "one" or len(names) == 1
        if env["SEQUENCE"].text().lower() == "serial" and not is_one:
            env["SEQUENCE"].refuse(
                "the pods would be hit all at once; for one at a time, use mode: one in a forEach"
            )
        if env["POD_TERMINATION_ORDER"].text("random") != "random":
            env["POD_TERMINATION_ORDER"].differs("pods are drawn at random, from the run's seed")
        return choice | {"selector": self._selector(names)}

    def _containers(self) -> Json:
        names = listed(self.env["TARGET_CONTAINER"].text())
        return filled(containerNames=names != ["all"] and names)

    def _lasting(self, kind: str, body: Json, seconds: int = 60) -> str:
        duration = format_duration(self._seconds(seconds))
        return self.draft.fault(
            self.name, kind, {**body, "duration": duration, **({} if "mode" in body else self._pods())}
        )

    # Kills

    def _rounds(self, body: Json, default_seconds: int) -> str:
        kill = self.draft.fault(self.name, "PodChaos", body | self._pods())
        interval = self.env.number("CHAOS_INTERVAL", 10)
        if self.env["RANDOMNESS"].flag():
            self.env["RANDOMNESS"].differs("the time between kills is always the same")
        rounds = max(math.ceil(self._seconds(default_seconds) / max(interval, 1)), 1)
        if rounds > MOST_REPEATS:
            self.env["TOTAL_CHAOS_DURATION"].refuse(f"that is over {MOST_REPEATS:,} kills; use a Schedule")
        steps = [kill, self.draft.pause(f"{self.name}.interval", interval), *self.recovery]
        loop = list(range(1, min(rounds, MOST_REPEATS) + 1))
        return self.draft.serial(f"{self.name}.round", steps, forEach=rounds > 1 and loop)

    def pod_delete(self) -> str:
        grace = 0 if self.env["FORCE"].flag() else _DEFAULT_GRACE_SECONDS
        return self._rounds(filled(action="pod-kill", gracePeriod=grace), 30)

    def container_kill(self) -> str:
        if self.env["SIGNAL"].text("SIGKILL") != "SIGKILL":
            self.env["SIGNAL"].refuse("container-kill always sends SIGKILL; a Call can send another signal")
        if not (containers := self._containers()):
            containers = {"containerNames": [self.draft.parameter("container", "The container to kill.")]}
        return self._rounds({"action": "container-kill", **containers}, 20)

    # Network

    def _network(self, action: str, body: Json, seconds: int = 60) -> str:
        env = self.env
        env.refuse("has no equivalent, so all ports would be hit", "SOURCE_PORTS", "DESTINATION_PORTS")
        others = listed(f"{env['DESTINATION_IPS'].text()},{env['DESTINATION_HOSTS'].text()}")
        device = env["NETWORK_INTERFACE"].text("eth0")
        more = filled(externalTargets=others, device=device != "eth0" and device)
        return self._lasting("NetworkChaos", {"action": action, **body, **more}, seconds)

    def _correlation(self) -> Json:
        correlation = self.env.number("CORRELATION", 0)
        return filled(correlation=correlation and str(correlation))

    def latency(self) -> str:
        latency, jitter = self.env.number("NETWORK_LATENCY", 2000), self.env.number("JITTER", 0)
        delay = filled(latency=f"{latency}ms", jitter=jitter and f"{jitter}ms")
        return self._network("delay", {"delay": delay | self._correlation()})

    def damage(self, action: str, word: str) -> str:
        share = self.env.number(f"NETWORK_PACKET_{word}_PERCENTAGE", 100)
        return self._network(action, {action: {action: str(share), **self._correlation()}})

    def rate_limit(self) -> str:
        def size(name: str, default: str) -> int:
            if not (match := _TC_SIZE.fullmatch(self.env[name].text(default))):
                self.env[name].reject(f"{name} must be a size such as 32kb")
            count: int = int(match[1]) * 1024 ** " kmg".index(match[2].lower() or " ")
            return count // 8 if (match[3] or "").lower() == "bit" else count

        self.env.refuse("is not converted; set bandwidth.peakrate and minburst", "PEAK_RATE", "MIN_BURST")
        rate = self.env["NETWORK_BANDWIDTH"].text("1mbit")
        limits = {"rate": rate, "limit": size("LIMIT", "2mb"), "buffer": size("BURST", "32kb")}
        return self._network("bandwidth", {"bandwidth": limits})

    def partition(self) -> str:
        self.env.refuse(
            "spares some traffic, which a partition cannot", "POD_SELECTOR", "NAMESPACE_SELECTOR", "PORTS"
        )
        direction = {"ingress": "from", "egress": "to"}.get(self.env["POLICY_TYPES"].text().lower(), "both")
        self.source["name"].differs(
            "it uses iptables, not a NetworkPolicy, and so can also stop the kubelet's probes"
        )
        body = {"direction": direction, "mode": "all", "selector": self._selector(self.app.pods)}
        return self._network("partition", body, 30)

    def dns_error(self) -> str:
        names = self.env.json("TARGET_HOSTNAMES", list)
        if self.env["MATCH_SCHEME"].text("exact") != "exact" and names:
            self.env["MATCH_SCHEME"].refuse(
                "a pattern matches a whole name, or with * at its end a name's start"
            )
        return self._lasting("DNSChaos", filled(action="error", patterns=names))

    # HTTP

    def _http(self, change: Json, target: str = "Response") -> str:
        env = self.env
        if env.number("TOXICITY", 100) < 100:
            env["TOXICITY"].refuse("every request would be hit, not a share of them")
        if env["NETWORK_INTERFACE"].text("eth0") != "eth0":
            env["NETWORK_INTERFACE"].refuse("requests on every interface would be hit")
        return self._lasting(
            "HTTPChaos", {"target": target, "port": env.number("TARGET_SERVICE_PORT", 80), **change}
        )

    def _body(self) -> Json:
        self.env["CONTENT_ENCODING"].drop("the body is sent as it is, not compressed")
        body = base64.b64encode(self.env["RESPONSE_BODY"].raw().encode()).decode()
        return {"body": body, "headers": {"Content-Type": self.env["CONTENT_TYPE"].text("text/plain")}}

    def http_latency(self) -> str:
        return self._http({"delay": f"{self.env.number('LATENCY', 6000)}ms"})

    def http_status(self) -> str:
        field = self.env["STATUS_CODE"]
        codes = listed(field.text())
        code = codes[0] if codes else "500"
        if not re.fullmatch("[1-5][0-9][0-9]", code):
            field.reject("STATUS_CODE must be an HTTP status, or a list of them")
        if len(codes) != 1:
            (field or self.source["name"]).differs(f"the status is always {code}, not a random one")
        body = self._body() if self.env["MODIFY_RESPONSE_BODY"].flag(True) else {}
        return self._http({"replace": {"code": int(code), **body}})

    def http_headers(self) -> str:
        target = "Request" if self.env["HEADER_MODE"].text().lower() == "request" else "Response"
        if not (headers := self.env.json("HEADERS_MAP", dict)):
            self.source["name"].refuse("without HEADERS_MAP it changes nothing")
        return self._http({"replace": {"headers": headers}}, target)

    def http_body(self) -> str:
        return self._http({"replace": self._body()})

    def http_reset(self) -> str:
        if self.env.number("RESET_TIMEOUT", 0):
            self.env["RESET_TIMEOUT"].differs("the connection is reset at once")
        return self._http({"abort": True}, "Request")

    # Stress and disks

    def _stress(self, body: Json, seconds: int = 60) -> str:
        return self._lasting("StressChaos", body | self._containers(), seconds)

    def cpu_hog(self, default_cores: int) -> str:
        if self.env["CHAOS_INJECT_COMMAND"].text():
            self.env["CHAOS_INJECT_COMMAND"].differs("stress-ng makes the load, not this command")
        cores, load = self.env.number("CPU_CORES", default_cores), self.env.number("CPU_LOAD", 100)
        if not cores:  # one worker for each
            return self._stress({"stressngStressors": f"--cpu 0 --cpu-load {load}"})
        return self._stress({"stressors": {"cpu": {"workers": cores, "load": load}}})

    def memory_hog(self, default_workers: int, seconds: int) -> str:
        workers, size = (
            self.env.number("NUMBER_OF_WORKERS", default_workers),
            self.env.number("MEMORY_CONSUMPTION", 500),
        )
        return self._stress({"stressors": {"memory": {"workers": workers, "size": f"{size}MiB"}}}, seconds)

    def _io_arguments(self) -> str:
        workers, gigabytes = (
            self.env.number("NUMBER_OF_WORKERS", 4),
            self.env.number("FILESYSTEM_UTILIZATION_BYTES", 0),
        )
        share = self.env.number("FILESYSTEM_UTILIZATION_PERCENTAGE", 0)
        size = f"{round(gigabytes * 1024)}M" if gigabytes and not share else f"{share or 10}%"
        return f"--io {workers} --hdd {workers} --hdd-bytes {size} --temp-path /tmp"

    def io_stress(self) -> str:
        self.env.refuse("cannot be reached: the stressor writes to the node's disk", "VOLUME_MOUNT_PATH")
        cores = self.env.number("CPU_CORES", 0)
        return self._stress({"stressngStressors": self._io_arguments() + f" --cpu {cores}" * bool(cores)})

    def disk_fill(self) -> str:
        self.source["name"].differs(
            "it fills a volume, given by -p volumePath, not the container's ephemeral storage"
        )
        amount, share = (
            self.env.number("EPHEMERAL_STORAGE_MEBIBYTES", 0),
            self.env.number("FILL_PERCENTAGE", 80),
        )
        path = self.draft.parameter("volumePath", "Where the volume to fill is mounted.")
        body = {
            "action": "fill",
            "volumePath": path,
            "size": f"{amount}MiB" if amount else f"{min(share, 100)}%",
        }
        return self._lasting("DiskChaos", body | self._containers())

    # Workloads and nodes

    def autoscaler(self) -> str:
        replicas = self.env["REPLICA_COUNT"]
        if not replicas.text():
            self.source.reject("pod-autoscaler needs REPLICA_COUNT")
        self.source["name"].differs("it ends as soon as the new replicas are ready")
        body = {
            "action": "scale",
            "replicas": replicas.integer(),
            "selector": self._selector([], on_nodes=False),
        }
        kind = "StatefulSet" if self.app.kind.lower().startswith("statefulset") else "Deployment"
        wait = {"target": target_of("apps/v1", kind, self.app.labels, self.app.namespace)}
        steps = [
            self.draft.fault(self.name, "WorkloadChaos", body, background=True),
            self.draft.add(
                f"{self.name}.scaled", "Wait", timeout=format_duration(self._seconds()), wait=wait
            ),
        ]
        return self.draft.serial(f"{self.name}.scaling", steps)

    def node_fault(self, action: str) -> str:
        node, labels = self.env["TARGET_NODE"].text(), self._node_labels()
        if node or labels or not (self.app.pods or any(self.app.labels)):
            selector: Json = {"nodes": [node]} if node else {"nodeSelectors": labels or _ANY_NODE}
        else:
            selector = self._selector(self.app.pods)
        body: Json = {"action": action}
        if action == "taint" and (taint := self.env["TAINTS"].text() or self.env["TAINT_LABEL"].text()):
            label, _, effect = taint.partition(":")
            key, _, value = label.partition("=")
            body["taint"] = {"key": key, "value": value or "node-taint", "effect": effect or "NoExecute"}
        elif action == "taint":
            self.source.reject("node-taint needs TAINTS")
        fault = self._lasting("NodeChaos", body | {"mode": "one", "selector": selector})
        wait = {
            "target": {"apiVersion": "v1", "kind": "Node", "name": "${{ item }}"},
            "successWhen": _NODE_IS_READY,
        }
        hit = f"steps[{literal(fault)}].targets"
        ready = self.draft.add(f"{self.name}.node-ready", "Wait", forEach=hit, timeout="3m", wait=wait)
        return self.draft.serial(f"{self.name}.outage", [fault, ready])

    def _on_nodes(self, arguments: str) -> str:
        """As in Litmus, it is a pod without limits."""
        self.source["name"].differs("it is a Task that runs stress-ng, so spec.safety does not limit it")
        nodes, labels = listed(self.env["TARGET_NODES"].text()), self._node_labels()
        if self.env.number("NODES_AFFECTED_PERC", 0) and not nodes:
            self.env["NODES_AFFECTED_PERC"].refuse("only one node would be hit; name them in TARGET_NODES")
        together = self.env["SEQUENCE"].text().lower() != "serial" and len(nodes) > 1 and len(nodes)
        container = {
            "image": STRESS_NG,
            "command": f"stress-ng {arguments} --timeout {self._seconds()}".split(),
        }
        place = {"nodeName": "${{ item }}"} if nodes else filled(nodeSelector=labels)
        task = filled(container=container, podSpec=place)
        return self.draft.add(self.name, "Task", forEach=nodes, forEachParallelism=together, task=task)

    def node_cpu_hog(self) -> str:
        return self._on_nodes(
            f"--cpu {self.env.number('NODE_CPU_CORE', 0)} --cpu-load {self.env.number('CPU_LOAD', 100)}"
        )

    def node_memory_hog(self) -> str:
        amount, share = (
            self.env.number(f"MEMORY_CONSUMPTION_{unit}", 0) for unit in ("MEBIBYTES", "PERCENTAGE")
        )
        size = f"{amount}M" if amount and not share else f"{share or 30}%"
        return self._on_nodes(f"--vm {self.env.number('NUMBER_OF_WORKERS', 1)} --vm-bytes {size}")

    def node_io_stress(self) -> str:
        cores, workers = self.env.number("CPU", 1), self.env.number("VM_WORKERS", 1)
        return self._on_nodes(f"--cpu {cores} --vm {workers} {self._io_arguments()}")


_EXPERIMENTS: dict[str, Callable[[Experiment], str]] = {
    "pod-delete": Experiment.pod_delete,
    "container-kill": Experiment.container_kill,
    "pod-network-latency": Experiment.latency,
    "pod-network-loss": lambda it: it.damage("loss", "LOSS"),
    "pod-network-corruption": lambda it: it.damage("corrupt", "CORRUPTION"),
    "pod-network-duplication": lambda it: it.damage("duplicate", "DUPLICATION"),
    "pod-network-rate-limit": Experiment.rate_limit,
    "pod-network-partition": Experiment.partition,
    "pod-dns-error": Experiment.dns_error,
    "pod-http-latency": Experiment.http_latency,
    "pod-http-status-code": Experiment.http_status,
    "pod-http-modify-header": Experiment.http_headers,
    "pod-http-chaos": Experiment.http_headers,  # as Litmus's manual calls it in its examples
    "pod-http-modify-body": Experiment.http_body,
    "pod-http-reset-peer": Experiment.http_reset,
    "pod-cpu-hog": lambda it: it.cpu_hog(0),
    "pod-cpu-hog-exec": lambda it: it.cpu_hog(1),
    "pod-memory-hog": lambda it: it.memory_hog(4, 60),
    "pod-memory-hog-exec": lambda it: it.memory_hog(1, 30),
    "pod-io-stress": Experiment.io_stress,
    "disk-fill": Experiment.disk_fill,
    "pod-autoscaler": Experiment.autoscaler,
    "node-drain": lambda it: it.node_fault("drain"),
    "node-taint": lambda it: it.node_fault("taint"),
    "node-cpu-hog": Experiment.node_cpu_hog,
    "node-memory-hog": Experiment.node_memory_hog,
    "node-io-stress": Experiment.node_io_stress,
}

"""Network faults: what each pod at either end does to its traffic."""

import ipaddress
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from workflows_app.core.base.durations import parse_duration
from workflows_app.core.faults.network import Bandwidth, Correlated, NetworkChaos

ANYWHERE = "any"
_BLOCKING = ("partition", "refuse")
_HOST = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9.]{0,252})")
_DEVICE = re.compile(r"[A-Za-z0-9][-A-Za-z0-9_.]{0,14}")

Addresses = dict[str, list[str]]  # by the pod's UID


@dataclass
class Rules:
    device: str
    outgoing: set[str] = field(default_factory=set)
    incoming: set[str] = field(default_factory=set)


def _microseconds(delay: str) -> str:
    return f"{round(parse_duration(delay) * 1e6)}us"


def _share(name: str, percentage: str, effect: Correlated) -> str:
    return f"{name} {percentage}% {effect.correlation or 0}%"


def _netem(fault: NetworkChaos) -> Iterator[str]:
    def wanted(action: str) -> bool:
        return fault.action in (action, "netem")

    if (delay := fault.delay) and wanted("delay"):
        jitter = _microseconds(delay.jitter or "0")
        yield f"delay {_microseconds(delay.latency)} {jitter} {delay.correlation or 0}%"
        if delay.reorder:
            yield f"{_share('reorder', delay.reorder.reorder, delay.reorder)} gap {delay.reorder.gap}"
    if fault.loss and wanted("loss"):
        yield _share("loss", fault.loss.loss, fault.loss)
    if fault.duplicate and wanted("duplicate"):
        yield _share("duplicate", fault.duplicate.duplicate, fault.duplicate)
    if fault.corrupt and wanted("corrupt"):
        yield _share("corrupt", fault.corrupt.corrupt, fault.corrupt)
    if fault.rate:
        yield f"rate {fault.rate.rate.replace(' ', '')}"


def _token_bucket(limits: Bandwidth) -> str:
    peak = f" peakrate {limits.peakrate} mtu {limits.minburst}" if limits.peakrate and limits.minburst else ""
    return f"tbf rate {limits.rate.replace(' ', '')} burst {limits.buffer} limit {limits.limit}{peak}"


def queueing_discipline(fault: NetworkChaos) -> str:
    """Empty where a firewall rule can do it, which needs less of the kernel."""
    if fault.action in _BLOCKING:
        return ""
    if fault.action == "loss" and fault.loss and not (float(fault.loss.correlation or 0) or fault.rate):
        return ""
    if fault.action == "bandwidth" and fault.bandwidth:
        return _token_bucket(fault.bandwidth)
    return " ".join(["netem", *_netem(fault)])


def _plain_delay(fault: NetworkChaos) -> str:
    """Its latency, jitter and correlation, if it does nothing else. That much can be done without netem."""
    if not (
        fault.delay and queueing_discipline(fault).startswith("netem delay") and len([*_netem(fault)]) == 1
    ):
        return ""
    latency, jitter = parse_duration(fault.delay.latency), parse_duration(fault.delay.jitter or "0")
    return f"{latency} {jitter} {float(fault.delay.correlation or 0) / 100}"


def _external(target: str) -> str | None:
    try:
        return None if "%" in target else str(ipaddress.ip_network(target, strict=False))
    except ValueError:
        is_name = _HOST.fullmatch(target) and target != ANYWHERE and not target.replace(".", "").isdigit()
        return target if is_name else None


def objections(fault: NetworkChaos) -> Iterator[str]:
    for target in fault.external_targets:
        if _external(target) is None:
            yield f"the external target {target!r:.80} is not a host name, an address or a range"
    for device in (fault.device, fault.target_device):
        if device and not _DEVICE.fullmatch(device):
            yield f"{device!r:.40} is not the name of a network device"
    if (
        fault.direction != "to"
        and queueing_discipline(fault)
        and not _plain_delay(fault)
        and (fault.external_targets or not fault.target)
    ):
        yield (
            f"{fault.action} acts on what a pod sends, so the direction {fault.direction} needs "
            "the sending pods as target, and no externalTargets"
        )


def rules_by_pod(fault: NetworkChaos, selected: Addresses, peers: Addresses) -> dict[str, Rules]:
    """Between pods, queues are at the sender, and loss is at the receiver, where the sender cannot notice it.

    A partition is at both, because either may only know the other by a Service's address.
    """
    queues = bool(queueing_discipline(fault))
    rules: dict[str, Rules] = {}

    def of(uid: str) -> Rules:
        device = fault.device if uid in selected else fault.target_device
        return rules.setdefault(uid, Rules(device or ""))

    def cross(senders: Addresses, receivers: Addresses) -> None:
        for uid in senders if queues or fault.action in _BLOCKING else ():
            of(uid).outgoing.update(*receivers.values())
        for uid in () if queues else receivers:
            of(uid).incoming.update(*senders.values())

    outside = {_external(target) or "" for target in fault.external_targets}
    if not (fault.target or outside):
        outside = {ANYWHERE}
    if fault.direction != "from":
        cross(selected, peers)
        for uid in selected:
            of(uid).outgoing |= outside
    if fault.direction != "to":
        cross(peers, selected)
        for uid in selected:
            of(uid).incoming |= outside
    return {uid: own for uid, own in rules.items() if own.outgoing or own.incoming}


def settings(fault: NetworkChaos, rules: Rules) -> dict[str, str]:
    """The environment of the script that applies them."""
    is_loss = fault.action == "loss" and fault.loss
    return {
        "DEVICE": rules.device,
        "OUTGOING": " ".join(sorted(rules.outgoing)),
        "INCOMING": " ".join(sorted(rules.incoming)),
        "QDISC": queueing_discipline(fault),
        "DELAY": _plain_delay(fault),
        "REFUSE": "yes" * (fault.action == "refuse"),
        "PROBABILITY": f"{float(fault.loss.loss) / 100:.9f}" if is_loss and fault.loss else "",
    }

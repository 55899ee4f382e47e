"""Every injector, by the name that its records carry."""

from contextlib import suppress
from typing import Any

from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.discovery import served_version
from workflows_app.cluster.errors import Conflict, NotFound, UnknownKind
from workflows_app.cluster.lookup import read_any_version
from workflows_app.cluster.write import patch
from workflows_app.config.engine import ENGINE
from workflows_app.core.faults import delegation
from workflows_app.core.faults.kinds import CHAOS_MESH_KINDS
from workflows_app.core.faults.records import FaultRecord, Reversal, carries, subject_of
from workflows_app.core.kube.objects import Json, ObjectRef, group_of
from workflows_app.core.model.signals import unknown
from workflows_app.services.faults.injectors import (
    container_kill,
    delegated,
    disk,
    network,
    node,
    observer,
    pod_failure,
    pod_kill,
    relayed,
    stress,
    workload,
)
from workflows_app.services.faults.injectors.injector import Injector

INJECTORS: dict[str, Injector[Any]] = {}
RATHER_DELEGATED = ("DNSChaos", "HTTPChaos")  # Chaos Mesh can do more with these


def add_injectors(*classes: type[Injector[Any]]) -> None:
    """Raises TypeError for one that lacks a method."""
    for each in classes:
        if each.name in INJECTORS:
            raise ValueError(f"there is an injector named {each.name} already")
        INJECTORS[each.name] = each()


add_injectors(pod_kill.PodKill, pod_failure.PodFailure, container_kill.ContainerKill)
add_injectors(observer.Observer, network.Network, stress.Stress, delegated.Delegated)
add_injectors(relayed.Dns, relayed.Http, disk.Disk)
add_injectors(node.Node, workload.Workload)


def _has_chaos_mesh(cluster: Cluster, kind: str) -> bool:
    with suppress(UnknownKind):
        return bool(served_version(cluster, group_of(delegation.API_VERSION), kind))
    return False


def injector_for(kind: str, body: Json, cluster: Cluster | None = None) -> Injector[Any] | None:
    """None while the action is still a placeholder. With no cluster, as if it had no Chaos Mesh."""
    own = [each for each in INJECTORS.values() if each.kind == kind]
    if kind in CHAOS_MESH_KINDS and (not own or ENGINE.DELEGATE_FAULTS or body.get("remoteCluster")):
        return INJECTORS[delegated.Delegated.name]
    if kind in RATHER_DELEGATED and cluster and _has_chaos_mesh(cluster, kind):
        return INJECTORS[delegated.Delegated.name]
    return next((each for each in own if each.action in (None, body.get("action"))), None)


def pins_its_writes(record: FaultRecord) -> bool:
    return record.method in INJECTORS and INJECTORS[record.method].pins_writes


def reverse_without_plugin(cluster: Cluster, ref: ObjectRef, record: FaultRecord) -> Reversal:
    """Only for a record from the database."""
    live = read_any_version(cluster, ref)
    if live is None or subject_of(live) != record.subject:
        return Reversal("restored", "It no longer exists.")
    if carries(live, record.id):
        metadata = record.undo_patch.get("metadata", {})
        annotations = {**metadata.get("annotations", {}), record.key: None}
        metadata = {**metadata, "uid": live["metadata"]["uid"], "annotations": annotations}
        patch(cluster, ref, {**record.undo_patch, "metadata": metadata}, style="merge")
    return Reversal("restored", "Its plug-in has gone, so the patch that it left took the fault back.")


def reverse(cluster: Cluster, ref: ObjectRef, record: FaultRecord, waited: float) -> Reversal:
    """`waited` is the time since the first try."""
    if record.method not in INJECTORS:
        return Reversal("blocked", unknown("fault", record.method).message)
    live = read_any_version(cluster, ref)
    same = live if live and subject_of(live) == record.subject else None
    with suppress(Conflict, NotFound):
        return INJECTORS[record.method].revert(cluster, same, record, waited)
    return Reversal("pending", "It changed while it was being restored.")

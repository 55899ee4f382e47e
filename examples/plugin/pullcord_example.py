"""A probe that counts a Service's endpoints, and a fault that takes pods out of a Service."""

from typing import Any

from pullcord.plugins import (
    POD_IS_GONE,
    Attempt,
    Cluster,
    Effect,
    FaultRecord,
    Injector,
    Json,
    Known,
    Needs,
    ObjectRef,
    Occasion,
    Plugin,
    PodFault,
    Reading,
    Reversal,
    Schema,
    Survey,
    Target,
    carries,
    patch,
)


class EndpointsProbe(Schema):
    service: str
    at_least: int = 1
    """How many of its endpoints must be ready."""

    @property
    def needs_containers(self) -> bool:
        return False

    def effect(self, occasion: Occasion) -> Effect:
        labels = {"kubernetes.io/service-name": self.service}
        slices = Target(api_version="discovery.k8s.io/v1", kind="EndpointSlice", selector=labels)
        return Survey(target=slices.within(occasion.namespace))

    def read(self, result: Json, scope: dict[str, Any]) -> Reading:
        endpoints = [each for found in result["objects"] for each in found["endpoints"] or []]
        ready = sum(bool(each["conditions"].get("ready")) for each in endpoints)
        return Reading("" if ready >= self.at_least else f"{self.service} has {ready} ready endpoints", ready)


class UnlabelChaos(PodFault):
    label: str
    """The label to take off the pods, such as one that a Service or a network policy selects."""


def _labels(pod: Json) -> dict[str, str]:
    return dict(pod["metadata"].get("labels", {}))


def _change(cluster: Cluster, pod: Json, labels: Json, annotations: Json) -> None:
    """In one request, so that no pod has the fault without the record that `pullcord sweep` goes by."""
    metadata = {"uid": pod["metadata"]["uid"], "labels": labels, "annotations": annotations}
    patch(cluster, ObjectRef.of(pod), {"metadata": metadata}, style="merge")


class Unlabeller(Injector[UnlabelChaos]):
    name, kind = "example.com/unlabel", "UnlabelChaos"

    def needs(self, fault: UnlabelChaos | None, kind: str, namespace: str) -> Needs:
        return Needs(("patch",))

    def inject(self, attempt: Attempt, fault: UnlabelChaos) -> list[Json]:
        pods = attempt.standing(attempt.effect.draw.targets)
        fresh = [pod for pod in pods if not carries(pod, attempt.effect.fault_id)]
        changes = []
        for pod in fresh:
            taken = {key: value for key, value in _labels(pod).items() if key == fault.label}
            undo = {"metadata": {"labels": taken}}
            record = attempt.record_for(pod["metadata"]["uid"], notes=taken, undo_patch=undo)
            attempt.ledger.record(Known.of(pod), record)  # before anything changes
            changes.append((pod, dict.fromkeys(taken), record.annotation))
        attempt.for_each(lambda change: _change(attempt.cluster, *change), changes)
        return pods

    def prove(self, attempt: Attempt, fault: UnlabelChaos, subjects: list[Json]) -> list[Json]:
        if not all(carries(pod, attempt.effect.fault_id) for pod in subjects):
            raise attempt.not_yet("Waiting for the label to go.")
        return []

    def measure(self, cluster: Cluster, live: Json, record: FaultRecord) -> dict[str, float]:
        return {"labelsRemoved": len(record.notes.keys() - _labels(live).keys())}

    def revert(self, cluster: Cluster, live: Json | None, record: FaultRecord, waited: float) -> Reversal:
        if live is None:
            return POD_IS_GONE
        if carries(live, record.id):
            _change(cluster, live, record.notes, {record.key: None})
        return Reversal("restored")


plugin = Plugin(probes={"Endpoints": EndpointsProbe}, faults={UnlabelChaos: Unlabeller})

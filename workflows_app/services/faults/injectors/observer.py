"""NetworkChaos with the action observe: counts each pod's calls, and changes nothing."""

from workflows_app.cluster.connection import Cluster
from workflows_app.core.faults.evidence import Evidence
from workflows_app.core.faults.network import NetworkChaos
from workflows_app.core.faults.records import FaultRecord, Reversal
from workflows_app.core.kube.objects import Json
from workflows_app.services.faults.injectors import in_pod
from workflows_app.services.faults.injectors.attempt import Attempt
from workflows_app.services.faults.injectors.injector import Injector, Needs

_PATIENCE_SECONDS = 8  # its counts are all that it is for, and to stay longer does no harm


class Observer(Injector[NetworkChaos]):
    name, kind, action = "observe", "NetworkChaos", "observe"
    pins_writes = True

    def needs(self, fault: NetworkChaos | None, kind: str, namespace: str) -> Needs:
        return Needs(in_pod.REQUESTS, fault_image="network")

    def inject(self, attempt: Attempt, fault: NetworkChaos) -> list[Json]:
        pods = attempt.standing(attempt.effect.draw.targets)
        return in_pod.start(attempt, pods, lambda pod: ({}, []), [], tools="network")

    def prove(self, attempt: Attempt, fault: NetworkChaos, subjects: list[Json]) -> list[Json]:
        return in_pod.arm(attempt, subjects)

    def measure(self, cluster: Cluster, live: Json, record: FaultRecord) -> Evidence | None:
        return in_pod.measure(cluster, live, record, _PATIENCE_SECONDS)

    def revert(self, cluster: Cluster, live: Json | None, record: FaultRecord, waited: float) -> Reversal:
        return in_pod.end(cluster, live, record, waited, leaves_rules=False)

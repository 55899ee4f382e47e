"""The ways in which a fault is injected."""

from enum import StrEnum


class Method(StrEnum):
    POD_KILL = "pod-kill"
    CONTAINER_KILL = "container-kill"
    POD_FAILURE = "pod-failure"
    NETWORK = "network"
    STRESS = "stress"
    DELEGATED = "delegated"

    @property
    def runs_fault_image(self) -> bool:
        return self in (Method.CONTAINER_KILL, Method.NETWORK, Method.STRESS)


def method_of(kind: str, action: object, delegate: bool = False) -> Method | None:
    """None while the action is still a placeholder."""
    if delegate or kind not in ("PodChaos", "NetworkChaos", "StressChaos"):
        return Method.DELEGATED
    if kind == "PodChaos":
        return next((method for method in Method if method == action), None)
    return Method.NETWORK if kind == "NetworkChaos" else Method.STRESS

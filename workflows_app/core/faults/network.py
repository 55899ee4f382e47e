"""NetworkChaos: slow, damage or cut the traffic of pods."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from workflows_app.core.faults.base import Delay, Percentage, PodFault
from workflows_app.core.kube.objects import Json
from workflows_app.core.schema.fields import Schema
from workflows_app.core.schema.pod_selector import PodChoice


def _check_rate(text: str) -> str:
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)? ?([kmgt]i?)?(bit|bps)", text, re.IGNORECASE):
        raise ValueError(f"{text!r:.40} is not a rate; write it as tc does, such as 10mbit or 100kbps")
    return text


BitRate = Annotated[str, AfterValidator(_check_rate)]


class Correlated(Schema):
    correlation: Percentage | None = None
    """How much each packet's fate follows that of the one before."""


class Reorder(Correlated):
    reorder: Percentage
    gap: int


class Latency(Correlated):
    latency: Delay
    jitter: Delay | None = None
    reorder: Reorder | None = None


class Loss(Correlated):
    loss: Percentage


class Duplicate(Correlated):
    duplicate: Percentage


class Corrupt(Correlated):
    corrupt: Percentage


class Rate(Schema):
    rate: BitRate


class Bandwidth(Rate):
    limit: int = Field(ge=1)
    """Bytes that may wait in the queue."""
    buffer: int = Field(ge=1)
    """Bytes that may be sent in one burst."""
    peakrate: int | None = Field(default=None, ge=0)
    minburst: int | None = Field(default=None, ge=0)


class NetworkChaos(PodFault):
    action: Literal[
        "netem", "delay", "loss", "duplicate", "corrupt", "partition", "bandwidth", "refuse", "observe"
    ]
    direction: Literal["to", "from", "both"] = "to"
    """Seen from the selected pods."""
    target: PodChoice | None = None
    """The pods at the other end."""
    external_targets: list[str] = Field(default_factory=list)
    """Host names, addresses or ranges at the other end."""
    device: str | None = None
    target_device: str | None = None
    delay: Latency | None = None
    loss: Loss | None = None
    duplicate: Duplicate | None = None
    corrupt: Corrupt | None = None
    rate: Rate | None = None
    bandwidth: Bandwidth | None = None

    def objection_to(self, pod: Json) -> str:
        shares = pod["spec"].get("hostNetwork")
        return "it uses the node's network, so the fault would hit the whole node" if shares else ""

    @model_validator(mode="after")
    def _describes_its_action(self) -> Self:
        if self.action == "netem":
            if not (self.delay or self.loss or self.duplicate or self.corrupt or self.rate):
                raise ValueError(
                    "the action netem needs at least one of delay, loss, duplicate, corrupt and rate"
                )
        elif self.action == "observe" and (self.target or self.external_targets):
            raise ValueError("the action observe sees all of a pod's connections, so it takes no target")
        elif self.action not in ("partition", "refuse", "observe"):
            self._require(self.action, self.action)
        return self

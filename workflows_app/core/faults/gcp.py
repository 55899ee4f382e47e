"""GCPChaos: stop or reset an instance, or detach its disks."""

from typing import Literal

from pydantic import Field

from workflows_app.core.faults.base import Fault


class GCPChaos(Fault):
    action: Literal["node-stop", "node-reset", "disk-loss"]
    project: str
    zone: str
    instance: str
    secret_name: str | None = None
    device_names: list[str] = Field(default_factory=list)

    @property
    def one_shot(self) -> bool:
        return self.action == "node-reset"

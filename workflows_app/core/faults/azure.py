"""AzureChaos: stop or restart a virtual machine, or detach its disk."""

from typing import Literal

from pydantic import Field

from workflows_app.core.faults.base import Fault


class AzureChaos(Fault):
    action: Literal["vm-stop", "vm-restart", "disk-detach"]
    subscription_id: str = Field(alias="subscriptionID")
    resource_group_name: str
    vm_name: str
    secret_name: str | None = None
    disk_name: str | None = None
    lun: int | None = None

    @property
    def one_shot(self) -> bool:
        return self.action == "vm-restart"

"""AWSChaos: stop or restart an EC2 instance, or detach its volume."""

from typing import Literal

from pydantic import Field

from workflows_app.core.faults.base import Fault


class AWSChaos(Fault):
    action: Literal["ec2-stop", "ec2-restart", "detach-volume"]
    aws_region: str
    ec2_instance: str
    secret_name: str | None = None
    endpoint: str | None = None
    volume_id: str | None = Field(default=None, alias="volumeID")
    device_name: str | None = None

    @property
    def one_shot(self) -> bool:
        return self.action == "ec2-restart"

"""DNSChaos: fail name lookups, or answer them wrongly."""

from typing import Literal

from pydantic import Field

from workflows_app.core.faults.base import ContainerFault


class DNSChaos(ContainerFault):
    action: Literal["error", "random"]
    patterns: list[str] = Field(default_factory=list)
    """The names to affect, such as shop.*; all if empty."""

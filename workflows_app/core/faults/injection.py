"""What a fault's step asks of the world: first its targets, and once those are stored, the fault."""

from functools import cached_property

from pydantic import Field

from workflows_app.core.engine.effects import Effect, Known
from workflows_app.core.faults.base import Fault
from workflows_app.core.faults.kinds import FAULT_BODIES
from workflows_app.core.objects import Json
from workflows_app.core.records import Record


class Draw(Record):
    targets: list[Known] = Field(default_factory=list)
    peers: list[Known] = Field(default_factory=list)  # the other end of a network fault


class FaultEffect(Effect):
    kind: str
    body: Json
    namespace: str

    @cached_property
    def fault(self) -> Fault:
        return FAULT_BODIES[self.kind][1].model_validate(self.body)


class DrawTargets(FaultEffect):
    """Gives a `Draw`."""

    seed: float


class Inject(FaultEffect):
    """Ends when the fault is seen to be in place. Gives `carriers`: the objects that show if it lasts."""

    fault_id: str
    draw: Draw
    requested_at: float
    expires_at: float

"""One template type for each kind of fault."""

from typing import Any, ClassVar

from pydantic import Field, create_model

from workflows_app.core.faults.base import Fault
from workflows_app.core.faults.kinds import FAULT_BODIES
from workflows_app.core.templates.base import COMMON_NAMES, Nature, Template, earliest


class FaultTemplate(Template):
    nature = Nature.LASTING
    own_names: ClassVar[frozenset[str]] = COMMON_NAMES | {"injectedAt", "targets"}

    fault: Fault

    @property
    def planned_seconds(self) -> float | None:
        return earliest(self.deadline, self.fault.duration)

    def needs_end(self) -> bool:
        return not self.fault.one_shot and super().needs_end()

    def unsupported(self) -> list[str]:
        return [f"{self.template_type} steps"]


def _template_for(kind: str, alias: str, body: type[Fault]) -> type[Template]:
    fields: dict[str, Any] = {"fault": (body, Field(alias=alias))}
    return create_model(
        f"{kind}Template", __base__=FaultTemplate, __doc__=f"Injects a {kind} fault.", **fields
    )


FAULT_TEMPLATES: dict[str, Any] = {
    kind: _template_for(kind, alias, body) for kind, (alias, body) in FAULT_BODIES.items()
}

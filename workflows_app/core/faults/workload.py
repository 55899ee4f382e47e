"""WorkloadChaos: restart or scale Deployments, StatefulSets and DaemonSets."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from workflows_app.core.base.wording import quoted
from workflows_app.core.expressions import has_placeholders
from workflows_app.core.faults.indirect import IndirectFault
from workflows_app.core.schema.fields import CountOrPercent
from workflows_app.core.schema.pod_selector import Mode, PodSelector

WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet")
_SPELLINGS = {
    spelling: kind
    for kind, short in zip(WORKLOAD_KINDS, ("deploy", "sts", "ds"), strict=True)
    for spelling in (kind.lower(), f"{kind.lower()}s", short)
}


def _kind_and_name(text: str) -> tuple[str, str]:
    kind, _, name = text.partition("/")
    return _SPELLINGS.get(kind.lower().removesuffix(".apps"), ""), name


def _check_workload(text: str) -> str:
    if not (all(_kind_and_name(text)) and text.count("/") == 1) and not has_placeholders(text):
        raise ValueError(f"{quoted(text, 80)} is not deployment/NAME, statefulset/NAME or daemonset/NAME")
    return text


class WorkloadChaos(IndirectFault):
    """Draws from the workloads that it names, or else from those that own a selected pod."""

    action: Literal["restart", "scale"]
    workloads: list[Annotated[str, AfterValidator(_check_workload)]] = Field(default_factory=list)
    """Each as kubectl names it, such as deployment/web. The selector may then give only `namespaces`."""
    selector: PodSelector = Field(default_factory=PodSelector)
    """Pods of the candidates."""
    mode: Mode = "all"
    """How many of the workloads are drawn."""
    replicas: CountOrPercent | None = None
    """What to scale to: a count, or a percentage of the present count, rounded up."""
    restore: bool = False
    """A restart then takes its annotation off the pod template, which rolls the workload out once more."""

    @property
    def one_shot(self) -> bool:
        return self.action == "restart"

    @property
    def named(self) -> list[tuple[str, str]]:
        """Kinds and names."""
        return list(dict.fromkeys(map(_kind_and_name, self.workloads)))

    @property
    def kinds(self) -> list[str]:
        """Those that it may hit."""
        possible = WORKLOAD_KINDS if self.action == "restart" else WORKLOAD_KINDS[:2]
        return [kind for kind in possible if not self.named or kind in dict(self.named)]

    @model_validator(mode="after")
    def _fields_suit_the_action(self) -> Self:
        if not self.workloads and "selector" not in self.model_fields_set:
            raise ValueError("give workloads, such as [deployment/web], or a selector")
        if self.workloads and self.selector != PodSelector(namespaces=self.selector.namespaces):
            raise ValueError("beside workloads, the selector may give only namespaces")
        if self.action == "restart" and self.replicas is not None:
            raise ValueError("replicas is for the action scale")
        if self.action == "scale" and self.restore:
            raise ValueError("restore is for the action restart; a scale is always taken back")
        if self.action == "scale":
            self._require(self.action, "replicas")
            if "DaemonSet" in dict(self.named):
                raise ValueError("a DaemonSet has no replicas to scale")
        return self

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, model_validator

from workflows_app.core.access.reach import Reach
from workflows_app.core.model.effects import Effect, Revert
from workflows_app.core.model.signals import Outcome
from workflows_app.core.model.state import Phase
from workflows_app.core.schema.fields import KubernetesJson, Schema
from workflows_app.core.schema.intents import Intent, on_target
from workflows_app.core.schema.targets import Target
from workflows_app.core.schema.workflow import Safety
from workflows_app.core.steps.step import Step
from workflows_app.core.steps.template import Nature, Presentation, Template


class PatchBody(Schema):
    target: Target
    merge: KubernetesJson | None = None
    """A JSON merge patch."""
    strategic: KubernetesJson | None = None
    """A strategic merge patch, as `kubectl patch` takes it. Only built-in kinds take one."""
    json_: list[KubernetesJson] | None = Field(None, min_length=1)
    """JSON Patch operations."""
    restore: Literal["run", "step", "never"] = "run"
    """When the fields are put back. With `step`, the step lasts until its deadline."""

    @model_validator(mode="after")
    def _has_one_patch(self) -> Self:
        if sum(map(bool, (self.merge, self.strategic, self.json_))) != 1:
            raise ValueError("give either merge or json, or strategic")
        return self


class PatchObjects(Effect, stored_as="PatchObjects"):
    """Gives `patched`: the objects' names."""

    target: Target
    patch: PatchBody

    def objections(self, reach: Reach, safety: Safety) -> Iterator[str]:
        return reach.writing(*self.target.place, self.patch.merge or self.patch.strategic)


class Patch(Template):
    """Changes objects that exist, and later puts those fields back."""

    nature = Nature.LASTING
    presentation = Presentation("M4 20l1-5L16 4l4 4L9 19z")

    patch: PatchBody

    def needs_end(self) -> bool:
        return self.patch.restore == "step" and super().needs_end()

    def foreseen_effects(self, namespace: str) -> Iterator[Effect]:
        yield PatchObjects(target=self.patch.target.within(namespace), patch=self.patch)

    def intents(self, namespace: str) -> Iterator[Intent]:
        intent = on_target("change", self.patch.target, namespace, "patch")
        yield replace(intent, watchdog=self.patch.restore != "never")

    def start(self, step: Step) -> None:
        step.request(PatchObjects(target=self.patch.target.within(step.namespace), patch=self.patch))
        step.report("Patching", f"Patching {self.patch.target}.")

    def on_outcome(self, step: Step, outcome: Outcome) -> None:
        if outcome.failure:
            step.fail(outcome.failure.reason, outcome.failure.message)
        elif self.patch.restore == "step":
            step.report("Patched", f"Holding the change to {self.patch.target} until this step ends.")
            step.establish()
        else:
            step.conclude(Phase.SUCCEEDED, "Patched", f"Patched {', '.join(outcome.result['patched'][:5])}.")

    def wind_down(self, step: Step) -> None:
        if self.patch.restore == "step":
            step.request(Revert())

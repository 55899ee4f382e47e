"""What an exploration gives."""

from dataclasses import dataclass, field
from typing import Literal, Self

from pullcord._results import Json, Phase


@dataclass(frozen=True)
class Finding:
    id: str
    """The same in every exploration that finds it."""
    kind: str
    severity: Literal["high", "medium", "low", "note"]
    workload: str
    """The one to change."""
    dependency: str | None
    summary: str
    new: bool = field(repr=False)
    """False if the baseline has it too."""
    replay: str = field(repr=False)
    """A workflow for `run`, which fails while the weakness is there."""
    advice: str = field(repr=False)
    patch: Json | None = field(repr=False)
    proven: bool = field(repr=False)
    """With the patch, the copy passed the replay."""


@dataclass(frozen=True)
class Exploration:
    id: str
    phase: Phase
    reason: str
    message: str
    findings: tuple[Finding, ...] = field(repr=False)
    """The most severe first."""
    document: Json = field(repr=False)
    """What `pullcord explore -o json` prints, with the graph and the coverage."""
    _explanation: str = field(repr=False)

    @classmethod
    def _of(cls, answer: Json) -> Self:
        found = answer["exploration"]
        flat = (each | each["fix"] for each in found["findings"])
        findings = tuple(Finding(**{name: each[name] for name in Finding.__annotations__}) for each in flat)
        verdict = (found["phase"], found["reason"], found["message"])
        return cls(found["id"], *verdict, findings, found, answer["explanation"])

    @property
    def succeeded(self) -> bool:
        """It could tell, found no new weakness, and has cleaned up, as for exit code 0."""
        return self.phase == "Succeeded"

    def explain(self) -> str:
        """Its findings and what it left out, in words."""
        return self._explanation

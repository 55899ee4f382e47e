"""What runs and plans give, made from the documents of the REST API."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Self

from pullcord._attendant import Attendant
from pullcord._errors import NotFound

if TYPE_CHECKING:
    from pathlib import Path

Json = dict[str, Any]
Phase = Literal["Pending", "Running", "Terminating", "Succeeded", "Failed", "Stopped", "Aborted", "Skipped"]
_RESULTS = ("phase", "jobs", "outputs", "exitCode", "probes", "targets", "evidence", "inEffectSeconds")


def _moment(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


class Evidence(Mapping[str, float]):
    """What a fault was seen to do: `evidence["packetsDelayed"]`, `.packets_delayed`, or only `.packets`."""

    def __init__(self, counts: Mapping[str, float]) -> None:
        self._counts = dict(counts)

    def __getitem__(self, name: str) -> float:
        return self._counts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._counts)

    def __len__(self) -> int:
        return len(self._counts)

    def __getattr__(self, name: str) -> float:
        counts: dict[str, float] = vars(self).get("_counts", {})
        by_words = {re.sub("(?=[A-Z])", "_", key).lower(): count for key, count in counts.items()}
        if found := [count for words, count in by_words.items() if f"{words}_".startswith(f"{name}_")]:
            return sum(found)
        raise AttributeError(f"The evidence has no count {name}; it has {', '.join(by_words) or 'none'}.")

    def __repr__(self) -> str:
        return f"Evidence({self._counts})"


@dataclass(frozen=True)
class Step:
    """One use of a template."""

    name: str
    type: str
    phase: Phase
    reason: str
    message: str
    started_at: datetime | None = field(repr=False)
    finished_at: datetime | None = field(repr=False)
    items: Mapping[str, Any] = field(repr=False)
    """Those of the `forEach` loops around it."""
    results: Mapping[str, Any] = field(repr=False)
    """By the names that expressions use, such as `p95`, `exitCode` and `outputs`."""
    metrics: Mapping[str, float] = field(repr=False)
    targets: tuple[str, ...] = field(repr=False)
    """What a fault hit, each as namespace/name."""
    evidence: Evidence = field(repr=False)

    @classmethod
    def _of(cls, node: Json) -> Self:
        metrics = {name: metric["value"] for name, metric in node["metrics"].items()}
        results = {name: node[name] for name in _RESULTS if node.get(name) is not None}
        return cls(
            node["template"],
            node["type"],
            node["phase"],
            node["reason"],
            node["message"],
            _moment(node["startedAt"]),
            _moment(node["finishedAt"]),
            node["items"],
            {**results, **(node.get("load") or {}), "metrics": metrics},
            metrics,
            tuple(node.get("targets") or ()),
            Evidence(node.get("evidence") or {}),
        )

    @property
    def succeeded(self) -> bool:
        return self.phase == "Succeeded"


@dataclass(frozen=True)
class Entry:
    """An object that a run created or changed, and what has become of it."""

    kind: str
    namespace: str
    name: str
    outcome: str
    message: str


@dataclass(frozen=True)
class Receipt:
    verified: bool
    """Whether the cluster has confirmed every entry."""
    entries: tuple[Entry, ...]
    recovery: Literal["waiting", "notReady", "unknown", "wasNotReady", "ready"] | None
    """Whether what the run touched is ready again. None where it touched nothing that can be."""


@dataclass(frozen=True)
class Artifact:
    """A file that a step has kept."""

    step: str
    name: str
    path: str
    """Within the artifact."""
    size: int
    sha256: str
    problem: str
    """Why it was not kept. Empty for a file that can be saved."""


def _steps(nodes: list[Json]) -> tuple[Step, ...]:
    """Without the nodes around loops and attempts, and of the attempts only the last."""
    last_attempts = {node["id"]: 0 for node in nodes if node["type"] == "Retry"}
    last_attempts |= {node["parent"]: node["id"] for node in nodes if node["parent"] in last_attempts}
    superseded: set[int] = set()
    for node in nodes:
        if node["parent"] in superseded or last_attempts.get(node["parent"], node["id"]) != node["id"]:
            superseded.add(node["id"])
    parents = {node["parent"] for node in nodes}
    wrappers = {node["id"] for node in nodes if node["type"] in ("ForEach", "Retry")} & parents
    hidden = superseded | wrappers
    return tuple(Step._of(node) for node in nodes if node["id"] not in hidden)


@dataclass(frozen=True)
class Run:
    """A run as it was when this was read."""

    id: str
    name: str
    namespace: str
    phase: Phase
    reason: str
    message: str
    warnings: tuple[str, ...] = field(repr=False)
    simulated: bool = field(repr=False)
    """On simulated nodes, a result says nothing about a real system."""
    started_at: datetime | None = field(repr=False)
    finished_at: datetime | None = field(repr=False)
    steps: tuple[Step, ...] = field(repr=False)
    receipt: Receipt = field(repr=False)
    document: Json = field(repr=False)
    """What `pullcord run -o json` prints."""
    _explanation: str = field(repr=False)
    _attendant: Attendant = field(repr=False, compare=False)

    @classmethod
    def _of(cls, answer: Json, attendant: Attendant) -> Self:
        run, receipt = answer["run"], answer["run"]["receipt"]
        entries = tuple(
            Entry(each["kind"], each["namespace"], each["name"], each["outcome"], each["message"])
            for each in receipt["entries"]
        )
        return cls(
            run["id"],
            run["name"],
            run["namespace"],
            run["phase"],
            run["reason"],
            run["message"],
            tuple(f"{each['step']}: {each['message']}" for each in run.get("warnings", [])),
            run["simulated"],
            _moment(run["startedAt"]),
            _moment(run["finishedAt"]),
            _steps(run["nodes"]),
            Receipt(receipt["verified"], entries, (receipt.get("recovery") or {}).get("state")),
            run,
            answer["explanation"],
            attendant,
        )

    @property
    def succeeded(self) -> bool:
        """Its cleanup included, as for exit code 0."""
        return self.phase == "Succeeded" and self.receipt.verified

    def explain(self) -> str:
        """Its steps, its verdict and its receipt, in words."""
        return self._explanation

    def step(self, name: str) -> Step:
        """The one use of the template with this name."""
        __tracebackhide__ = True
        found = [step for step in self.steps if step.name == name]
        if len(found) > 1:
            raise NotFound(f"The run has {len(found)} steps named {name!r}; choose one from `steps`.")
        if not found:
            names = ", ".join(dict.fromkeys(step.name for step in self.steps))
            raise NotFound(f"The run has no step {name!r}; it has {names or 'none'}.")
        return found[0]

    def logs(self, step: str | None = None) -> str:
        """What the containers of the run, or of this step and those in it, have printed."""
        found = self._attendant.ask("each", path=f"runs/{self.id}/logs", query={"step": step})
        return "".join(entry["text"].removesuffix("\n") + "\n" for entry in found if entry["text"])

    def _places(self, name: str | None) -> list[tuple[str, Json]]:
        __tracebackhide__ = True
        everything = self._attendant.ask("list_artifacts", run=self.id)
        places = [(place, file) for place, file in everything if name in (None, file["name"], file["step"])]
        if name and not places:
            names = ", ".join(dict.fromkeys(file["name"] for _, file in everything))
            raise NotFound(f"The run has no artifact {name!r}; it has {names or 'none'}.")
        return places

    def artifacts(self, name: str | None = None) -> list[Artifact]:
        """All its files, or those of the artifact or step with this name."""
        names = Artifact.__annotations__
        return [Artifact(**{each: file[each] for each in names}) for _, file in self._places(name)]

    def save_artifacts(self, folder: str | os.PathLike[str], name: str | None = None) -> list["Path"]:
        """Downloads those files, checks their checksums, and gives their paths."""
        from pathlib import Path

        places = [(place, file) for place, file in self._places(name) if not file["problem"]]
        self._attendant.ask("save_artifacts", run=self.id, places=places, folder=Path(folder).absolute())
        return [Path(folder, place) for place, _ in places]

    def junit(self) -> str:
        return str(self._attendant.ask("text", path=f"runs/{self.id}/junit.xml"))

    def report(self) -> str:
        """A page of HTML that needs no other file."""
        return str(self._attendant.ask("text", path=f"runs/{self.id}/report.html"))


@dataclass(frozen=True)
class Event:
    seq: int
    type: str
    at: datetime
    data: Json


@dataclass(frozen=True)
class Action:
    """Something that a run would create, change or hit."""

    step: str
    action: str
    kind: str
    namespace: str
    name: str
    detail: str
    candidates: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    name: str
    namespace: str
    runnable: bool
    problems: tuple[str, ...]
    """Why a run would be refused."""
    warnings: tuple[str, ...]
    actions: tuple[Action, ...] = field(repr=False)
    missing_rules: str = field(repr=False)
    """The permissions that it lacks in the cluster, as YAML for `kubectl apply`."""
    document: Json = field(repr=False)
    """What `pullcord plan -o json` prints."""

    @classmethod
    def _of(cls, plan: Json) -> Self:
        texts = ("step", "action", "kind", "namespace", "name", "detail")
        actions = tuple(
            Action(**{name: each[name] for name in texts}, candidates=tuple(each["candidates"]))
            for each in plan["actions"]
        )
        return cls(
            plan["name"],
            plan["namespace"],
            plan["runnable"],
            tuple(plan["problems"]),
            tuple(plan["warnings"]),
            actions,
            plan.get("missingRules", ""),
            plan,
        )

"""What an exploration has to say, as the API gives it."""

from typing import Any, Literal

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from workflows_app.core.base.records import Record

Action = Literal["kill", "roll", "drain", "away", "cut", "refuse", "slow", "reroute", "pair"]
Outcome = Literal["planned", "running", "survived", "broke", "untouched", "inconclusive"]
Severity = Literal["high", "medium", "low", "note"]
Standing = Literal[Severity, "untried", "survived", "inconclusive"]
Kind = Literal[
    "single-point-of-failure",
    "unsafe-rollout",
    "node-loss",
    "missing-timeout",
    "no-recovery",
    "cascading-restart",
    "retry-storm",
    "combination",
    "hard-dependency",
]


class Public(Record):
    model_config = ConfigDict(
        alias_generator=lambda name: to_camel(name.removesuffix("_")),
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
    )


class ExploreLimits(Public):
    error_rate: float
    p95: float
    """In milliseconds."""
    error_rate_during: float
    """While a pod or a dependency is away. A rollout, a drain and a lone pod get no allowance."""
    p95_during: float
    recover_within: float
    """In seconds, beyond the time that the pods take to start."""
    timeout: float
    """In seconds: a request that takes this long hangs."""


class GraphWorkload(Public):
    name: str
    kind: str
    replicas: int
    entry: bool
    """The load is sent to it."""
    result: Standing
    """The severity of its worst finding, or else how its experiments went."""


class GraphEdge(Public):
    from_: str
    to: str
    port: int
    """The container's, not the Service's."""
    calls_per_second: float | None
    """Null for a guess from the manifests, which no socket has shown."""
    result: Standing = "untried"


class Graph(Public):
    workloads: list[GraphWorkload] = []
    edges: list[GraphEdge] = []


class ExperimentResult(Public):
    name: str
    action: Action
    workload: str
    """What it hits; for an edge, the caller."""
    dependencies: list[str]
    """The other end of each edge that it hits."""
    title: str
    outcome: Outcome
    """`untouched` means that the fault met no traffic."""
    message: str = ""
    runs: list[str] = []


class FindingEvidence(Public):
    runs: list[str]
    """Those that met it. The first is of the experiment that `replay` repeats."""
    figures: dict[str, float]


class Fix(Public):
    advice: str
    patch: dict[str, Any] | None = None
    """For `kubectl patch` or kustomize. It names its object."""
    objects: list[dict[str, Any]] = []
    """To apply as well."""
    proven: bool = False
    """With the fix, the copy passed the replay."""
    run: str | None = None
    """That tried it."""


class Finding(Public):
    id: str
    """The same in every exploration that finds it."""
    kind: Kind
    severity: Severity
    workload: str
    """The one to change."""
    dependency: str | None
    summary: str
    evidence: FindingEvidence
    replay: str
    """A workflow, as YAML, that fails while the weakness is there."""
    fix: Fix
    new: bool = True
    """False if the baseline has it too."""


class Gap(Public):
    what: str
    why: str


class Coverage(Public):
    tried: list[str] = []
    skipped: list[Gap] = []
    inconclusive: list[Gap] = []


class Results(Public):
    message: str = ""
    """What it is doing, or how it ended."""
    limits: ExploreLimits | None = None
    graph: Graph = Graph()
    experiments: list[ExperimentResult] = []
    findings: list[Finding] = []
    """The most severe first."""
    coverage: Coverage = Coverage()

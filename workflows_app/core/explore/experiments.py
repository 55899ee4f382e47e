"""The experiments, and what a run of one showed."""

from typing import Literal

from pydantic import ConfigDict

from workflows_app.core.base.records import Record
from workflows_app.core.explore.calls import Calls
from workflows_app.core.explore.request import Brief
from workflows_app.core.explore.results import Action, ExploreLimits
from workflows_app.core.explore.survey import Survey

_TITLES: dict[Action, str] = {
    "kill": "lose a pod of {0}",
    "roll": "roll {0}",
    "drain": "drain a node of {0}",
    "away": "take {0} away and bring it back",
    "cut": "cut {0} off from {1}",
    "refuse": "have {1} refuse {0}",
    "slow": "slow {0}'s calls to {1}",
    "reroute": "see where {0} turns without {1}",
    "pair": "have both {1} and {2} refuse {0}",
}
ACTIONS = tuple(_TITLES)
SLOWER_MS = 300


class Experiment(Record):
    model_config = ConfigDict(frozen=True)

    action: Action
    workload: str  # of an edge, the caller
    dependencies: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return ".".join((self.action, self.workload, *self.dependencies))

    @property
    def title(self) -> str:
        return _TITLES[self.action].format(self.workload, *self.dependencies)


class Trial(Record):
    """One run of an experiment."""

    experiment: Experiment
    run: str = ""
    # `refused`: it could not be started here. `unwell`: the application was not healthy just before.
    outcome: Literal["survived", "broke", "untouched", "inconclusive", "refused", "unwell"]
    message: str = ""
    figures: dict[str, float] = {}
    failed_requests: bool = False  # the limits did not hold during the fault
    stays_broken: bool = False
    is_blocked: bool = False  # a drain, by a disruption budget
    restarted: dict[str, int] = {}  # by workload, of those that were not hit
    substitutes: list[str] = []  # the dependencies that its caller called more while it lacked this one

    @property
    def is_stuck(self) -> bool:
        """Restarted pods come back late, which is another weakness."""
        return self.stays_broken and not self.restarted

    @property
    def counts(self) -> bool:
        return self.outcome in ("survived", "broke")


class Knowledge(Record):
    """All that the choice of an experiment, and every finding, goes by."""

    brief: Brief
    live: bool
    namespace: str = ""  # in which the application runs; empty while a copy is being made
    survey: Survey = Survey()
    calls: Calls = Calls()
    blind: str = ""  # why the sockets could not be observed
    limits: ExploreLimits | None = None
    load_rate: float = 0
    trials: list[Trial] = []

    def by_experiment(self) -> dict[Experiment, list[Trial]]:
        found: dict[Experiment, list[Trial]] = {}
        for trial in self.trials:
            found.setdefault(trial.experiment, []).append(trial)
        return found

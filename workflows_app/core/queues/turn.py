"""The life of a QueueJob: it waits, runs whole, and gives its quota back, to wait again or for good."""

from abc import ABC, abstractmethod
from enum import StrEnum, auto

from pydantic import Field

from workflows_app.core.base.durations import format_duration
from workflows_app.core.base.records import Stored
from workflows_app.core.jobs.job_set import JobSet
from workflows_app.core.model.effects import ApplyObjects, Effect
from workflows_app.core.model.signals import CANCELLED, Failure, Outcome, Sighting
from workflows_app.core.queues.admission import EntryState
from workflows_app.core.queues.body import QueueJobBody
from workflows_app.core.queues.effects import AwaitStanding, JoinQueue, ReturnQuota, Standing, Wanted
from workflows_app.core.queues.namespace_quota import is_quota_refusal
from workflows_app.core.schema.backoff import Backoff
from workflows_app.core.steps.step import Step

REJOIN, COMING_UP = "rejoin", "coming-up"


class Stage(StrEnum):
    OUTSIDE = auto()
    JOINING = auto()
    WAITING = auto()
    ADMITTED = auto()
    YIELDING = auto()
    RETURNING = auto()
    RESTING = auto()


class Turn(Stored, stored_as="Turn"):
    stage: Stage = Stage.OUTSIDE
    round: int = 0
    grace: float = 0
    setbacks: int = 0
    pause: float = 0  # before it is queued again
    unscheduled: set[str] = Field(default_factory=set)
    interrupted: list[str] = Field(default_factory=list)


class Queued(ABC):
    """All that passes between a job and its queue. What it runs is left to a subclass."""

    def __init__(self, step: Step, body: QueueJobBody, job_set: JobSet) -> None:
        self._step, self._body, self._job_set, self._turn = step, body, job_set, step.memory(Turn)

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def on_sighting(self, sighting: Sighting) -> None: ...

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def advance(self) -> None:
        """Called after everything that happens to the step."""

    @abstractmethod
    def _wanted(self) -> list[Wanted]: ...

    @abstractmethod
    def _on_admitted(self) -> None: ...

    @abstractmethod
    def _on_created(self, outcome: Outcome) -> None: ...

    @abstractmethod
    def _on_released(self) -> None:
        """Nothing of it runs any more."""

    def poll(self) -> Effect | None:
        return self._job_set.poll()

    @property
    def _ticket(self) -> str:
        return f"{self._step.label}-{self._turn.round}"

    @property
    def _is_running(self) -> bool:
        return self._turn.stage is Stage.ADMITTED and not self._step.concluded

    def _join(self) -> None:
        step, body = self._step, self._body
        self._turn.stage, self._turn.round = Stage.JOINING, self._turn.round + 1
        wanted = self._wanted()
        step.request(
            JoinQueue(ticket=self._ticket, queue=body.queue, priority=body.priority, pod_sets=wanted)
        )
        step.report("Queued", f"Joining queue {body.queue}.")

    def on_outcome(self, outcome: Outcome) -> None:
        if outcome.is_of(JoinQueue):
            self._on_joined(outcome)
        elif outcome.is_of(AwaitStanding):
            if outcome.tag == self._ticket and self._turn.stage in (Stage.WAITING, Stage.ADMITTED):
                self._on_standing(outcome)
        elif outcome.is_of(ApplyObjects):
            self._on_created(outcome)
        elif outcome.is_of(ReturnQuota):
            self._on_returned(outcome)
        else:
            self._job_set.on_outcome(outcome)

    def on_timer(self, name: str) -> None:
        if name == REJOIN:
            self._join()
        else:
            self._job_set.on_timer(name)

    def _on_joined(self, outcome: Outcome) -> None:
        self._turn.stage = Stage.WAITING
        if outcome.failure:
            self._fail(outcome.failure)
        elif not self._step.concluded:
            self._turn.grace = outcome.result["grace"]
            self._await(Standing())

    def _fail(self, failure: Failure) -> None:
        # An effect is called off only by an ending, which brings its own verdict.
        if failure.reason != CANCELLED:
            self._step.fail(failure.reason, failure.message)

    def _await(self, known: Standing) -> None:
        self._step.request(AwaitStanding(ticket=self._ticket, known=known), tag=self._ticket)

    def _on_standing(self, outcome: Outcome) -> None:
        step, queue = self._step, self._body.queue
        if outcome.failure:
            self._fail(outcome.failure)
        if step.concluded or not outcome.result:
            return
        standing = Standing.model_validate(outcome.result)
        if standing.state is EntryState.REFUSED:
            step.fail(standing.reason, f"It can never fit queue {queue}: {standing.message}.")
        elif standing.state is EntryState.PREEMPTED:
            self._yield(standing.reason, standing.message, pause=0)
        else:
            if standing.state is EntryState.WAITING:
                step.report(standing.reason, f"Place {standing.place} in queue {queue}: {standing.message}.")
            elif self._turn.stage is Stage.WAITING:
                self._turn.stage = Stage.ADMITTED
                if self._body.counts_pods:
                    step.set_timer(COMING_UP, step.now + self._body.requeue.patience(self._turn.setbacks))
                self._on_admitted()
            self._await(standing)

    def _on_refused(self, failure: Failure) -> None:
        if not is_quota_refusal(failure.message):
            # Whatever `tolerate` says, it must not run in part.
            self._fail(failure)
        elif self._turn.stage is Stage.ADMITTED:
            self._set_back("NamespaceQuotaExceeded", failure.message)

    def _on_too_few(self, up: int, needed: int, cause: str) -> None:
        waited = format_duration(self._body.requeue.patience(self._turn.setbacks))
        because = f" ({cause.rstrip('.')})" if cause else ""
        self._set_back("TooFewAvailable", f"{up} of the {needed} pods it needs came up in {waited}{because}")

    @property
    def _may_go_again(self) -> bool:
        limit = self._body.requeue.limit
        return limit is None or self._turn.setbacks < limit

    def _goes_again_after(self, failed: str, why: str) -> bool:
        """For a job that has just failed, and is not counted yet."""
        is_tolerated = self._step.node.jobs["failed"] < self._body.tolerate.failed_jobs
        again = self._is_running and self._body.requeue.on_failure and self._may_go_again and not is_tolerated
        if again:
            self._set_back("AtLeastOneJobHasFailed", f"{failed} failed: {why}")
        return again

    def _set_back(self, reason: str, why: str) -> None:
        step, turn, pause, why = self._step, self._turn, self._body.requeue.pause, why.rstrip(".")
        if not self._may_go_again:
            step.fail(reason, f"It has reached its requeue.limit of {turn.setbacks}: {why}.")
            return
        if pause is None:
            backoff = Backoff(duration=turn.grace / 4, cap=turn.grace * 8)
            pause = backoff.delay(turn.setbacks, step.random(f"rejoin/{turn.setbacks}"))
        turn.setbacks += 1
        self._yield(reason, why, pause)

    def _yield(self, reason: str, why: str, pause: float) -> None:
        step, turn = self._step, self._turn
        if step.concluded:
            return
        turn.stage, turn.pause, turn.unscheduled = Stage.YIELDING, pause, set()
        step.clear_timer(COMING_UP)
        step.report(reason, f"Its pods are released, and it will be queued again: {why}.")
        step.note("requeued", {"reason": reason, "message": why})
        turn.interrupted = [job.name for job in step.open_jobs()]
        self.stop()

    def _return_quota_if_due(self, names: list[str], has_workloads: bool = False) -> None:
        step, turn, progress = self._step, self._turn, self._job_set.progress
        is_leaving = step.concluded and turn.stage in (Stage.WAITING, Stage.ADMITTED, Stage.RESTING)
        if (turn.stage is Stage.YIELDING or is_leaving) and not (progress.creating or progress.collecting):
            turn.stage = Stage.RETURNING
            effect = ReturnQuota(
                names=names, ticket=self._ticket, for_good=step.concluded, has_workloads=has_workloads
            )
            step.request(effect, tag="" if step.concluded else REJOIN)

    def _on_returned(self, outcome: Outcome) -> None:
        step, turn = self._step, self._turn
        turn.stage = Stage.RESTING if outcome.tag == REJOIN else Stage.OUTSIDE
        if outcome.failure:
            self._fail(outcome.failure)
        if not step.concluded:
            self._on_released()
            step.set_timer(REJOIN, step.now + turn.pause)
        turn.interrupted = []

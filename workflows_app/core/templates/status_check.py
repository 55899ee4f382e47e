from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, create_model, model_validator

from workflows_app.core.access.reach import NOT_ALLOWED
from workflows_app.core.base.moments import format_moment
from workflows_app.core.base.records import Stored
from workflows_app.core.base.wording import shorten
from workflows_app.core.expressions import has_placeholders
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.effects import ApplyObjects, Effect
from workflows_app.core.model.signals import Outcome, Sighting
from workflows_app.core.model.state import Phase
from workflows_app.core.probes.base import Occasion, Reading
from workflows_app.core.probes.coverage import INSUFFICIENT_DATA, Coverage, Look, Rhythm
from workflows_app.core.probes.paths import Path, bypass, may_be_firewalled
from workflows_app.core.probes.pod import STUCK, ProbePod, Sender
from workflows_app.core.probes.registry import PROBES, ProbeChoice
from workflows_app.core.schema.fields import CountOrPercent, Duration, Schema, resolve_share
from workflows_app.core.schema.intents import OWNING, Intent
from workflows_app.core.steps.step import Step
from workflows_app.core.steps.template import COMMON_NAMES, Nature, Presentation, Template, earliest

PROBE = "probe"
# From a pod, these come from the cluster, and say nothing of the application.
_NOT_SENT = ("Forbidden", "NotFound", "Invalid")
_USE_A_POD = "With via: pod, it probes from inside the cluster."


class ProbeTolerance(Schema):
    failed_probes: CountOrPercent
    """More failed probes than this in all fail the check. A percentage is judged at the end."""


class CheckBody(ProbeChoice):
    mode: Literal["Synchronous", "Continuous"] = "Synchronous"
    duration: Duration | None = None
    """Counts as a deadline."""
    interval_seconds: float = Field(10, gt=0)
    timeout_seconds: float = Field(1, gt=0)
    success_threshold: int = Field(1, ge=1)
    """Passes in a row that end a Synchronous check, and establish a Continuous one."""
    failure_threshold: int = Field(3, ge=0)
    """Failures in a row that fail the check; 0 is unlimited."""
    tolerate: ProbeTolerance | None = None
    settle_seconds: float = Field(0, ge=0)
    """How long a Continuous check goes on after its planned end."""
    records_history_limit: int = Field(500, ge=1, le=10_000)
    """Beyond this many, the stored probes are thinned."""
    via: Literal["pullcord", "pod"] = "pullcord"
    """Where requests to a Service come from: pullcord's own process, or a pod that it starts for them."""
    pod: ProbePod | None = None
    """That pod's image, labels and other fields."""

    @model_validator(mode="after")
    def _sends_from_a_pod_only_to_a_service(self) -> Self:
        request = self.http or self.prometheus
        if self.pod and self.via != "pod":
            raise ValueError("pod describes the pod that sends the probes, so it needs via: pod")
        if self.via == "pod" and not (
            request and (request.needs_containers or has_placeholders(request.url))
        ):
            raise ValueError("via: pod needs an HTTP or Prometheus probe of a Service, such as http://shop/")
        return self

    @property
    def sender(self) -> ProbePod | None:
        return (self.pod or ProbePod()) if self.via == "pod" else None


class Streaks(Stored, stored_as="Streaks"):
    sent_at: float | None = None  # of the probe under way
    passes: int = 0
    failures: int = 0
    outage_since: float | None = None
    fresh_from: float | None = None  # after the planned end, a pass from then on ends the check
    got_through: bool = False  # some probe has shown that its path is open


def thinned(records: list[Json], limit: int) -> list[Json]:
    """Drops the record that tells least: within a run of equal outcomes, where they lie densest."""
    if len(records) <= limit:
        return records
    if len(records) < 3:
        return records[-limit:]

    def worth(index: int) -> tuple[bool, float]:
        before, record, after = records[index - 1 : index + 2]
        return not before["passed"] == record["passed"] == after["passed"], after["at"] - before["at"]

    least = min(range(1, len(records) - 1), key=worth)
    return records[:least] + records[least + 1 :]


class StatusCheck(Template):
    """Probes the system until it passes, or for as long as the experiment lasts."""

    nature = Nature.WAIT
    presentation = Presentation("M3 12h4l3-7 4 14 3-7h4", details={"path": "Path"})
    own_names = COMMON_NAMES | {
        "probes": {
            name: {}
            for name in ("total", "failed", "longestOutageSeconds", "longestGapSeconds", "lastRecoveredAt")
        },
        "path": {},
    }

    status_check: CheckBody
    abort_with_status_check: bool = False
    """A failure of this check aborts the run."""

    @property
    def _continuous(self) -> bool:
        return self.status_check.mode == "Continuous"

    @property
    def planned_seconds(self) -> float | None:
        return earliest(self.deadline, self.status_check.duration)

    def needs_end(self) -> bool:
        return self._continuous and self.planned_seconds is None

    def needs_containers(self) -> bool:
        return self.status_check.probe.needs_containers

    def foreseen_effects(self, namespace: str) -> Iterator[Effect]:
        yield self.status_check.probe.effect(Occasion(namespace, timeout=0, seed=0))
        if sender := self.status_check.sender:
            yield sender.creation(self.name, "new", namespace)

    def intents(self, namespace: str) -> Iterator[Intent]:
        if self.status_check.sender:
            yield Intent("create", "v1", "Pod", namespace, "", (*OWNING, "get exec"), "to send its probes")

    def manifests(self, namespace: str, label: str) -> list[Json]:
        sender = self.status_check.sender
        return [sender.manifest(self.name, label, namespace)] if sender else []

    def start(self, step: Step) -> None:
        step.node.results["probes"] = {
            "total": 0,
            "failed": 0,
            "longestOutageSeconds": 0.0,
            "lastRecoveredAt": None,
            "longestGapSeconds": 0.0,
        }
        if sender := self.status_check.sender:
            step.memory(Sender).start(step, sender)
        else:
            self._begin(step)

    def _begin(self, step: Step) -> None:
        step.report("Probing", "Waiting for the first probe.")
        self.on_timer(step, PROBE)

    def poll(self, step: Step) -> Effect | None:
        return step.memory(Sender).poll()

    def on_sighting(self, step: Step, sighting: Sighting) -> None:
        if not step.concluded and step.memory(Sender).has_started(step, sighting):
            if self._continuous:
                wanted_at = step.node.started_at or step.now
                step.memory(Coverage).begin_late(wanted_at, step.now, step.faults_near.values())
            self._begin(step)

    def on_timer(self, step: Step, name: str) -> None:
        if name == STUCK:
            step.memory(Sender).give_up(step)
            return
        pod = step.memory(Sender).pod
        step.memory(Streaks).sent_at = step.now
        seed = step.random(step.node.results["probes"]["total"]).random()
        occasion = Occasion(step.namespace, self.status_check.timeout_seconds, seed, pod.ref if pod else None)
        step.request(self.status_check.probe.effect(occasion), tag=PROBE)

    def on_outcome(self, step: Step, outcome: Outcome) -> None:
        body, streaks = self.status_check, step.memory(Streaks)
        if outcome.is_of(ApplyObjects):
            step.memory(Sender).on_created(step, outcome)
        if step.concluded or streaks.sent_at is None or outcome.tag != PROBE:
            return
        if outcome.failure and outcome.failure.reason == NOT_ALLOWED:
            step.fail(NOT_ALLOWED, outcome.failure.message)
            return
        if outcome.failure and outcome.failure.reason in _NOT_SENT and body.sender:
            step.fail(INSUFFICIENT_DATA, f"Its pod could not send a probe: {outcome.failure.message}")
            return
        self._note_path(step, outcome)
        sent_at, streaks.sent_at = streaks.sent_at, None
        reading = (
            Reading(outcome.failure.message)
            if outcome.failure
            else body.probe.read(outcome.result, step.scope)
        )
        began, ended = outcome.span or (sent_at, step.now)
        if self._continuous:
            self._cover(step, Look(began, ended, passed=not reading.objection))
        self._count(step, reading, sent_at)
        is_fresh = streaks.fresh_from is not None and sent_at >= streaks.fresh_from
        reached = streaks.passes >= body.success_threshold
        finished = (is_fresh and not reading.objection) if self._continuous else reached
        if excess := self._excess(step, finished):
            cause = f": {reading.objection}" if reading.objection else "."
            step.fail("CheckFailed", self._with_path(step, excess + cause))
        elif finished:
            self._pass_if_earned(step)
        else:
            if reached:
                step.establish()
            failing = f" The last one failed: {reading.objection}" if reading.objection else ""
            step.report("Probing", self._with_path(step, self._summary(step) + failing))
            self._schedule(
                step, sent_at + body.interval_seconds, not_after=None if is_fresh else streaks.fresh_from
            )

    def _note_path(self, step: Step, outcome: Outcome) -> None:
        step.memory(Streaks).got_through |= not may_be_firewalled(outcome)
        if path := outcome.result.get("path"):
            step.node.results["path"] = path
        if bypassed := bypass(step, outcome):
            step.memory(Coverage).blind = f"{bypassed} {_USE_A_POD}"

    def _with_path(self, step: Step, message: str) -> str:
        path = Path(step.node.results.get("path", Path.DIRECT))
        if path is Path.DIRECT:
            return message
        message = f"{message.rstrip('.')}. Probed {path.wording}."
        if path is Path.SERVICE_PROXY and not step.memory(Streaks).got_through:
            message += f" A firewall or a network policy may keep the API server from the pods. {_USE_A_POD}"
        return message

    def _cover(self, step: Step, look: Look) -> None:
        body, coverage, node = self.status_check, step.memory(Coverage), step.node
        if coverage.due_at is None:
            # A check that an earlier release began has only its records.
            coverage.begin(node.records[-1]["at"] if node.records else node.started_at or look.began)
        threshold = 1 if body.tolerate or self.expect else body.failure_threshold or 1
        near = step.faults_near.values()
        coverage.add(look, Rhythm(body.interval_seconds, body.timeout_seconds, threshold), near)
        node.results["probes"]["longestGapSeconds"] = coverage.longest_gap

    def _pass_if_earned(self, step: Step) -> None:
        coverage = step.memory(Coverage)
        if coverage.objection:
            step.fail(INSUFFICIENT_DATA, f"{coverage.objection} {self._summary(step)}")
            return
        if coverage.doubt:
            step.warn("CheckDelayed", coverage.doubt)
        if coverage.unseen:
            step.warn(
                "FaultUnseen", f"No probe was made during some of the times that {min(coverage.unseen)} ran."
            )
        step.conclude(Phase.SUCCEEDED, "CheckPassed", self._with_path(step, self._summary(step)))

    def _schedule(self, step: Step, at: float, not_after: float | None) -> None:
        step.set_timer(PROBE, at if not_after is None else min(at, not_after))

    def _summary(self, step: Step) -> str:
        probes = step.node.results["probes"]
        return f"{probes['total'] - probes['failed']} of {probes['total']} probes passed."

    def _count(self, step: Step, reading: Reading, at: float) -> None:
        probes, streaks, passed = step.node.results["probes"], step.memory(Streaks), not reading.objection
        probes["total"] += 1
        probes["failed"] += not passed
        streaks.passes, streaks.failures = (streaks.passes + 1, 0) if passed else (0, streaks.failures + 1)
        if not passed and streaks.outage_since is None:
            streaks.outage_since = at
        if streaks.outage_since is not None:
            outage = (at if passed else step.now) - streaks.outage_since
            probes["longestOutageSeconds"] = max(probes["longestOutageSeconds"], round(outage, 3))
            if passed:
                streaks.outage_since, probes["lastRecoveredAt"] = None, at
        record = {
            "at": at,
            "passed": passed,
            "value": reading.value,
            "message": shorten(reading.objection, 300),
        }
        step.node.records = thinned([*step.node.records, record], self.status_check.records_history_limit)
        step.note("probe", {**record, "at": format_moment(at)})

    def _excess(self, step: Step, at_the_end: bool) -> str:
        body, probes, failures = self.status_check, step.node.results["probes"], step.memory(Streaks).failures
        if body.failure_threshold and failures >= body.failure_threshold:
            return "A probe failed" if failures == 1 else f"{failures} probes in a row failed"
        allowed = body.tolerate.failed_probes if body.tolerate else None
        if allowed is None or (isinstance(allowed, str) and not at_the_end):
            return ""
        if probes["failed"] > resolve_share(allowed, probes["total"]):
            return f"{probes['failed']} of {probes['total']} probes failed, and {allowed} may"
        return ""

    def end(self, step: Step) -> None:
        if self.status_check.sender and not step.memory(Sender).is_running:
            step.fail(INSUFFICIENT_DATA, f"Its time was up before the first probe. {step.node.message}")
            return
        if not self._continuous:
            super().end(step)
            return
        streaks = step.memory(Streaks)
        streaks.fresh_from = step.now + self.status_check.settle_seconds
        if streaks.sent_at is None:
            self._schedule(step, streaks.fresh_from, not_after=step.node.control.timers.get(PROBE))

    def wind_down(self, step: Step) -> None:
        if self.status_check.sender:
            step.memory(Sender).remove(step)
        verdict = step.node.control.verdict
        has_seen_harm = verdict and verdict.phase is Phase.FAILED and verdict.reason != INSUFFICIENT_DATA
        if self.abort_with_status_check and verdict and has_seen_harm:
            step.abort_run("statusCheck", verdict.message)


def check_of_known_probes() -> type[Template]:
    """With a field for the body of each that has been added."""
    added = {
        name.lower(): probe for name, probe in PROBES.items() if name.lower() not in CheckBody.model_fields
    }
    fields: dict[str, Any] = {name: (probe | None, None) for name, probe in added.items()}
    fields["type"] = (Literal[tuple(PROBES)], ...)
    body = create_model("CheckBody", __base__=CheckBody, **fields)
    return create_model(
        "StatusCheck", __base__=StatusCheck, __doc__=StatusCheck.__doc__, status_check=(body, ...)
    )

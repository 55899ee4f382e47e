"""For faults that a container carries: start one in every pod, arm them once all run, and end them."""

import math
import time
from collections.abc import Callable
from concurrent.futures import wait

from workflows_app.cluster.concurrency import WIDTH
from workflows_app.cluster.connection import Cluster
from workflows_app.config.engine import ENGINE
from workflows_app.core.checkers.pods import STUCK_REASONS
from workflows_app.core.faults.carriers import OUT_OF_MEMORY, ephemeral_status, is_going, last_words
from workflows_app.core.faults.evidence import Evidence, counts_in
from workflows_app.core.faults.image import Tools, pull_advice
from workflows_app.core.faults.injection import Inject
from workflows_app.core.faults.records import FaultRecord, Reversal, carries, container_name
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.model.effects import Known
from workflows_app.services.faults.injectors import containers, errands
from workflows_app.services.faults.injectors.attempt import Attempt, failed, uid_of
from workflows_app.services.faults.injectors.injector import EXEC, POD_IS_GONE

REQUESTS = ("patch", "patch ephemeralcontainers", *EXEC)
_CLEAN_EXITS = (0, 3)
# Then a container that has not started is left to itself: it does nothing unless it is armed.
_START_PATIENCE_SECONDS = 3
_EXIT_PATIENCE_SECONDS = 3
_ABORT_CHECK_SECONDS = 0.1
# And one for each pod, since `duration` counts from when all of them have confirmed the fault.
_CONFIRMATION_SECONDS = 4
Task = tuple[dict[str, str], list[str]]  # a script's settings, and its arguments


def _times(effect: Inject, pods: int) -> dict[str, str]:
    """When the container ends itself; see lifecycle.sh."""
    seconds = {
        "UNTIL": effect.expires_at,
        "LONGEST": effect.expires_at - time.time(),
        "PATIENCE": ENGINE.INJECTION_TIMEOUT + 10,
        "LEASE": min(ENGINE.FAULT_LEASE, (effect.fault.duration or math.inf) + _CONFIRMATION_SECONDS + pods),
    }
    return {name: str(math.ceil(value)) for name, value in seconds.items()}


def start(
    attempt: Attempt,
    pods: list[Json],
    task_for: Callable[[Json], Task],
    capabilities: list[str],
    tools: Tools,
    fields_for: Callable[[Json], Json] = lambda pod: {},  # more of the container's spec
) -> list[Json]:
    name = container_name(attempt.effect.fault_id)
    bare = [pod for pod in pods if containers.entry_in(pod, name) is None]
    image, planned = containers.fault_image(tools) if bare else "", []
    times = _times(attempt.effect, len(pods))
    for pod in bare:
        record, (settings, arguments) = attempt.record_for(uid_of(pod)), task_for(pod)
        attempt.ledger.record(Known.of(pod), record)
        security = containers.security_context(pod, capabilities)
        container = containers.container_for(record, image, settings | times, arguments, security)
        planned.append((pod, record, container | fields_for(pod)))

    def equip(pod: Json, record: FaultRecord, container: Json) -> None:
        # In this order, since the kubelet acts on a second change to a pod up to a second late.
        containers.set_annotation(
            attempt.cluster, containers.add(attempt.cluster, pod, container), record, True
        )

    for pod in pods:  # an earlier pass may have stopped between the two
        entry = containers.entry_in(pod, name)
        if entry and not carries(pod, attempt.effect.fault_id):
            planned.append((pod, attempt.record_for(uid_of(pod)), entry))
    attempt.for_each(lambda plan: equip(*plan), planned)
    return pods


def _arm_some(attempt: Attempt, pods: list[Json], name: str) -> None:
    """An abort does not wait for the answers: no undo starts while this pass lasts."""
    attempt.ensure_wanted()
    answers = [errands.send(attempt.cluster, pod, name, containers.ARM).answer for pod in pods]
    while wait(answers, _ABORT_CHECK_SECONDS).not_done:
        attempt.ensure_wanted()
    for pod, answer in zip(pods, answers, strict=True):
        if (result := answer.result()) is None or result.exit_code:
            raise attempt.not_yet(
                f"The fault's container in {ObjectRef.of(pod)}, on the node {pod['spec']['nodeName']}, "
                "has not confirmed the fault."
            )


def arm(attempt: Attempt, pods: list[Json]) -> list[Json]:
    name = container_name(attempt.effect.fault_id)
    states = {ObjectRef.of(pod): ephemeral_status(pod, name) for pod in pods}
    for ref, state in states.items():
        if ended := state.get("terminated"):
            raise failed(f"In {ref}: {last_words(ended)}")
    for ref, state in states.items():
        if "running" not in state:
            waiting = state.get("waiting") or {}
            why = " ".join(filter(None, (waiting.get("reason"), waiting.get("message"))))
            message = f"Waiting for the fault's container in {ref} to start. {why}".strip()
            reason = waiting.get("reason", "")
            raise attempt.not_yet(message + pull_advice(reason), reason)
    for first in range(0, len(pods), WIDTH):
        _arm_some(attempt, pods[first : first + WIDTH], name)
    return pods


def measure(cluster: Cluster, pod: Json, record: FaultRecord, patience: float = 2) -> Evidence | None:
    """A fault stays in place for as long as its last counts are waited for."""
    name = container_name(record.id)
    state = ephemeral_status(pod, name)
    if "running" not in state:
        return counts_in(dig(state, "terminated", "message") or "")
    answer = errands.send(cluster, pod, name, containers.MEASURE).answer
    result = answer.result() if wait([answer], patience).done else None
    return counts_in(result.stdout.decode(errors="replace")) if result and not result.exit_code else None


def _undo_in_second_container(cluster: Cluster, pod: Json, first: Json) -> Reversal | None:
    """The first was killed, and its rules have outlived it."""
    name = f"{first['name']}-undo"
    second = {**first, "name": name, "env": [*first["env"], {"name": "UNDO_ONLY", "value": "yes"}]}
    containers.add(cluster, pod, second)
    ended = ephemeral_status(pod, name).get("terminated")
    if ended is None:
        return Reversal("pending", f"Waiting for the container {name} to remove the rules.")
    if ended["exitCode"]:
        return Reversal("blocked", f"The rules could not be removed: {last_words(ended)}. Delete the pod.")
    return None


def _stop(cluster: Cluster, pod: Json, name: str, waited: float) -> Reversal:
    if refusal := errands.send(cluster, pod, name, containers.STOP).refusal:
        raise refusal
    if waited < _EXIT_PATIENCE_SECONDS:
        return Reversal("pending", f"Waiting for the container {name} to exit.")
    return Reversal(
        "pending",
        f"The node {pod['spec']['nodeName']} has not confirmed that the container {name} has exited, "
        "so the fault may still be in place. It ends itself at its expiry.",
    )


def end(
    cluster: Cluster, pod: Json | None, record: FaultRecord, waited: float, leaves_rules: bool
) -> Reversal:
    if pod is None:
        return POD_IS_GONE
    name = container_name(record.id)
    entry, state = containers.entry_in(pod, name), ephemeral_status(pod, name)
    if entry and "running" in state:
        return _stop(cluster, pod, name, waited)
    if entry and not is_going(pod):
        if ended := state.get("terminated"):
            dirty = leaves_rules and ended["exitCode"] not in _CLEAN_EXITS
            dirty = dirty and ended.get("reason") != "StartError"
            if dirty and (unfinished := _undo_in_second_container(cluster, pod, entry)):
                return unfinished
        elif waited < _START_PATIENCE_SECONDS and dig(state, "waiting", "reason") not in STUCK_REASONS:
            return Reversal("pending", f"Waiting for the container {name} to start, so as to end it.")
    containers.set_annotation(cluster, pod, record, present=False)
    if entry is None:
        return Reversal("restored", "The fault had not been injected.")
    fate = "has ended" if "terminated" in state else "never injected anything"
    if dig(state, "terminated", "reason") == OUT_OF_MEMORY:
        fate = "has ended, after the kernel killed processes in it for lack of memory"
    return Reversal("restored", f"The ephemeral container {name} {fate}; its entry stays in the pod's spec.")

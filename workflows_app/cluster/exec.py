"""Runs a command in a container."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from workflows_app.cluster.channels import Channels, UnansweredUpgrade, open_channels
from workflows_app.cluster.connection import REQUEST_TIMEOUT, Cluster, pod_path
from workflows_app.cluster.errors import ClusterError, CommandInterrupted, Invalid
from workflows_app.cluster.excerpt import Excerpt
from workflows_app.core.checkers.pods import main_container
from workflows_app.core.kube.objects import Json, dig

STDOUT, STDERR, OUTCOME = 1, 2, 3
CANCEL_CHECK_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class CommandResult:
    exit_code: int
    stdout: bytes
    stderr: bytes


def run_command(
    cluster: Cluster,
    namespace: str,
    pod: str,
    container: str | None,
    command: Sequence[str],
    *,
    timeout: float,
    limit_bytes: int,
    cancelled: Callable[[], bool],
) -> CommandResult:
    """Kubernetes cannot stop a command: after CommandInterrupted it may still be running."""
    deadline = time.monotonic() + timeout
    container = container or main_container(cluster.request("GET", pod_path(namespace, pod)))
    query = [("container", container), ("stdout", "true"), ("stderr", "true")]
    query += [("command", word) for word in command]
    if cancelled():
        raise CommandInterrupted("the command was cancelled")

    path = f"{pod_path(namespace, pod)}/exec"
    try:
        with open_channels(cluster, path, query, timeout=min(timeout, REQUEST_TIMEOUT)) as channels:
            result = _collect(channels, deadline, limit_bytes, cancelled)
    except (UnansweredUpgrade, ConnectionError) as error:
        raise CommandInterrupted(f"the connection was lost while the command ran: {error}") from error
    if result is None:
        raise CommandInterrupted(f"the command did not finish in {timeout:g} s")
    return result


def _collect(
    channels: Channels, deadline: float, limit_bytes: int, cancelled: Callable[[], bool]
) -> CommandResult | None:
    output = {STDOUT: Excerpt(limit_bytes), STDERR: Excerpt(limit_bytes)}
    next_check = time.monotonic() + CANCEL_CHECK_SECONDS
    while (now := time.monotonic()) < deadline:
        if now >= next_check:
            if cancelled():
                raise CommandInterrupted("the command was cancelled")
            next_check = now + CANCEL_CHECK_SECONDS
        channel, data = channels.receive(min(deadline, next_check) - now) or (STDOUT, b"")
        if channel in output:
            output[channel].add(data)
        elif channel == OUTCOME and data:
            return CommandResult(exit_code_in(json.loads(data)), bytes(output[STDOUT]), bytes(output[STDERR]))
    return None


def exit_code_in(outcome: Json) -> int:
    if outcome.get("status") == "Success":
        return 0
    for cause in dig(outcome, "details", "causes") or []:
        if cause.get("reason") == "ExitCode":
            return int(cause["message"])
    message = outcome.get("message") or "the command failed without an exit code"
    failure: type[ClusterError] = (
        Invalid if "unable to start container process" in message else CommandInterrupted
    )
    raise failure(message)

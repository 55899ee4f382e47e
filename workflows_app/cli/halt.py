"""`pullcord halt`."""

import time
from contextlib import nullcontext
from typing import Annotated

import typer

from workflows_app.cli import describe, options, terminal
from workflows_app.cli.client import Client, server_url
from workflows_app.cli.exits import Exit
from workflows_app.cli.rescue import driving_the_undriven
from workflows_app.core.kube.marks import short_id
from workflows_app.core.kube.objects import Json


def _unfinished(client: Client) -> dict[str, Json]:
    return {run["id"]: run for run in client.each("runs", active="true") if not run["finishedAt"]}


def _awaited(client: Client, run: Json, deadline: float) -> Json:
    while not run["finishedAt"] and (left := deadline - time.monotonic()) > 0:
        run = client.call("GET", f"runs/{run['id']}", wait=f"{min(left, 30):.3f}")
    return run


def halt(
    release: Annotated[bool, typer.Option("--release", help="Allow runs again.")] = False,
    reason: Annotated[str, typer.Option(help="Kept with each run, and shown to whoever is refused.")] = "",
    context: options.KubeContext = None,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Abort every unfinished run, wait for their cleanup, and refuse new runs until released."""
    client = Client.connect()
    if release:
        terminal.show(output, client.call("DELETE", "halt"), "Runs are allowed.")
        return
    runs = _unfinished(client)
    state = client.call("POST", "halt", {"reason": reason})
    terminal.warn("The halt is stored: new runs are refused until `pullcord halt --release`.")
    runs |= _unfinished(client)
    with driving_the_undriven(list(runs), context) if runs and not server_url() else nullcontext():
        deadline = time.monotonic() + cleanup_timeout
        ended = [_awaited(client, run, deadline) for run in runs.values()]
    held = [run for run in client.each("runs", active="true") if run["cleanup"]["state"] == "held"]
    if output is options.Format.JSON:
        terminal.say_json({**state, "runs": ended, "held": held})
    else:
        for run in ended:
            terminal.say(describe.news(run, describe.status(run)))
        for run in held:
            stay = f"its objects stay until {run['cleanup']['heldUntil']}, as keepOnFailure asks"
            terminal.say(
                describe.news(run, f"{stay}. `pullcord abort {short_id(run['id'])}` removes them now.")
            )
    raise typer.Exit(Exit.SUCCEEDED if all(run["finishedAt"] for run in ended) else Exit.UNREACHABLE)

"""Commands that steer a run."""

from contextlib import nullcontext, suppress
from typing import Annotated

import typer

from workflows_app.cli import describe, explore, options, terminal
from workflows_app.cli.client import Client, NotThere, server_url
from workflows_app.cli.exits import CommandFailed, Exit
from workflows_app.cli.follow import follow, report
from workflows_app.cli.rescue import driving_the_undriven
from workflows_app.core.kube.marks import short_id

Step = Annotated[str | None, typer.Argument(help="A template's name or a node's id, if several are waiting.")]
Comment = Annotated[str, typer.Option(help="Kept with the answer.")]


def abort(
    run_id: options.RunId,
    reason: Annotated[str, typer.Option(help="Kept with the run.")] = "",
    force: Annotated[bool, typer.Option("--force", help="Cut onExit short.")] = False,
    context: options.KubeContext = None,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Stop a run or an exploration, and wait until the cluster confirms that it has left nothing."""
    client = Client.connect()
    try:
        run = client.run(run_id)
    except NotThere:
        with suppress(NotThere):
            explore.abort(run_id, reason, context, cleanup_timeout, output)
        raise
    run = client.call("POST", f"runs/{run['id']}/abort", {"reason": reason, "force": force})
    terminal.warn(f"The abort of run {short_id(run['id'])} is stored.")
    with nullcontext() if server_url() else driving_the_undriven([run["id"]], context):
        code = report(follow(client, run, output, cleanup_timeout, history=False), output)
    raise typer.Exit(code if code is Exit.UNREACHABLE else Exit.SUCCEEDED)


def pause_or_resume(
    command: typer.Context, run_id: options.RunId, output: options.Output = options.Format.TEXT
) -> None:
    client = Client.connect()
    run = client.call("POST", f"runs/{client.run(run_id)['id']}/{command.info_name}")
    terminal.show(output, run, describe.news(run, describe.status(run)))


def approve_or_reject(
    command: typer.Context,
    run_id: options.RunId,
    step: Step = None,
    comment: Comment = "",
    output: options.Output = options.Format.TEXT,
) -> None:
    client = Client.connect()
    route = f"runs/{client.run(run_id)['id']}/nodes"
    asking = [node for node in client.each(route, phase="Running") if node["reason"] == "AwaitingApproval"]
    meant = [node for node in asking if step in (None, node["template"], str(node["id"]))]
    if len(meant) != 1:
        choices = ", ".join(f"{node['id']} ({node['template']})" for node in asking)
        problem = (
            f"Name one of the waiting steps: {choices}." if asking else "No step is waiting for approval."
        )
        raise CommandFailed(problem)
    run = client.call("POST", f"{route}/{meant[0]['id']}/{command.info_name}", {"comment": comment})
    answer = "approved" if command.info_name == "approve" else "rejected"
    terminal.show(output, run, describe.news(run, f"{meant[0]['template']} is {answer}"))


def delete(run_id: options.RunId, output: options.Output = options.Format.TEXT) -> None:
    """Delete the record of a finished run, with its logs."""
    client = Client.connect()
    run = client.run(run_id)
    client.call("DELETE", f"runs/{run['id']}")
    terminal.show(output, run, describe.news(run, "deleted"))

"""`pullcord plan`, `pullcord halt` and `pullcord sweep`."""

import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from workflows_app import environment
from workflows_app.cli import describe, options, terminal
from workflows_app.cli.exits import CommandFailed, Exit
from workflows_app.cli.rescue import driving_the_undriven
from workflows_app.cli.start import connected, submission
from workflows_app.core.marks import short_id
from workflows_app.core.objects import Json

if TYPE_CHECKING:
    from workflows_app.cli.client import Client

app = typer.Typer()
_CANDIDATES_SHOWN = 5


def _planned_row(action: Json) -> list[str]:
    detail, pods = action["detail"], action["candidates"]
    if action["action"] == "hit":
        shown = ", ".join(pods[:_CANDIDATES_SHOWN]) + (", ..." if len(pods) > _CANDIDATES_SHOWN else "")
        detail += f"; {len(pods)} now: {shown}" if pods else "; none now"
    subject = f"{action['kind']} {action['name']}".strip()
    return list(
        map(terminal.one_line, (action["step"], action["action"], subject, action["namespace"], detail))
    )


def _print_plan(found: Json) -> None:
    if found["actions"]:
        header = ["STEP", "ACTION", "OBJECT", "NAMESPACE", "DETAIL"]
        terminal.say(terminal.table([header, *map(_planned_row, found["actions"])]))
    for label, lines in (("warning", found["warnings"]), ("problem", found["problems"])):
        for line in lines:
            terminal.say(f"{label}: {line}")
    simulated = ", on simulated nodes" if found["simulated"] else ""
    verdict = f"can run here{simulated}" if found["runnable"] else "would be refused"
    terminal.say(f"{found['name']} {verdict}. Nothing was changed.")


@app.command()
def plan(
    file: options.File,
    parameter: options.Parameters = None,
    namespace: options.Namespace = None,
    context: options.KubeContext = None,
    sandbox: options.UseSandbox = False,
    node: options.SandboxNode = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Show what a run would create, change and hit, and what is missing. Nothing is changed."""
    body = submission(file, parameter, namespace)
    with connected(context, sandbox, node, body["namespace"]) as client:
        found = client.call("POST", "plan", body)
    terminal.say_json(found) if output is options.Format.JSON else _print_plan(found)
    raise typer.Exit(Exit.SUCCEEDED if found["runnable"] else Exit.INVALID)


def _awaited(client: "Client", run: Json, deadline: float) -> Json:
    while not run["finishedAt"] and (left := deadline - time.monotonic()) > 0:
        run = client.call("GET", f"runs/{run['id']}", wait=f"{min(left, 30):.3f}")
    return run


@app.command()
def halt(
    release: Annotated[bool, typer.Option("--release", help="Allow runs again.")] = False,
    reason: Annotated[str, typer.Option(help="Kept with each run, and shown to whoever is refused.")] = "",
    context: options.KubeContext = None,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Abort every run, wait for their cleanup, and refuse new runs until released."""
    from workflows_app.cli.client import Client, server_url

    client, as_json = Client.connect(), output is options.Format.JSON
    if release:
        state = client.call("DELETE", "halt")
        terminal.say_json(state) if as_json else terminal.say("Runs are allowed.")
        return
    runs = {run["id"]: run for run in client.each("runs", active="true") if not run["finishedAt"]}
    state = client.call("POST", "halt", {"reason": reason})
    terminal.warn("The halt is stored: new runs are refused until `pullcord halt --release`.")
    runs |= {run["id"]: run for run in client.each("runs", active="true") if not run["finishedAt"]}
    with ExitStack() as stack:
        if runs and not server_url():
            stack.enter_context(driving_the_undriven(list(runs), context))
        deadline = time.monotonic() + cleanup_timeout
        ended = [_awaited(client, run, deadline) for run in runs.values()]
    if as_json:
        terminal.say_json({**state, "runs": ended})
    for run in [] if as_json else ended:
        terminal.say(f"Run {short_id(run['id'])} ({run['name']}): {describe.status(run)}")
    raise typer.Exit(Exit.SUCCEEDED if all(run["finishedAt"] for run in ended) else Exit.UNREACHABLE)


def _sandbox_kubeconfig() -> str:
    from workflows_app.sandbox.control import Sandbox

    if not (sandbox := Sandbox(environment.home())).is_up():
        raise CommandFailed("The sandbox is not up, so there is nothing to sweep.", Exit.INVALID)
    return str(sandbox.kubeconfig)


@app.command()
def sweep(
    everything: Annotated[
        bool, typer.Option("--all", help="Also revert faults that have not expired.")
    ] = False,
    namespaces: Annotated[
        bool, typer.Option("--namespaces", help="Also delete the ephemeral namespaces that have expired.")
    ] = False,
    namespace: Annotated[str, typer.Option("--namespace", "-n", help="Look only in this namespace.")] = "",
    context: options.KubeContext = None,
    sandbox: Annotated[bool, typer.Option("--sandbox", help="Sweep the sandbox that is up.")] = False,
    cleanup_timeout: options.CleanupTimeout = 60.0,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Revert the expired faults that dead runs left. It needs only a kubeconfig."""
    from workflows_app.cluster.connection import Cluster
    from workflows_app.services.faults.sweeper import Sweeper

    if sandbox and context:
        raise CommandFailed("Give either --sandbox or --context.", Exit.INVALID)
    cluster = Cluster(_sandbox_kubeconfig() if sandbox else None, context)
    terminal.warn(f"Context {cluster.context}, {f'namespace {namespace}' if namespace else 'all namespaces'}")
    sweeper = Sweeper(cluster, namespace, cleanup_timeout)
    found = [
        *sweeper.faults(everything),
        *sweeper.finalizers(everything),
        *(sweeper.namespaces() if namespaces else ()),
    ]
    entries = [
        {
            "apiVersion": each.ref.api_version,
            "kind": each.ref.kind,
            "namespace": each.ref.namespace,
            "name": each.ref.name,
            "what": each.what,
            "outcome": each.outcome,
            "message": each.message,
        }
        for each in found
    ]
    verified = not any(each.is_stuck for each in found)
    if output is options.Format.JSON:
        terminal.say_json({"verified": verified, "entries": entries})
    elif entries:
        columns = ("outcome", "kind", "namespace", "name", "what", "message")
        rows = [[terminal.one_line(entry[column]) for column in columns] for entry in entries]
        terminal.say(terminal.table([[column.upper() for column in columns], *rows]))
    else:
        terminal.say("There is nothing to sweep.")
    raise typer.Exit(Exit.SUCCEEDED if verified else Exit.UNREACHABLE)

"""`pullcord run` and `pullcord rerun`."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from workflows_app.cli import options, startup, terminal
from workflows_app.cli.exits import CommandFailed, Exit
from workflows_app.core.objects import Json

if TYPE_CHECKING:
    from workflows_app.cli.client import Client


def _parameters(assignments: list[str]) -> dict[str, str]:
    if any("=" not in assignment for assignment in assignments):
        raise CommandFailed("Each -p must look like name=value.", Exit.INVALID)
    return dict(assignment.split("=", 1) for assignment in assignments)


def _start(
    submit: Callable[["Client"], Json],
    namespace: str | None,
    *,
    context: str | None,
    sandbox: bool,
    node: str | None,
    detach: bool,
    cleanup_timeout: float,
    output: options.Format,
) -> None:
    from workflows_app.cli.client import Client, server_url
    from workflows_app.cli.follow import Interrupts, follow, report
    from workflows_app.core.marks import short_id

    if server_url() and (sandbox or context or node):
        raise CommandFailed("With PULLCORD_URL set, the server decides which cluster is used.", Exit.INVALID)
    if detach and not server_url():
        raise CommandFailed(
            "--detach needs a server: start `pullcord serve` and set PULLCORD_URL.", Exit.INVALID
        )
    client = Client.connect()
    with ExitStack() as stack:
        if sandbox:
            terminal.warn(f"Context {startup.SANDBOX_CONTEXT}, namespace {namespace or 'default'}")
        if not server_url():
            stack.enter_context(startup.on_cluster(context, one_shot=True, sandbox=sandbox, node=node))
        if not sandbox:
            place = client.call("GET", "session")
            terminal.warn(f"Context {place['context']}, namespace {namespace or place['namespace']}")
        if not server_url():
            stack.enter_context(startup.engine())
        interrupts = Interrupts(client)
        stack.enter_context(interrupts.caught())
        run = submit(client)
        if detach and not interrupts.received:
            terminal.say_json(run) if output is options.Format.JSON else terminal.say(run["id"])
            return
        interrupts.aim_at(run["id"])
        simulated = ", on simulated nodes" if run["simulated"] else ""
        terminal.warn(
            f"Run {short_id(run['id'])} of {run['name']} in namespace {run['namespace']}{simulated}"
        )
        code = report(follow(client, run, output, cleanup_timeout, interrupts), output)
    raise typer.Exit(code)


def run(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A workflow file; - is standard input.")],
    parameter: Annotated[
        list[str] | None, typer.Option("--parameter", "-p", metavar="NAME=VALUE", help="May be repeated.")
    ] = None,
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", help="Where to run.")] = None,
    context: options.KubeContext = None,
    sandbox: options.UseSandbox = False,
    node: options.SandboxNode = None,
    detach: options.Detach = False,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Run a workflow and clean up after it. Ctrl-C aborts it, and waits for the cleanup."""
    from workflows_app.cli.files import load_file
    from workflows_app.core.language.loader import dump
    from workflows_app.core.language.parameters import bind

    definition, given = load_file(file), _parameters(parameter or [])
    bind(definition, given)
    body = {"source": dump(definition), "namespace": namespace, "parameters": given}
    _start(
        lambda client: client.call("POST", "runs", body),
        namespace or definition.namespace,
        context=context,
        sandbox=sandbox,
        node=node,
        detach=detach,
        cleanup_timeout=cleanup_timeout,
        output=output,
    )


def rerun(
    run_id: options.RunId,
    context: options.KubeContext = None,
    node: options.SandboxNode = None,
    detach: options.Detach = False,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Run the same revision again, with the same parameters."""
    from workflows_app.cli.client import Client, server_url

    earlier = Client.connect().run(run_id)
    _start(
        lambda client: client.call("POST", f"runs/{earlier['id']}/rerun"),
        earlier["submittedTo"],
        context=context,
        sandbox=earlier["sandboxed"] and not server_url(),
        node=node,
        detach=detach,
        cleanup_timeout=cleanup_timeout,
        output=output,
    )

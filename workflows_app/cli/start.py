"""`pullcord run` and `pullcord rerun`."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

import typer

from workflows_app.cli import options, startup, terminal
from workflows_app.cli.exits import CommandFailed, Exit
from workflows_app.core.objects import Json

if TYPE_CHECKING:
    from workflows_app.cli.client import Client


@dataclass(frozen=True)
class How:
    context: str | None
    sandbox: bool
    node: str | None
    detach: bool
    cleanup_timeout: float
    output: options.Format


def parse_parameters(assignments: list[str] | None) -> dict[str, str]:
    if any("=" not in assignment for assignment in assignments or []):
        raise CommandFailed("Each -p must look like name=value.", Exit.INVALID)
    return dict(assignment.split("=", 1) for assignment in assignments or [])


def submission(file: str, assignments: list[str] | None, namespace: str | None) -> Json:
    """A file as a server takes it: checked, with its manifests inlined and its charts rendered."""
    from workflows_app.cli.files import load_file
    from workflows_app.cli.rendering import rendered
    from workflows_app.core.language.loader import dump
    from workflows_app.core.language.parameters import bind

    definition, given = load_file(file), parse_parameters(assignments)
    namespace = namespace or definition.namespace
    definition = rendered(definition, bind(definition, given), namespace, file)
    return {"source": dump(definition), "namespace": namespace, "parameters": given}


def start_and_follow(submit: Callable[["Client"], Json], namespace: str | None, how: How) -> None:
    from workflows_app.cli.client import Client, server_url
    from workflows_app.cli.follow import Interrupts, follow, report
    from workflows_app.core.marks import short_id

    if server_url() and (how.sandbox or how.context or how.node):
        raise CommandFailed("With PULLCORD_URL set, the server decides which cluster is used.", Exit.INVALID)
    if how.detach and not server_url():
        advice = "start `pullcord serve` and set PULLCORD_URL"
        raise CommandFailed(f"--detach needs a server: {advice}.", Exit.INVALID)
    client = Client.connect()
    with ExitStack() as stack:
        if how.sandbox:
            terminal.warn(f"Context {startup.SANDBOX_CONTEXT}, namespace {namespace or 'default'}")
        if not server_url():
            stack.enter_context(
                startup.on_cluster(how.context, one_shot=True, sandbox=how.sandbox, node=how.node)
            )
        if not how.sandbox:
            place = client.call("GET", "session")
            terminal.warn(f"Context {place['context']}, namespace {namespace or place['namespace']}")
        if not server_url():
            stack.enter_context(startup.engine())
        interrupts = Interrupts(client)
        stack.enter_context(interrupts.caught())
        run = submit(client)
        if how.detach and not interrupts.received:
            terminal.say_json(run) if how.output is options.Format.JSON else terminal.say(run["id"])
            return
        interrupts.aim_at(run["id"])
        simulated = ", on simulated nodes" if run["simulated"] else ""
        terminal.warn(
            f"Run {short_id(run['id'])} of {run['name']} in namespace {run['namespace']}{simulated}"
        )
        code = report(follow(client, run, how.output, how.cleanup_timeout, interrupts), how.output)
    raise typer.Exit(code)


def run(
    file: options.File,
    parameter: options.Parameters = None,
    namespace: options.Namespace = None,
    context: options.KubeContext = None,
    sandbox: options.UseSandbox = False,
    node: options.SandboxNode = None,
    detach: options.Detach = False,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Run a workflow and clean up after it. Ctrl-C aborts it, and waits for the cleanup."""
    body = submission(file, parameter, namespace)
    how = How(context, sandbox, node, detach, cleanup_timeout, output)
    start_and_follow(lambda client: client.call("POST", "runs", body), body["namespace"], how)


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
    how = How(context, earlier["sandboxed"] and not server_url(), node, detach, cleanup_timeout, output)
    start_and_follow(
        lambda client: client.call("POST", f"runs/{earlier['id']}/rerun"), earlier["submittedTo"], how
    )

"""`pullcord explore`, and the commands about explorations."""

import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from workflows_app.cli import exploration_views as views
from workflows_app.cli import options, terminal
from workflows_app.cli.client import Client, route_of, server_url
from workflows_app.cli.cluster_choice import connected
from workflows_app.cli.exits import CommandFailed, Exit
from workflows_app.cli.exploration_files import Application, Outputs, baseline_from, script_from
from workflows_app.cli.follow import await_exploration
from workflows_app.cli.rescue import driving_the_undriven
from workflows_app.cli.start import driving
from workflows_app.core.kube.marks import short_id
from workflows_app.core.kube.objects import Json

app = typer.Typer(no_args_is_help=True, help="Explorations that `pullcord explore` has started.")
ExplorationId = Annotated[
    str, typer.Argument(metavar="ID", help="An exploration's id, or enough of its start.")
]
Out = Annotated[
    str | None, typer.Option(metavar="DIR", help="Write report.html, and each finding's replay and patch.")
]


def _slo(text: str) -> Json:
    pairs = [part.strip().partition("=") for part in text.split(",") if part.strip()]
    if not all(is_pair for _, is_pair, _ in pairs):
        raise CommandFailed("--slo takes limits such as errorRate=0.01,p95=500ms,recoverWithin=1m.")
    slo: Json = {name.strip(): value.strip() for name, _, value in pairs}
    if (share := slo.get("errorRate")) is not None:
        try:
            slo["errorRate"] = float(share.removesuffix("%")) / (100 if share.endswith("%") else 1)
        except ValueError:
            raise CommandFailed(f"errorRate must be a share such as 0.01 or 1%, not {share!r:.40}.") from None
    return slo


def _confirm(plan: Json, namespace: str) -> None:
    terminal.warn(views.plan(plan))
    if not (sys.stdin and sys.stdin.isatty()):
        raise CommandFailed(f"This would break what runs in {namespace}. Add --yes to go ahead.")
    if not typer.confirm(f"This breaks what runs in {namespace}, one thing at a time. Go ahead?", err=True):
        raise typer.Exit(Exit.ABORTED)


def _conclude(client: Client, exploration: Json, outputs: Outputs, output: options.Format) -> Exit:
    written = outputs.write(client, exploration)
    if output is options.Format.JSON:
        terminal.say_json(exploration)
    write = terminal.warn if output is options.Format.JSON else terminal.say
    write(views.summary(exploration, outputs.folder if written else None))
    return views.exit_for(exploration) or (Exit.SUCCEEDED if written else Exit.UNREACHABLE)


def explore(
    file: Annotated[
        list[str] | None,
        typer.Option(
            "--file",
            "-f",
            metavar="PATH",
            help="Manifests, a chart or a kustomization, to explore a copy of.",
        ),
    ] = None,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Without -f, the live namespace to explore.")
    ] = None,
    url: Annotated[
        list[str] | None,
        typer.Option("--url", metavar="URL", help="What to request, as a pod would. May be repeated."),
    ] = None,
    script: Annotated[str | None, typer.Option(metavar="FILE", help="A k6 script, instead of --url.")] = None,
    rate: Annotated[float, typer.Option(help="Requests a second.")] = 20,
    slo: Annotated[
        str,
        typer.Option(
            metavar="LIMITS", help="Such as errorRate=0.01,p95=500ms. By default, from the baseline."
        ),
    ] = "",
    budget: Annotated[
        float | None,
        typer.Option(
            parser=options.as_seconds, metavar="DURATION", help="Start no experiment after this long."
        ),
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="An action or a workload to leave out. May be repeated."),
    ] = None,
    plan: Annotated[bool, typer.Option("--plan", help="Only list the experiments.")] = False,
    fix: Annotated[bool, typer.Option("--fix", help="Try each patch on the copy.")] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Do not ask before breaking a live namespace.")
    ] = False,
    out: Out = None,
    junit: options.Junit = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="ID|FILE", help="Fail only on findings that this exploration, or its -o json, lacks."
        ),
    ] = None,
    context: options.KubeContext = None,
    sandbox: options.UseSandbox = False,
    node: options.SandboxNode = None,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Find out how an application fails, and what stops each failure.

    \b
      pullcord explore -f k8s/ --url http://shop/
      pullcord explore -n staging --script checkout.js
    """
    if not (file or namespace):
        raise CommandFailed("Give -f with the manifests, to explore a copy, or -n with a live namespace.")
    if bool(url) == bool(script):
        raise CommandFailed("Give either --url or --script: the requests that your users make.")
    application, outputs = Application(file or []), Outputs(out, junit)
    body: Json = {"namespace": namespace, "rate": rate, "slo": _slo(slo), "budget": budget, "fix": fix}
    body |= {"skip": skip or [], "baseline": baseline_from(baseline)}
    body |= script_from(script) if script else {"urls": url}
    if plan:
        with connected(context, sandbox, node, namespace) as client:
            planned = client.call("POST", "explorations/plan", body | application.body_for(client, namespace))
        terminal.show(output, planned, views.plan(planned))
        return
    outputs.check()
    with driving(context, sandbox, node, namespace) as (client, interrupts):
        body |= application.body_for(client, namespace)
        if namespace and not (file or yes):
            with interrupts.suspended():
                _confirm(client.call("POST", "explorations/plan", body), namespace)
        exploration = client.call("POST", "explorations", body)
        interrupts.aim_at(exploration["id"], "explorations")
        place = f"the live namespace {namespace}" if exploration["live"] else "a copy"
        terminal.warn(f"Exploration {short_id(exploration['id'])} of {exploration['name']}, on {place}")
        progress = views.Progress(terminal.warn if output is options.Format.JSON else terminal.say)
        exploration = await_exploration(client, exploration, progress.show, cleanup_timeout, interrupts)
        code = _conclude(client, exploration, outputs, output)
    raise typer.Exit(code)


@app.command("list")
def list_explorations(output: options.Output = options.Format.TEXT) -> None:
    """List explorations, the newest first."""
    found = Client.connect().call("GET", "explorations")["results"]
    terminal.show_list(output, found, views.listing(found))


@app.command()
def get(
    exploration_id: ExplorationId,
    out: Out = None,
    junit: options.Junit = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Show an exploration's findings so far."""
    client, outputs = Client.connect(), Outputs(out, junit)
    exploration = client.call("GET", route_of("explorations", exploration_id))
    outputs.check()
    written = outputs.write(client, exploration)
    terminal.show(output, exploration, views.summary(exploration, outputs.folder if written else None))
    raise typer.Exit(Exit.SUCCEEDED if written else Exit.UNREACHABLE)


@app.command()
def abort(
    exploration_id: ExplorationId,
    reason: Annotated[str, typer.Option(help="Kept with the exploration.")] = "",
    context: options.KubeContext = None,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Stop an exploration, and wait until the cluster confirms that it has left nothing."""
    client = Client.connect()
    exploration = client.call("POST", f"{route_of('explorations', exploration_id)}/abort", {"reason": reason})
    with nullcontext() if server_url() else driving_the_undriven(exploration["activeRuns"], context):
        exploration = await_exploration(client, exploration, lambda _: None, cleanup_timeout)
    terminal.show(output, exploration, views.summary(exploration, None))
    raise typer.Exit(Exit.SUCCEEDED if exploration["finishedAt"] else Exit.UNREACHABLE)


@app.command()
def delete(exploration_id: ExplorationId) -> None:
    """Delete the record of a finished exploration, with its runs."""
    Client.connect().call("DELETE", route_of("explorations", exploration_id))

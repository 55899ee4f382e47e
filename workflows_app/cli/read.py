"""Commands that only read."""

import sys
import time
from typing import Annotated

import typer

from workflows_app.cli import describe, load_views, options, terminal
from workflows_app.cli.client import Client
from workflows_app.cli.cluster_choice import use_cluster
from workflows_app.cli.follow import conclude, follow
from workflows_app.cli.reports import Reports
from workflows_app.core.base.moments import parse_moment
from workflows_app.core.base.wording import SIMULATED
from workflows_app.core.kube.marks import short_id
from workflows_app.core.kube.objects import Json


def list_runs(
    namespace: options.Namespace = None,
    phase: Annotated[str | None, typer.Option(help="Such as Running or Failed.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=5000, help="The most runs to show.")] = 50,
    output: options.Output = options.Format.TEXT,
) -> None:
    """List runs, newest first."""
    page = Client.connect().call(
        "GET", "runs", namespace=namespace, phase=phase and phase.capitalize(), limit=limit
    )
    if output is options.Format.JSON:
        terminal.say_json(page)
    elif page["results"]:
        header = ["ID", "NAME", "NAMESPACE", "PHASE", "AGE", "TOOK", "JOBS", "CLEANUP"]
        terminal.say(terminal.table([header, *map(_row, page["results"])]))
        if any(run.get("unattended") for run in page["results"]):
            terminal.warn(describe.unattended("ID"))
    else:
        terminal.warn(
            "No run matches." if namespace or phase else "No runs yet. Start one with `pullcord run FILE`."
        )


def _row(run: Json) -> list[str]:
    phase = (
        run["phase"]
        + describe.with_warnings(run)
        + " (paused)" * run["paused"]
        + " (simulated)" * run["simulated"]
        + describe.NO_PROCESS * run.get("unattended", False)
    )
    age = describe.span(round(time.time() - parse_moment(run["createdAt"])))
    name = run["name"] + " (deletion)" * run.get("deletion", False)
    known = [short_id(run["id"]), name, run["namespace"], phase, age]
    return [*known, describe.took(run), describe.job_counts(run["jobs"]), run["cleanup"]["state"]]


def get(run_id: options.RunId, output: options.Output = options.Format.TEXT) -> None:
    """Show a run with its steps and its receipt."""
    run = Client.connect().whole_run(run_id)
    if output is options.Format.JSON:
        terminal.say_json(run)
        return
    origin = f", a rerun of {short_id(run['rerunOf'])}" if run.get("rerunOf") else ""
    terminal.say(
        f"{describe.verdict(run)}\nNamespace {run['namespace']}, revision {run['revision']}{origin}\n"
    )
    if run.get("unattended"):
        terminal.say(f"{describe.unattended(short_id(run['id']))}\n")
    terminal.say("\n".join([describe.tree(run["nodes"]), *load_views.tables(run["nodes"])]).rstrip())
    if run["cleanup"]["state"] != "pending":
        terminal.say(f"\n{describe.receipt(run['receipt'])}")


def watch(
    run_id: options.RunId,
    junit: options.Junit = None,
    report: options.Report = None,
    artifacts: options.Artifacts = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Follow a run until it ends, and exit as `run` would. Ctrl-C leaves the run alone."""
    client, reports = Client.connect(), Reports(junit, report, artifacts)
    reports.check()
    ended = follow(client, client.run(run_id), output, cleanup_timeout=None)
    raise typer.Exit(conclude(client, ended, output, reports))


def logs(
    run_id: options.RunId,
    step: Annotated[str | None, typer.Argument(help="A template's name or a node's id.")] = None,
    context: options.KubeContext = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Print what the run's containers wrote. Logs outlast their pods."""
    client = Client.connect()
    run = client.run(run_id)
    use_cluster(client, context, run["sandboxed"])
    entries = list(client.each(f"runs/{run['id']}/logs", step=step))
    if output is options.Format.JSON:
        terminal.say_json({"results": entries, "next": None})
        return
    if run["simulated"]:
        terminal.warn(SIMULATED)
    written = [entry for entry in entries if entry["text"]]
    for entry in written:
        if len(written) > 1:
            terminal.say(f"==> {entry['template']}: {entry['pod']}/{entry['container']} <==")
        # A pipe gets the log as it was written.
        terminal.say(entry["text"].removesuffix("\n"), verbatim=not sys.stdout.isatty())
    if not written:
        terminal.warn("No container has written anything.")


def receipt(run_id: options.RunId, output: options.Output = options.Format.TEXT) -> None:
    """Show all that a run did to the cluster, and what became of it."""
    client = Client.connect()
    document = client.call("GET", f"runs/{client.run(run_id)['id']}/receipt")
    terminal.show(output, document, describe.receipt(document, every_entry=True))

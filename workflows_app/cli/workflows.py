"""`pullcord workflow`: stored workflows, their revisions and what they keep."""

from typing import Annotated

import typer

from workflows_app.cli import options, parameters, start, terminal
from workflows_app.cli.client import Client, segment
from workflows_app.cli.cluster_choice import connect
from workflows_app.cli.compare import baseline_from
from workflows_app.cli.reports import Reports
from workflows_app.core.kube.marks import short_id
from workflows_app.core.kube.objects import Json

app = typer.Typer(help="Stored workflows, their revisions and what they keep.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="The workflow's name.")]


def _route(client: Client, namespace: str | None, name: str) -> str:
    home = namespace or client.call("GET", "session")["namespace"]
    return f"workflows/{segment('namespaces', home)}/{segment('workflows', name)}"


def _last_run(subject: Json) -> str:
    run = subject["lastRun"]
    return f"{run['phase']} ({short_id(run['id'])})" if run else "never run"


@app.command()
def apply(
    file: options.File,
    parameter: options.Parameters = None,
    param_file: options.ParameterFiles = None,
    param_env: options.ParameterVariables = None,
    namespace: options.Namespace = None,
    context: options.KubeContext = None,
    sandbox: options.RunningSandbox = False,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Store a file as the workflow's head revision, without running it. A server then follows its cron."""
    submission = start.Submission(file, parameters.gather(parameter, param_file, param_env), namespace)
    client = connect(context, sandbox)
    stored = client.call("POST", "workflows", submission.body_for(client))
    words = f"Workflow {stored['name']} in {stored['namespace']} is at revision {stored['revision']}."
    if stored["cron"]:
        words += f" A server will run it next at {stored['cron']['nextAt']}."
    terminal.show(output, stored, words)


@app.command("list")
def list_workflows(namespace: options.Namespace = None, output: options.Output = options.Format.TEXT) -> None:
    """List the stored workflows. Every run stores its workflow."""
    found = list(connect().each("workflows", namespace=namespace))
    rows = [
        [
            each["namespace"],
            each["name"],
            str(each["revision"]),
            str(each["kept"]),
            _last_run(each),
            each["cron"]["nextAt"] if each["cron"] else "",
        ]
        for each in found
    ]
    header = ["NAMESPACE", "NAME", "REVISION", "KEPT", "LAST RUN", "NEXT RUN"]
    terminal.show_list(output, found, terminal.table([header, *rows]))


def _describe(workflow: Json) -> str:
    revisions = [
        [
            f"{each['number']}{' (head)' * (each['number'] == workflow['revision'])}",
            each["createdAt"],
            _last_run(each),
        ]
        for each in workflow["revisions"]
    ]
    kept = [
        [
            f"{each['kind']} {each['name']}",
            each["namespace"],
            f"revision {tracker['revision']}" if tracker["revision"] else "the workflow",
        ]
        for tracker in workflow["trackers"]
        for each in tracker["resources"]
    ]
    drift = [
        [
            each["at"],
            f"{each['kind']} {each['name']}",
            each["action"],
            terminal.one_line(" ".join([*(field["path"] for field in each["diff"]), each["message"]])),
        ]
        for each in workflow["drift"]
    ]
    cron, columns = workflow["cron"], ("schedule", "timezone", "revision", "storedBy", "nextAt", "message")
    schedule = [[terminal.one_line(str(cron[column])) for column in columns]] if cron else []
    sections = [
        (["SCHEDULE", "TIME ZONE", "REVISION", "STORED BY", "NEXT RUN", "LAST SLOT"], schedule),
        (["REVISION", "CREATED", "LAST RUN"], revisions),
        (["KEPT OBJECT", "NAMESPACE", "KEPT BY"], kept),
        (["DRIFT", "OBJECT", "ACTION", ""], drift),
    ]
    return "\n\n".join(terminal.table([header, *rows]) for header, rows in sections if rows)


@app.command()
def get(
    name: Name,
    namespace: options.Namespace = None,
    context: options.KubeContext = None,
    sandbox: options.RunningSandbox = False,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Show a workflow's schedule and revisions, the objects it keeps and its latest drift."""
    client = connect(context, sandbox)
    route = _route(client, namespace, name)
    workflow = client.call("GET", route) | {
        part: list(client.each(f"{route}/{part}")) for part in ("revisions", "trackers")
    }
    workflow["drift"] = client.call("GET", f"{route}/drift", limit=20)["results"]
    terminal.show(output, workflow, _describe(workflow))


@app.command()
def diff(
    name: Name,
    old: Annotated[int, typer.Argument(metavar="FROM", min=1, help="A revision's number.")],
    new: Annotated[int | None, typer.Argument(metavar="[TO]", min=1, help="By default the head.")] = None,
    namespace: options.Namespace = None,
    context: options.KubeContext = None,
    sandbox: options.RunningSandbox = False,
) -> None:
    """Show how two revisions differ."""
    client = connect(context, sandbox)
    route = f"{_route(client, namespace, name)}/diff"
    text = client.call("GET", route, None, **{"from": old, "to": new})["diff"]
    terminal.say(text.removesuffix("\n") or "They differ in nothing that can be shown.")


@app.command()
def run(
    name: Name,
    parameter: options.Parameters = None,
    param_file: options.ParameterFiles = None,
    param_env: options.ParameterVariables = None,
    namespace: options.Namespace = None,
    context: options.KubeContext = None,
    sandbox: options.UseSandbox = False,
    detach: options.Detach = False,
    junit: options.Junit = None,
    report: options.Report = None,
    baseline: options.Baseline = None,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Run a stored workflow's head revision."""
    body = {
        "workflow": name,
        "namespace": namespace,
        "parameters": parameters.gather(parameter, param_file, param_env),
        "baseline": baseline_from(baseline),
    }
    how = start.How(context, sandbox, None, detach, cleanup_timeout, output, Reports(junit, report))
    start.start_and_follow(lambda client: client.call("POST", "runs", body), namespace, how)


@app.command()
def rollback(
    name: Name,
    revision: Annotated[
        int | None, typer.Argument(min=1, help="By default the last good one before the head.")
    ] = None,
    namespace: options.Namespace = None,
    context: options.KubeContext = None,
    sandbox: options.UseSandbox = False,
    detach: options.Detach = False,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Run an earlier revision."""

    def submit(client: Client) -> Json:
        run = client.call("POST", f"{_route(client, namespace, name)}/rollback", {"revision": revision})
        if "notice" in run:
            terminal.warn(run["notice"])
        return run

    start.start_and_follow(
        submit, namespace, start.How(context, sandbox, None, detach, cleanup_timeout, output)
    )


@app.command()
def delete(
    name: Name,
    namespace: options.Namespace = None,
    context: options.KubeContext = None,
    sandbox: options.UseSandbox = False,
    detach: options.Detach = False,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Delete a workflow and everything that it still keeps. Its runs stay on record."""
    how = start.How(context, sandbox, None, detach, cleanup_timeout, output)
    start.start_and_follow(
        lambda client: client.call("DELETE", _route(client, namespace, name)), namespace, how
    )

"""`pullcord run` and `pullcord rerun`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import typer

from workflows_app.cli import options, parameters, startup, terminal
from workflows_app.cli.client import Client, server_url
from workflows_app.cli.cluster_choice import connected
from workflows_app.cli.compare import baseline_from
from workflows_app.cli.exits import CommandFailed
from workflows_app.cli.reports import Reports
from workflows_app.core.kube.marks import short_id
from workflows_app.core.kube.objects import Json

if TYPE_CHECKING:
    from workflows_app.cli.follow import Interrupts


@dataclass(frozen=True)
class How:
    context: str | None
    sandbox: bool
    node: str | None
    detach: bool
    cleanup_timeout: float
    output: options.Format
    reports: Reports = field(default_factory=Reports)


class Submission:
    """A file, which is checked before any cluster is asked."""

    def __init__(self, file: str, given: dict[str, str], namespace: str | None) -> None:
        from workflows_app.cli.files import load_file
        from workflows_app.cli.rendering import Rendering
        from workflows_app.core.language.parameters import bind

        definition = load_file(file)
        self.namespace, self.has_cron = namespace or definition.namespace, "cron" in definition.spec
        self.remarks: list[str] = []  # known once the body is made
        self._given, self._rendering = given, Rendering(definition, bind(definition, given), file)

    def body_for(self, client: Client) -> Json:
        """As a server takes it: with its manifests inlined, and its charts rendered for that cluster."""
        from workflows_app.core.language.loader import dump
        from workflows_app.core.language.remarks import remarks_on

        definition = self._rendering.finished(client, self.namespace)
        self.remarks = remarks_on(definition)
        return {"source": dump(definition), "namespace": self.namespace, "parameters": self._given}


@contextmanager
def own_engine(client: Client) -> Iterator[None]:
    from workflows_app.services.automation.deliveries import await_first_attempts

    with startup.engine(client.driver):
        yield
        for complaint in await_first_attempts(client.driver):
            terminal.warn(complaint)


@contextmanager
def driving(
    context: str | None, sandbox: bool, node: str | None, namespace: str | None
) -> Iterator[tuple[Client, "Interrupts"]]:
    """Runs can be submitted within: to the server, or else to an engine in this process."""
    from workflows_app.cli.follow import Interrupts

    with (
        connected(context, sandbox, node, namespace) as client,
        nullcontext() if server_url() else own_engine(client),
        (interrupts := Interrupts(client)).caught(),
    ):
        yield client, interrupts


def announce(run: Json) -> None:
    simulated = ", on simulated nodes" if run["simulated"] else ""
    terminal.warn(f"Run {short_id(run['id'])} of {run['name']} in namespace {run['namespace']}{simulated}")


def start_and_follow(submit: Callable[[Client], Json], namespace: str | None, how: How) -> None:
    from workflows_app.cli.follow import conclude, follow

    if how.detach and not server_url():
        advice = "start `pullcord serve` and set PULLCORD_URL"
        raise CommandFailed(f"--detach needs a server: {advice}.")
    if how.detach and how.reports.wanted:
        raise CommandFailed("With --detach, give --junit and --report to `pullcord watch`.")
    if how.detach and how.reports.artifacts is not None:
        raise CommandFailed("With --detach, give --artifacts to `pullcord watch`.")
    how.reports.check()
    with driving(how.context, how.sandbox, how.node, namespace) as (client, interrupts):
        run = submit(client)
        if how.detach and not interrupts.received:
            terminal.say_json(run) if how.output is options.Format.JSON else terminal.say(run["id"])
            return
        interrupts.aim_at(run["id"])
        announce(run)
        ended = follow(client, run, how.output, how.cleanup_timeout, interrupts)
        code = conclude(client, ended, how.output, how.reports)
    raise typer.Exit(code)


def run(
    file: options.File,
    parameter: options.Parameters = None,
    param_file: options.ParameterFiles = None,
    param_env: options.ParameterVariables = None,
    namespace: options.Namespace = None,
    context: options.KubeContext = None,
    sandbox: options.UseSandbox = False,
    node: options.SandboxNode = None,
    detach: options.Detach = False,
    junit: options.Junit = None,
    report: options.Report = None,
    artifacts: options.Artifacts = None,
    baseline: options.Baseline = None,
    strict: options.Strict = False,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Run a workflow and clean up after it. Ctrl-C aborts it, and waits for the cleanup."""
    submission = Submission(file, parameters.gather(parameter, param_file, param_env), namespace)
    body: Json = {"baseline": baseline_from(baseline)}
    if strict:  # an earlier release's server refuses the field
        body["strict"] = True
    how = How(context, sandbox, node, detach, cleanup_timeout, output, Reports(junit, report, artifacts))

    def submit(client: Client) -> Json:
        if submission.has_cron:
            terminal.warn("This runs it once. `pullcord workflow apply` puts it on its schedule.")
        started = client.call("POST", "runs", submission.body_for(client) | body)
        for remark in submission.remarks:
            terminal.warn(f"Note: {terminal.one_line(remark)}.")
        return started

    start_and_follow(submit, submission.namespace, how)


def rerun(
    run_id: options.RunId,
    context: options.KubeContext = None,
    node: options.SandboxNode = None,
    detach: options.Detach = False,
    junit: options.Junit = None,
    report: options.Report = None,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Run the same revision again, with the same parameters and baseline."""

    earlier = Client.connect().run(run_id)
    how = How(
        context,
        earlier["sandboxed"] and not server_url(),
        node,
        detach,
        cleanup_timeout,
        output,
        Reports(junit, report),
    )
    start_and_follow(
        lambda client: client.call("POST", f"runs/{earlier['id']}/rerun"), earlier["submittedTo"], how
    )

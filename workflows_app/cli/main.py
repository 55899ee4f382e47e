import gc
import logging
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from io import TextIOWrapper
from typing import Annotated

import typer

from workflows_app.cli import (
    act,
    artifacts,
    audit,
    compare,
    convert,
    doctor,
    explore,
    fault,
    halt,
    keeper,
    lint,
    plan,
    plugins,
    queues,
    read,
    sandbox,
    serve,
    start,
    startup,
    sweep,
    terminal,
    tokens,
    users,
    workflows,
)
from workflows_app.cli.exits import CommandFailed, Exit, how_to_grant
from workflows_app.config import environment

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        terminal.say(f"pullcord {version('pullcord')}")
        raise typer.Exit


@app.callback()
def pullcord(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Experiments on Kubernetes that you can always stop and that always clean up."""
    plugins.load()


def _add(*commands: Callable[..., None]) -> None:
    for command in commands:
        app.command()(command)


def _add_as(command: Callable[..., None], **summaries: str) -> None:
    """One function under several names. Its `typer.Context` says which was typed."""
    for name, summary in summaries.items():
        app.command(name, help=summary)(command)


_add(explore.explore, serve.serve, start.run, start.rerun, plan.plan, lint.lint, convert.convert, lint.schema)
app.command("list")(read.list_runs)
_add(
    read.get, read.watch, read.logs, artifacts.artifacts, read.receipt, compare.compare, act.abort, halt.halt
)
_add_as(
    act.pause_or_resume,
    pause="Start no new steps. Running steps go on, and their deadlines hold.",
    resume="Let a paused run go on.",
)
_add_as(
    act.approve_or_reject,
    approve="Approve the step that is waiting for it.",
    reject="Reject the step that is waiting for approval, which fails it.",
)
_add(act.delete, keeper.abandon, keeper.gc, sweep.sweep, audit.audit, doctor.doctor, serve.web)
_add_as(
    serve.worker_or_watcher,
    worker="Production role: decides and acts for runs.",
    watcher="Production role: passes the cluster's events on to runs.",
)
_add(serve.migrate)
app.add_typer(fault.app, name="fault")
app.add_typer(explore.app, name="exploration")
app.add_typer(users.app, name="user")
app.add_typer(queues.app, name="queue")
app.add_typer(workflows.app, name="workflow")
app.add_typer(tokens.app, name="token")
app.add_typer(sandbox.app, name="sandbox")


def explain(error: Exception) -> CommandFailed:
    from django.db import Error as DatabaseError

    from workflows_app.cluster.errors import ClusterError
    from workflows_app.core.language.source.problems import InvalidWorkflow
    from workflows_app.sandbox.errors import SandboxError
    from workflows_app.services.store.refusals import Refusal

    match error:
        case CommandFailed():
            return error
        case InvalidWorkflow() | Refusal() | environment.BadSetting():
            return CommandFailed(str(error), Exit.INVALID)
        case SandboxError():
            return CommandFailed(str(error), Exit.UNREACHABLE)
        case DatabaseError():
            from workflows_app.services.process import failures

            return CommandFailed(f"The database cannot be used: {failures.explain(error)}", Exit.UNREACHABLE)
        case ClusterError():
            return CommandFailed(f"The cluster cannot be used: {error}", Exit.UNREACHABLE)
    with suppress(environment.BadSetting):
        startup.log_to_file()
        logging.getLogger(__name__).error("the command failed", exc_info=error)
    where = f"The details are in {environment.home() / startup.LOG_NAME}."
    return CommandFailed(
        f"pullcord failed unexpectedly: {type(error).__name__}: {error}. {where}", Exit.UNREACHABLE
    )


def _exit_code() -> int:
    try:
        app()
    except SystemExit as done:
        interrupted = done.code == 130
        return Exit.ABORTED if interrupted else int(done.code or 0)
    except KeyboardInterrupt:
        return Exit.ABORTED
    except Exception as error:
        failure = explain(error)
        terminal.warn(str(failure))
        if rules := failure.missing_rules:
            terminal.warn(how_to_grant(rules))
        if re.search(r" (-o ?|--output[ =])json( |$)", " ".join(sys.argv)):
            more = {"missingRules": rules} if rules else {}
            terminal.say_json({"error": str(failure), "exitCode": failure.code, **more})
        return failure.code
    return Exit.SUCCEEDED


def trim_start_up() -> None:
    # Imports and large files make many objects and little garbage, which the default searches too often.
    gc.set_threshold(50_000, 20, 20)
    # Optional parts that httpx and DRF would load unasked, at a tenth of a second.
    sys.modules.update(dict.fromkeys(("httpx._main", "django.contrib.postgres.fields")))  # type: ignore[arg-type]


def main() -> None:
    trim_start_up()
    streams = [stream for stream in (sys.stdout, sys.stderr) if isinstance(stream, TextIOWrapper)]
    for stream in streams:
        stream.reconfigure(errors="replace")
    code = _exit_code()
    for stream in streams:
        with suppress(OSError):
            stream.flush()
    # Worker threads have nothing to save: all they do is in the database first.
    os._exit(code)

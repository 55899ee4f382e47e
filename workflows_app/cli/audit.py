"""`pullcord audit`."""

import time
from itertools import islice
from typing import Annotated

import typer

from workflows_app.cli import options, terminal
from workflows_app.cli.users import administration
from workflows_app.core.base.moments import format_moment

_COLUMNS = ("at", "actor", "via", "outcome", "action", "namespace", "target", "detail")


def audit(
    search: Annotated[str | None, typer.Option(help="Words in an entry, such as role or sign in.")] = None,
    actor: Annotated[str | None, typer.Option(help="A user's or a token's name.")] = None,
    action: Annotated[str | None, typer.Option(help="Part of an action, such as abort.")] = None,
    namespace: options.Namespace = None,
    target: Annotated[str | None, typer.Option(help="The start of a run's id, or of a name.")] = None,
    outcome: Annotated[str | None, typer.Option(metavar="done|denied|failed", help="How it ended.")] = None,
    since: Annotated[
        float | None, typer.Option(parser=options.as_seconds, metavar="DURATION", help="Such as 1h or 7d.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most entries to show.")] = 50,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Show who changed what, or tried to, newest first."""
    start = None if since is None else format_moment(max(time.time() - since, 0))
    filters = {"actor": actor, "action": action, "namespace": namespace, "target": target, "outcome": outcome}
    found = administration().each("audit", **filters, search=search, since=start, limit=min(limit, 1000))
    entries = list(islice(found, limit))
    rows = [[entry[column] or "-" for column in _COLUMNS] for entry in entries]
    terminal.show(output, {"results": entries}, terminal.table([[name.upper() for name in _COLUMNS], *rows]))

"""`pullcord token`. On the server's machine, access to its database is the credential."""

from typing import Annotated

import typer

from workflows_app.cli import startup, terminal
from workflows_app.cli.exits import CommandFailed, Exit
from workflows_app.core.moments import format_moment

app = typer.Typer(help="API tokens. Run this where the server's database is.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="Shown as the one who started or aborted a run.")]


@app.command()
def create(name: Name) -> None:
    """Print a new token, which may do everything. It is shown only this once."""
    startup.open_database()
    from workflows_app.services import tokens

    terminal.say(tokens.create(name))


@app.command("list")
def list_tokens() -> None:
    """List the tokens that are valid."""
    startup.open_database()
    from workflows_app.services import tokens

    rows = [[token.name, format_moment(token.created_at)] for token in tokens.listed()]
    terminal.say(terminal.table([["NAME", "CREATED"], *rows]))


@app.command()
def revoke(name: Name) -> None:
    """Revoke every token of this name, which also ends its sessions and sockets."""
    startup.open_database()
    from workflows_app.services import tokens

    if not tokens.revoke(name):
        raise CommandFailed(f"There is no token named {name!r}.", Exit.INVALID)
    terminal.say(f"Revoked {name}.")

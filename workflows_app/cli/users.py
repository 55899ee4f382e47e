"""Users and their roles."""

import typer

app = typer.Typer()

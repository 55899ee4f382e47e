"""Checks an installation."""

import typer

app = typer.Typer()

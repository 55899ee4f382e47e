"""Comparing runs."""

import typer

app = typer.Typer()

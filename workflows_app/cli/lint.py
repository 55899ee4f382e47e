"""`pullcord lint`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from workflows_app.cli import terminal
from workflows_app.cli.exits import Exit
from workflows_app.cli.options import Format
from workflows_app.core.kube.objects import Json


def lint(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Workflows, manifests or folders; - is standard input."),
    ],
    output: Annotated[
        Format, typer.Option("--output", "-o", help="json includes each definition.")
    ] = Format.TEXT,
) -> None:
    """Check workflow files, with no cluster, database or server."""
    results = [_check(path, speak=output is Format.TEXT) for path in files]
    valid = all(result["valid"] for result in results)
    if output is Format.JSON:
        typer.echo(json.dumps({"valid": valid, "files": results}, indent=2))
    if not valid:
        raise typer.Exit(Exit.INVALID)


def _check(path: str, *, speak: bool) -> Json:
    # Imported here so that the other commands do not pay for the schemas.
    from workflows_app.cli.files import load_file
    from workflows_app.core.language.loader import as_document
    from workflows_app.core.language.remarks import remarks_on
    from workflows_app.core.language.source.problems import InvalidWorkflow

    try:
        definition = load_file(path)
    except InvalidWorkflow as error:
        if speak:
            typer.echo(str(error), err=True)
        errors = [asdict(problem) for problem in error.problems]
        return {"file": path, "valid": False, "errors": errors, "notes": [], "definition": None}
    notes = remarks_on(definition)
    if speak:
        typer.echo(f"{path.encode(errors='replace').decode()}: ok")
        for note in notes:
            typer.echo(f"  note: {terminal.one_line(note)}")
    return {"file": path, "valid": True, "errors": [], "notes": notes, "definition": as_document(definition)}


def schema() -> None:
    """Print the JSON Schema of workflow files, for editors."""
    from workflows_app.core.language.json_schema import workflow_schema

    typer.echo(json.dumps(workflow_schema(), indent=2))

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
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Where the stored workflows are that a file uses.")
    ] = None,
) -> None:
    """Check workflow files, with no cluster. A database or server is asked only about stored workflows."""
    results = [_check(path, namespace, speak=output is Format.TEXT) for path in files]
    valid = all(result["valid"] for result in results)
    if output is Format.JSON:
        typer.echo(json.dumps({"valid": valid, "files": results}, indent=2))
    if not valid:
        raise typer.Exit(Exit.INVALID)


def _check(path: str, namespace: str | None, *, speak: bool) -> Json:
    # Imported here so that the other commands do not pay for the schemas.
    from workflows_app.cli.client import Client
    from workflows_app.cli.files import load_file
    from workflows_app.cli.stored_uses import check_stored_uses
    from workflows_app.core.language.loader import as_document
    from workflows_app.core.language.remarks import remarks_on
    from workflows_app.core.language.source.problems import InvalidWorkflow

    try:
        definition = load_file(path)
        if definition.places:
            check_stored_uses(Client.connect(), definition, namespace)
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

"""Only the server can check a `use` of a stored workflow. Its answers are put at the lines of the file."""

from workflows_app.cli.client import Client
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.loader import dump
from workflows_app.core.language.source.problems import InvalidWorkflow, Problem
from workflows_app.core.schema.workflow import Definition


def _placed(error: Json, definition: Definition) -> Problem:
    known = [
        path
        for path in definition.places
        if f"{error['path']}.".replace("[", ".[").startswith(f"{path}.".replace("[", ".["))
    ]
    file, line, column, path = definition.places[max(known, key=len, default="spec")]
    return Problem(file, line, column, path, error["message"])


def check_stored_uses(client: Client, definition: Definition, namespace: str | None) -> None:
    """Raises InvalidWorkflow."""
    if definition.places:
        found = client.call("POST", "validate", {"source": dump(definition), "namespace": namespace})
        if found["errors"]:
            raise InvalidWorkflow(sorted({_placed(error, definition) for error in found["errors"]}))

"""Puts the names that a user types into routes."""

from urllib.parse import quote

from workflows_app.cli.exits import CommandFailed, Exit


def segment(collection: str, name: str) -> str:
    """A slash, or only dots, would lead to another route however they are quoted."""
    if "/" in name or not name.strip(".") or not name.isprintable():
        raise CommandFailed(f"None of the {collection} is named {name!r}.", Exit.INVALID)
    return quote(name, safe="")


def route_of(collection: str, name: str) -> str:
    return f"{collection}/{segment(collection, name)}"

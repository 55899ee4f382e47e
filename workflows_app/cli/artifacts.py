"""`pullcord artifacts`."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from workflows_app.cli import options, terminal
from workflows_app.cli.client import Client
from workflows_app.cli.exits import CommandFailed, Exit
from workflows_app.core.base.wording import did_you_mean
from workflows_app.core.kube.marks import short_id
from workflows_app.core.kube.objects import Json
from workflows_app.core.results.artifacts import located, state_of, summary
from workflows_app.services.store.refusals import StoreFailed


def _checked(chunks: Iterable[bytes], file: Json) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    if digest.hexdigest() != file["sha256"]:
        raise CommandFailed(f"{file['path']} did not arrive as it was kept; try again.", Exit.UNREACHABLE)


def _save(chunks: Iterable[bytes], target: Path, is_executable: bool) -> None:
    """A file is whole, or is not there."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".pullcord-{os.urandom(6).hex()}")
    draft.touch(0o777 if is_executable else 0o666)
    try:
        with draft.open("wb") as written:
            written.writelines(chunks)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def download(client: Client, run_id: str, places: Iterable[tuple[str, Json]], folder: Path) -> None:
    for place, file in places:
        if file["problem"]:
            continue
        target = folder / place
        if not target.parent.resolve().is_relative_to(folder.resolve()):
            raise CommandFailed(f"{place!r} would lead out of {folder}, so it was not saved.")
        chunks = client.chunks(f"runs/{run_id}/artifacts/{int(file['id'])}")
        try:
            _save(_checked(chunks, file), target, file["executable"])
        except OSError as error:
            raise CommandFailed(f"{target} cannot be written: {error.strerror}.") from error


def places_of(client: Client, run_id: str) -> list[tuple[str, Json]]:
    return list(located(client.each(f"runs/{run_id}/artifacts", limit=5000)))


def _tell(run_id: str, places: list[tuple[str, Json]], folder: object) -> None:
    saving = f"`pullcord artifacts {short_id(run_id)} --to FOLDER` saves them."
    told = summary([file for _, file in places])
    terminal.warn(f"Artifacts: {told}. {saving if folder is None else f'Saved in {folder}.'}")


def hand_over(client: Client, run_id: str, folder: str | None) -> bool:
    """At the end of a run. Whether what was asked for has been saved."""
    try:
        places = places_of(client, run_id)
        if folder is not None:
            download(client, run_id, places, Path(folder))
    except (CommandFailed, StoreFailed) as error:
        # Unasked, it is only a hint, and an earlier release's server has no such route.
        if folder is not None:
            terminal.warn(f"{error} `pullcord artifacts` can try again.")
        return folder is None
    if places:
        _tell(run_id, places, folder)
    return True


def artifacts(
    run_id: options.RunId,
    name: Annotated[str | None, typer.Argument(help="Only this artifact, or those of this step.")] = None,
    to: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save the files there.")] = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """List the files that a run's steps kept, or save them."""
    client = Client.connect()
    run = client.run(run_id)
    everything = places_of(client, run["id"])
    places = [(place, file) for place, file in everything if name in (None, file["name"], file["step"])]
    if name and not places:
        hint = did_you_mean(name, {file[key] for _, file in everything for key in ("name", "step")})
        raise CommandFailed(f"The run has no artifact {name!r}{hint or '.'}")
    if to:
        download(client, run["id"], places, to)
    if output is options.Format.JSON:
        terminal.say_json({"results": [{**file, "location": place} for place, file in places], "next": None})
    elif places:
        terminal.say(terminal.table([["FILE", "SIZE"], *([place, state_of(file)] for place, file in places)]))
        _tell(run["id"], places, to)
    else:
        terminal.warn(f"The run has no artifacts{' yet' * (not run['finishedAt'])}.")

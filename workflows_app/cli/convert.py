"""`pullcord convert`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workflows_app.cli import terminal
from workflows_app.cli.exits import CommandFailed, Exit

if TYPE_CHECKING:
    from workflows_app.core.language.converting import Converted


def convert(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="An experiment and the files that it needs; - is standard input."
        ),
    ],
    into: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write each workflow there as NAME.yaml.")
    ] = None,
) -> None:
    """Print a workflow for a Frisbee, Litmus or AppWrapper file, and list by line what has no equivalent."""
    from workflows_app.cli.files import sources_at
    from workflows_app.config.limits import LIMITS
    from workflows_app.core.language import converting
    from workflows_app.core.language.envelope import UNCONVERTED

    conversion = converting.convert([source for path in files for source in sources_at(path)], LIMITS)
    workflows = conversion.workflows
    if into:
        _write(workflows, into)
    elif len(workflows) > 1:
        raise CommandFailed(
            f"These files hold {len(workflows)} experiments; give --into FOLDER for their workflows."
        )
    else:
        terminal.say(workflows[0].text.removesuffix("\n"), verbatim=True)
    for note in conversion.notes:
        terminal.warn(str(note))
    for workflow in workflows:
        for problem in workflow.problems:
            if not problem.path.startswith(UNCONVERTED):
                terminal.warn(str(problem))
        outcome = (
            "but it cannot run until you have seen to the above" if workflow.problems else "and it lints"
        )
        terminal.warn(f"Converted {workflow.name} from {conversion.tool}, {outcome}.")
    if any(workflow.problems for workflow in workflows):
        raise typer.Exit(Exit.FAILED)


def _write(workflows: "list[Converted]", folder: Path) -> None:
    """Never over a file, which may be the input or an edited conversion."""
    seen: Counter[str] = Counter()
    texts = {}
    for workflow in workflows:
        seen[workflow.name] += 1
        number = f"~{seen[workflow.name]}" if seen[workflow.name] > 1 else ""
        texts[folder / f"{workflow.name}{number}.yaml"] = workflow.text
    try:
        if taken := [path for path in texts if path.exists()]:
            raise CommandFailed(f"{taken[0]} exists already, so nothing was written.")
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            path.write_text(text, encoding="utf-8")
            terminal.say(str(path))
    except OSError as error:
        raise CommandFailed(f"Cannot write to {folder}: {error.strerror}.") from error

"""`--junit`, `--report` and `--artifacts`."""

import os
from dataclasses import dataclass
from pathlib import Path

from workflows_app.cli import artifacts, terminal
from workflows_app.cli.client import Client
from workflows_app.cli.exits import CommandFailed


def _try_writing(path: Path) -> None:
    """Leaves what is there as it is."""
    existed = os.path.lexists(path)
    # Whoever reads a pipe would take this for its end.
    if not path.is_fifo():
        path.open("ab").close()
    if not existed:
        path.unlink()


def _complaint(path: str, error: OSError) -> str:
    return f"{path} cannot be written: {error.strerror}."


@dataclass(frozen=True)
class Reports:
    junit: str | None = None
    page: str | None = None
    artifacts: str | None = None

    @property
    def wanted(self) -> dict[str, str]:
        paths = {"junit.xml": self.junit, "report.html": self.page}
        return {route: path for route, path in paths.items() if path is not None}

    def check(self) -> None:
        """Before the run, so that no result is lost to a typing error."""
        if len({os.path.realpath(path) for path in self.wanted.values()}) < len(self.wanted):
            raise CommandFailed("--junit and --report need a file each.")
        for path in self.wanted.values():
            try:
                _try_writing(Path(path))
            except OSError as error:
                raise CommandFailed(_complaint(path, error)) from error
        if self.artifacts is not None:
            try:
                Path(self.artifacts).mkdir(parents=True, exist_ok=True)
                _try_writing(Path(self.artifacts, ".pullcord"))
            except OSError as error:
                raise CommandFailed(_complaint(self.artifacts, error)) from error

    def write(self, client: Client, its_id: str, collection: str = "runs") -> bool:
        """Whether all of them could be written."""
        written = True
        for route, path in self.wanted.items():
            try:
                Path(path).write_text(client.text(f"{collection}/{its_id}/{route}"), encoding="utf-8")
            except OSError as error:
                again = "watch" if collection == "runs" else "exploration get"
                terminal.warn(f"{_complaint(path, error)} `pullcord {again}` can write it again.")
                written = False
        return artifacts.hand_over(client, its_id, self.artifacts) and written

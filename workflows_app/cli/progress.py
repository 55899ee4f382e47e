"""Shows a run as it goes: a live tree on a terminal, plain lines elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass, field

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from workflows_app.cli import describe
from workflows_app.core.moments import parse_moment
from workflows_app.core.objects import Json

_STYLES = {
    "Running": "blue",
    "Terminating": "yellow",
    "Succeeded": "green",
    "Failed": "red",
    "Stopped": "magenta",
    "Aborted": "magenta",
}
_OPEN = ("Pending", "Running", "Terminating")


@dataclass
class Picture:
    """A run as its events have drawn it so far."""

    run: Json
    nodes: dict[int, Json] = field(default_factory=dict)

    def apply(self, event: Json) -> None:
        if event["type"] == "run":
            self.run = event["data"]
        elif event["type"] == "node":
            self.nodes[event["data"]["id"]] = event["data"]

    @property
    def is_in_on_exit(self) -> bool:
        return any(node["onExit"] and node["phase"] in _OPEN for node in self.nodes.values())


class Lines:
    def __init__(self, picture: Picture, write: Callable[[str], None]) -> None:
        self._picture, self._write = picture, write
        self._last: dict[int | None, str] = {}

    def show(self, event: Json) -> None:
        subject = event["data"]
        if event["type"] == "node" and (subject["phase"] != "Pending" or subject["startedAt"]):
            name = describe.node_name(subject, self._picture.nodes.get(subject["parent"]))
            # A check that keeps passing would otherwise print a line for every probe.
            steady = (
                subject["probes"] and subject["phase"] == "Running" and "failed" not in subject["message"]
            )
            detail = "" if steady else describe.explanation(subject)
            self._print(
                event,
                subject["id"],
                f"{describe.SYMBOLS[subject['phase']]} {name}: {subject['phase']}  {detail}",
            )
        elif event["type"] == "run" and (subject["phase"] == "Terminating" or subject["paused"]):
            self._print(event, None, describe.status(subject))

    def _print(self, event: Json, key: int | None, line: str) -> None:
        if self._last.get(key) != line:
            self._last[key] = line
            elapsed = parse_moment(event["at"]) - parse_moment(self._picture.run["createdAt"])
            self._write(f"{elapsed:7.1f}s {line.rstrip()}")

    def close(self) -> None:
        pass


class LiveTree:
    def __init__(self, picture: Picture, console: Console) -> None:
        self._picture, self._console = picture, console
        self._live = Live(console=console, get_renderable=self._draw, transient=True, refresh_per_second=5)
        self._live.start()

    def _draw(self, whole: bool = False) -> Group:
        rows = list(describe.in_plan_order(list(self._picture.nodes.values())))
        room, hidden = max(3, self._console.height - 4), 0
        if len(rows) > room and not (whole and len(rows) < 200):
            rank = {"Failed": 0, "Running": 1, "Terminating": 1}
            telling = sorted(range(len(rows)), key=lambda index: rank.get(rows[index][2]["phase"], 2))[:room]
            rows, hidden = [rows[index] for index in sorted(telling)], len(rows) - room
        grid = Table.grid(padding=(0, 2), expand=True)
        for column in range(5):
            grid.add_column(no_wrap=True, overflow="ellipsis", ratio=1 if column == 4 else None)
        for row in rows:
            style = _STYLES.get(row[2]["phase"], "dim")
            label, phase, *rest = describe.node_row(*row)
            grid.add_row(Text(label, style), Text(phase, style), *(Text(cell, "dim") for cell in rest))
        footer = [f"and {hidden} more steps"] if hidden else []
        if not whole:
            footer.append(describe.status(self._picture.run))
        return Group(grid, *map(Text, footer))

    def show(self, event: Json) -> None:
        pass

    def close(self) -> None:
        self._live.stop()
        self._console.print(self._draw(whole=True))

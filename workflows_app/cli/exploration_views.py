"""An exploration in the terminal."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from workflows_app.cli import terminal
from workflows_app.cli.exits import Exit
from workflows_app.core.kube.marks import short_id
from workflows_app.core.kube.objects import Json

_WORTH_A_LINE = ("Deploying", "Measuring", "Trying", "Waiting for a cleanup")
_SYMBOLS = {"survived": "✓", "broke": "✗", "untouched": "-", "inconclusive": "?"}


def exit_for(exploration: Json) -> Exit:
    if not exploration["finishedAt"]:
        return Exit.UNREACHABLE
    if exploration["reason"] == "WeaknessesFound":
        return Exit.FAILED
    return {"Succeeded": Exit.SUCCEEDED, "Aborted": Exit.ABORTED}.get(exploration["phase"], Exit.UNREACHABLE)


def _calls(graph: Json) -> Iterator[str]:
    callees = defaultdict(list)
    for edge in graph["edges"]:
        callees[edge["from"]].append(f"{edge['to']}:{edge['port']}")
    yield from (f"  {name} → {', '.join(called)}" for name, called in callees.items())


def _gaps(heading: str, gaps: list[Json]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for gap in gaps:
        by_reason[terminal.one_line(gap["why"]).rstrip(".")].append(gap["what"])
    yield from ["", heading] if gaps else []
    yield from (f"  {'; '.join(what)}\n    {why}" for why, what in by_reason.items())


def _heading(finding: Json) -> str:
    edge = f" → {finding['dependency']}" if finding["dependency"] else ""
    known = "" if finding["new"] else " (also in the baseline)"
    return f"{finding['severity'].upper():6}  {finding['kind']}: {finding['workload']}{edge}{known}"


def plan(planned: Json) -> str:
    graph, experiments = planned["graph"], planned["experiments"]
    lines = [
        f"{len(graph['workloads'])} workloads, {len(graph['edges'])} edges, {len(experiments)} experiments:"
    ]
    lines += [f"  {each['title']}" for each in experiments]
    lines += ["", "The edges are guessed from names in the manifests. The observed ones will replace them."]
    return "\n".join([*lines, *_calls(graph), *_gaps("Left out:", planned["coverage"]["skipped"])])


class Progress:
    """Says each thing once, as it becomes known."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write, self._said = write, set[object]()

    def _once(self, key: object, text: str) -> None:
        if key not in self._said:
            self._said.add(key)
            self._write(text)

    def show(self, exploration: Json) -> None:
        from workflows_app.core.explore.picture import limits_in_words

        experiments, message = exploration["experiments"], exploration["message"]
        if exploration["limits"]:
            self._once("limits", f"Limits: {limits_in_words(exploration['limits'])}")
            if any(edge["callsPerSecond"] is not None for edge in exploration["graph"]["edges"]):
                self._once("calls", "\n".join(["Observed calls:", *_calls(exploration["graph"])]))
        done = [each for each in experiments if each["outcome"] in _SYMBOLS]
        for each in done:
            line = f"{_SYMBOLS[each['outcome']]} {each['title']}: {terminal.one_line(each['message'])}"
            self._once((each["name"], len(each["runs"])), f"{len(done):3}/{len(experiments)} {line}")
        for each in exploration["findings"]:
            if each["severity"] != "note":
                self._once(each["id"], f"{_heading(each)}\n        {each['summary']}")
        if exploration["phase"] == "Running" and message.startswith(_WORTH_A_LINE):
            self._once((message, len(done)), message)


def _finding(finding: Json) -> Iterator[str]:
    fix = finding["fix"]
    proof = " Proven on the copy." if fix["proven"] else " The patch was not enough." if fix["run"] else ""
    yield from (
        "",
        _heading(finding),
        f"        {finding['summary']}",
        f"        Fix: {fix['advice']}{proof}",
    )


def summary(exploration: Json, folder: str | None) -> str:
    findings, coverage, name = exploration["findings"], exploration["coverage"], short_id(exploration["id"])
    lines = [*_gaps("Left out:", coverage["skipped"]), *_gaps("Inconclusive:", coverage["inconclusive"])]
    if notes := [each for each in findings if each["severity"] == "note"]:
        lines += ["", "Hard dependencies, which fail fast and recover:"]
        lines.append("  " + ", ".join(f"{each['workload']} → {each['dependency']}" for each in notes))
    lines += [line for each in findings if each["severity"] != "note" for line in _finding(each)]
    lines += [
        "",
        f"Exploration {name} ({exploration['name']}): {exploration['phase']}. {exploration['message']}",
    ]
    if folder is not None:
        lines.append(f"The report, and each finding's replay and patch, are in {folder}.")
    elif len(findings) > len(notes):
        lines.append(
            f"`pullcord exploration get {name} --out DIR` writes a report, the replays and the patches."
        )
    if exploration["finishedAt"]:
        lines.append("All its runs have cleaned up.")
    elif exploration["phase"] == "Terminating" or exploration["unattended"]:
        lines.append(f"Its cleanup is not over. `pullcord abort {name}` takes it up again; so does a server.")
    return "\n".join(lines)


def listing(explorations: list[Json]) -> str:
    rows = [
        [
            short_id(each["id"]),
            each["name"],
            each["namespace"] if each["live"] else "a copy",
            each["phase"],
            str(each["weaknesses"]),
            each["createdAt"][:19],
        ]
        for each in explorations
    ]
    return terminal.table([["ID", "NAME", "ON", "PHASE", "WEAKNESSES", "STARTED"], *rows])

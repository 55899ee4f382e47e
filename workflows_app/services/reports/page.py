"""One HTML file that needs no script and no other file."""

import base64
import hashlib
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from django.template import Context, Engine
from django.utils.safestring import mark_safe

from workflows_app.core.base.durations import format_duration
from workflows_app.core.base.moments import parse_moment
from workflows_app.core.base.wording import SIMULATED
from workflows_app.core.kube.objects import Json
from workflows_app.core.results.amounts import amount, converted, percent
from workflows_app.core.results.artifacts import state_of, summary
from workflows_app.core.results.outline import Line, name_among_siblings
from workflows_app.models import Run
from workflows_app.services.reports import load_charts
from workflows_app.services.reports.record import Record, explanation, printable, seconds_of
from workflows_app.services.runs import queries

Row = TypeVar("Row")
_FOLDER = Path(__file__).parent
_MOST_ROWS, _DEEPEST, _TICKS = 2000, 12, 4
_NARROWEST_BAR = 0.5  # percent
_SYMBOLS = {
    "Succeeded": "✓",
    "Failed": "✗",
    "Running": "▶",
    "Terminating": "…",
    "Pending": "○",
    "Skipped": "-",
}


@cache
def _style() -> str:
    return (_FOLDER / "page.css").read_text(encoding="utf-8")


def policy() -> str:
    """The page may use its own style sheet and nothing else."""
    digest = base64.b64encode(hashlib.sha256(_style().encode()).digest()).decode()
    return f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"


def rendered(template: str, context: Json) -> str:
    whole = Context({**context, "policy": policy(), "style": mark_safe(_style())}, use_l10n=False)
    return printable(Engine(dirs=[str(_FOLDER)]).get_template(template).render(whole))


def _span(seconds: float | None) -> str:
    return "" if seconds is None else format_duration(round(seconds, 2 if seconds < 10 else 0))


def _phase(subject: Json) -> str:
    return f"{_SYMBOLS.get(subject['phase'], '■')} {subject['phase']}"


def _cut(rows: list[Row], matters: Callable[[Row], bool]) -> tuple[list[Row], int]:
    """As many as a page can bear, in their order, and how many are left out."""
    chosen = sorted(sorted(range(len(rows)), key=lambda index: not matters(rows[index]))[:_MOST_ROWS])
    return [rows[index] for index in chosen], len(rows) - len(chosen)


@dataclass(frozen=True)
class _Axis:
    start: float
    seconds: float

    def at(self, moment: str | None) -> float:
        """In percent; the end for a moment that has not come."""
        return self.place(parse_moment(moment)) if moment else 100

    def place(self, moment: float) -> float:
        return round(100 * min(max((moment - self.start) / self.seconds, 0), 1), 2)

    def bar(self, node: Json) -> Json | None:
        if not node["startedAt"]:
            return None
        left = min(self.at(node["startedAt"]), 100 - _NARROWEST_BAR)
        return {"left": left, "width": round(max(self.at(node["finishedAt"]) - left, _NARROWEST_BAR), 2)}


def _details(line: Line, explained: bool) -> str:
    node = line.node
    jobs = [f"{count} {name}" for name, count in node["jobs"].items() if count]
    parts = [explanation(node)] if explained and (node["message"] or node["phase"] != "Succeeded") else []
    if jobs and line.presentation.has_many_jobs:
        parts.append(f"Jobs: {', '.join(jobs)}")
    if probes := node["probes"]:
        outage = f"; longest outage {_span(probes['longestOutageSeconds'])}" * bool(probes["failed"])
        parts.append(f"{probes['failed']} of {probes['total']} probes failed{outage}")
    if node.get("targets") and node["reason"] != "Injected":
        parts.append(f"Hit {', '.join(node['targets'][:10])}{', …' * (len(node['targets']) > 10)}")
    parts += [f"{detail['label']}: {detail['value']}" for detail in node.get("details", [])]
    return " · ".join(part.removesuffix(".") for part in parts if part)


def _timeline(record: Record) -> Json:
    run = record.run
    start = parse_moment(run["startedAt"] or run["createdAt"])
    end = parse_moment(run["finishedAt"]) if run["finishedAt"] else time.time()
    axis, failed_probes = _Axis(start, max(end - start, 0.001)), defaultdict(set)
    for probe in queries.probes_of(record.stored, list(queries.nodes_with_probes(record.stored))):
        if not probe["passed"]:
            failed_probes[probe["node"]].add(axis.at(probe["at"]))
    loads = {
        each["node"]: each
        for each in queries.loads_of(record.stored, queries.nodes_with_loads(record.stored))
    }

    def row(line: Line) -> Json:
        node = line.node
        is_an_echo = node["phase"] == "Failed" and node["id"] not in record.own_failures
        repeats_the_verdict = node["phase"] != "Failed" and explanation(node) == explanation(run)
        return {
            "name": name_among_siblings(node, line.parent),
            "indent": "\N{EM SPACE}" * min(line.depth, _DEEPEST),
            "node": node,
            "phase": _phase(node),
            "took": _span(seconds_of(node)),
            "bar": axis.bar(node),
            "injected": [axis.at(node["injectedAt"])] if node.get("injectedAt") else [],
            "failed_probes": sorted(failed_probes[node["id"]]),
            "details": _details(line, explained=not (is_an_echo or repeats_the_verdict)),
            "load": load_charts.drawn(loads[node["id"]], axis.place) if node["id"] in loads else None,
            "log": record.logs_of_failed.get(node["id"]),
        }

    lines, left_out = _cut(record.lines, lambda line: line.node["phase"] == "Failed")
    return {
        "steps": list(map(row, lines)),
        "steps_left_out": left_out,
        "ticks": [_span(axis.seconds * tick / _TICKS) for tick in range(_TICKS + 1)],
        "aborted": [axis.at(run["abort"]["requestedAt"])] if run["abort"] else [],
    }


def _metrics(record: Record) -> Json:
    known, rows = record.baseline.values() if record.baseline else {}, []
    for subject, reading in record.readings.items():
        if subject.metric is None:
            continue
        row = {"subject": subject, "value": amount(reading.value, reading.unit), "reading": reading}
        earlier = known.get(subject)
        if earlier and (before := converted(earlier.value, earlier.unit, reading.unit)) is not None:
            row |= {
                "value": amount(reading.value, reading.unit, beside=[before]),
                "before": amount(before, reading.unit, beside=[reading.value]),
                "change": percent(reading.change_from(before), reading.max_regression),
                "judgement": reading.judged_against(before),
            }
        elif earlier:
            row |= {"before": amount(earlier.value, earlier.unit), "change": "not comparable"}
        rows.append(row)
    shown, left_out = _cut(rows, lambda row: row.get("judgement") == "regression")
    return {"metrics": shown, "metrics_left_out": left_out, "baseline": record.baseline}


def _artifacts(record: Record) -> Json:
    files = [
        {**file, "place": place, "state": state_of(file)}
        for places in record.artifacts.values()
        for place, file in places
    ]
    shown, left_out = _cut(files, lambda file: bool(file["problem"]))
    return {"artifacts": shown, "artifacts_left_out": left_out, "artifacts_summary": summary(files)}


def _receipt(record: Record) -> Json:
    entries = record.receipt["entries"]
    shown, left_out = _cut(entries, lambda entry: entry["outcome"] not in ("deleted", "restored"))
    counts = Counter(entry["outcome"] for entry in entries)
    return {
        "verified": record.receipt["verified"],
        "outcomes": ", ".join(f"{count} {outcome}" for outcome, count in counts.items()),
        "recovery": record.receipt.get("recovery"),
        "entries": shown,
        "entries_left_out": left_out,
    }


def page_of(stored: Run) -> str:
    record = Record(stored)
    run = record.run
    context = {
        "run": run,
        "phase": _phase(run),
        "explanation": explanation(run),
        "took": _span(seconds_of(run)),
        "simulated": SIMULATED if run["simulated"] else "",
        "parameters": [
            (name, json.dumps(each, ensure_ascii=False)) for name, each in run["parameters"].items()
        ],
        **_timeline(record),
        **_metrics(record),
        **_artifacts(record),
        **_receipt(record),
    }
    return rendered("page.html", context)

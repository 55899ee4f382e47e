"""Runs, nodes and receipts in words."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator

from workflows_app.cli.terminal import one_line, table
from workflows_app.core.base.durations import format_duration
from workflows_app.core.base.moments import parse_moment
from workflows_app.core.base.wording import SIMULATED, counted
from workflows_app.core.kube.marks import short_id
from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.results.amounts import amount

SYMBOLS = {
    "Pending": "○",
    "Running": "▶",
    "Terminating": "…",
    "Succeeded": "✓",
    "Failed": "✗",
    "Stopped": "■",
    "Aborted": "■",
    "Skipped": "-",
}
NO_PROCESS = " (no process)"
_PLAIN_OUTCOMES = ("deleted", "restored")


def span(seconds: float) -> str:
    return format_duration(round(max(0, seconds), 1 if seconds < 60 else 0))


def took(subject: Json) -> str:
    if not subject["startedAt"]:
        return ""
    end = parse_moment(subject["finishedAt"]) if subject["finishedAt"] else time.time()
    return span(end - parse_moment(subject["startedAt"]))


def job_counts(jobs: Json) -> str:
    return ", ".join(f"{count} {name}" for name, count in jobs.items() if count)


def node_name(node: Json, parent: Json | None) -> str:
    from workflows_app.core.results.outline import name_among_siblings

    return one_line(name_among_siblings(node, parent))[:100]


def explanation(node: Json) -> str:
    metrics = [
        f"{name} = {amount(metric['value'], metric['unit'])}"
        for name, metric in node["metrics"].items()
        if name not in (node.get("load") or {})  # those have a table
    ]
    metrics += [f"({counted(node['evidence'])})"] if node.get("evidence") else []
    reason = node["reason"] if node["phase"] in ("Failed", "Stopped", "Aborted") else ""
    return one_line(" ".join([": ".join(filter(None, (reason, node["message"]))), ", ".join(metrics)]))


def drift(found: Json) -> str:
    subject, paths = f"{found['kind']} {found['name']}", ", ".join(each["path"] for each in found["diff"])
    what = {
        "repaired": f"{subject} was changed from outside, and {paths} put back.",
        "recreated": f"{subject} was deleted from outside, and created again.",
        "failed": f"{subject} could not be repaired:",
    }.get(found["action"], f"{subject}:")
    return one_line(f"! Drift: {what} {found['message']}")


def in_plan_order(nodes: Iterable[Json]) -> Iterator[tuple[int, str, Json]]:
    """Each node with its depth and its name."""
    from workflows_app.core.results.outline import outline

    return ((line.depth, node_name(line.node, line.parent), line.node) for line in outline(nodes))


def node_row(depth: int, name: str, node: Json) -> list[str]:
    label = f"{'  ' * depth}{SYMBOLS[node['phase']]} {name}"
    return [label, node["phase"], took(node), job_counts(node["jobs"]), explanation(node)]


def tree(nodes: list[Json]) -> str:
    rows = [[str(node["id"]), *node_row(depth, name, node)] for depth, name, node in in_plan_order(nodes)]
    return table([["ID", "STEP", "PHASE", "TOOK", "JOBS", ""], *rows])


def with_warnings(run: Json) -> str:
    count = len(run.get("warnings", []))
    return f" with {count} warning{'s' * (count > 1)}" if count else ""


def status(run: Json) -> str:
    if run["phase"] == "Terminating":
        cleanup, doing = run["cleanup"], f"Aborting ({run['abort']['stage']})" if run["abort"] else "Ending"
        blocked = ", blocked" if cleanup["state"] == "blocked" else ""
        return f"{doing}, {cleanup['remaining']} of {cleanup['total']} left to clean up{blocked}"
    return str(run["phase"]) + " (paused)" * bool(run["paused"]) + with_warnings(run)


def unattended(run_id: str) -> str:
    return (
        "A run with no process does not go on, and what it changed stays. "
        f"`pullcord abort {run_id}` cleans up; `pullcord serve` or a worker carries on with it."
    )


def news(run: Json, what: str) -> str:
    return f"Run {short_id(run['id'])} ({'deletion of ' * run.get('deletion', False)}{run['name']}): {what}"


def verdict(run: Json) -> str:
    headline = news(run, status(run) + NO_PROCESS * run.get("unattended", False))
    lines = [f"{headline} after {took(run)}" if run["startedAt"] else headline]
    if run["message"]:
        lines.append(one_line(f"{run['reason']}: {run['message']}"))
    if cause := run.get("cause"):
        lines.append(one_line(f"Cause: {cause['step']} (step {cause['node']})"))
    lines += [one_line(f"Warning: {each['step']}: {each['message']}") for each in run.get("warnings", [])]
    return "\n".join([*lines, SIMULATED] if run["simulated"] else lines)


def receipt(document: Json, every_entry: bool = False) -> str:
    entries = document["entries"]
    state = "verified" if document["verified"] else "not verified"
    counts = ", ".join(
        f"{count} {name}" for name, count in Counter(entry["outcome"] for entry in entries).items()
    )
    headline = f"Cleanup {state}: {counts or 'nothing was changed'}."
    shown = [entry for entry in entries if every_entry or entry["outcome"] not in _PLAIN_OUTCOMES]
    rows = [
        [
            "",
            entry["outcome"],
            entry["kind"],
            "/".join(filter(None, (entry["namespace"], entry["name"]))),
            one_line(
                f"{entry['message']} {dig(entry, 'recovery', 'message') or ''}"
                if every_entry
                else entry["message"]
            ),
        ]
        for entry in (shown if every_entry else shown[:20])
    ]
    more = f"\n  and {len(shown) - len(rows)} more: see `pullcord receipt`" if len(shown) > len(rows) else ""
    summary = dig(document, "recovery", "message")
    recovery = f"\nRecovery: {one_line(summary)}" if summary else ""
    return (f"{headline}\n{table(rows)}{more}" if rows else headline) + recovery

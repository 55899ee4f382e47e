"""A test case for each step, each window of a load, each compared metric, the verdict and the cleanup."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from workflows_app.core.base.wording import SIMULATED
from workflows_app.core.kube.objects import Json
from workflows_app.core.results.amounts import amount
from workflows_app.core.results.artifacts import state_of
from workflows_app.core.results.load_table import HEADINGS, cells_of
from workflows_app.core.results.outline import Line, step_label
from workflows_app.models import UNSETTLED, Readiness, Run, Settlement
from workflows_app.services.reports.record import Record, explanation, printable, seconds_of

Mark = Literal["failure", "error", "skipped"] | None


class Case(NamedTuple):
    group: str
    name: str
    mark: Mark
    reason: str
    message: str
    seconds: float | None = None
    output: str = ""


def _mark_of_step(node: Json, tolerated: bool) -> Mark:
    if node["phase"] == "Succeeded" or (node["phase"], node["reason"]) == ("Stopped", "EndedAsPlanned"):
        return None
    return "failure" if node["phase"] == "Failed" and not tolerated else "skipped"


def _is_a_case(line: Line, record: Record, parents: set[int]) -> bool:
    only_holds_steps = line.presentation.children and line.node["id"] in parents
    return not line.superseded and (not only_holds_steps or line.node["id"] in record.own_failures)


def _steps(record: Record) -> Iterator[Case]:
    parents = {line.node["parent"] for line in record.lines}
    seen: Counter[object] = Counter()
    for line in record.lines:
        if not _is_a_case(line, record, parents):
            continue
        node, tolerated = line.node, line.node["id"] in record.tolerated
        seen[node["template"], line.items] += 1
        name = step_label(node["template"], line.items, seen[node["template"], line.items])
        output = [f"{key} = {amount(each['value'], each['unit'])}" for key, each in node["metrics"].items()]
        output += [f"{each['label']}: {each['value']}" for each in node.get("details", [])]
        output += [
            f"Artifact {place}: {state_of(file)}"
            for place, file in record.artifacts.get(node["id"], [])[:100]
        ]
        output += filter(None, [record.logs_of_failed.get(node["id"])])
        message = explanation(node) or node["phase"]
        if tolerated and node["phase"] == "Failed":
            message = f"It failed, and was allowed to. {message}"
        mark = _mark_of_step(node, tolerated)
        yield Case("steps", name, mark, node["reason"], message, seconds_of(node), "\n".join(output))
        for window in (node.get("load") or {}).get("windows", []):
            # A load that was cut off, or allowed to fail, has not failed the run.
            failed: Mark = "failure" if mark == "failure" else "skipped"
            figures = ", ".join(
                f"{key}: {cell}" for key, cell in zip(HEADINGS, cells_of(window), strict=True) if cell
            )
            verdict = (failed if window["reason"] else None, window["reason"], window["message"])
            yield Case("windows", f"{name}: {window['name']}", *verdict, seconds_of(window), figures)


def _whole_run(record: Record) -> Iterator[Case]:
    run = record.run
    for subject, reason, message in record.findings:
        name = f"{subject.step}: {subject.metric}"
        yield Case(
            "baseline", name, "failure" if reason else None, reason, message, output="" if reason else message
        )
    marks: dict[str, Mark] = {"Succeeded": None, "Failed": "failure"}
    verdict = explanation(run) if run["finishedAt"] else f"The run has not finished: it is {run['phase']}."
    notice = SIMULATED if run["simulated"] else ""
    yield Case("run", "verdict", marks.get(run["phase"], "error"), run["reason"], verdict, output=notice)
    for each in run["warnings"]:
        name, text = f"{each['step']}: {each['reason']}", f"Warning: {each['message']}"
        yield Case("warnings", name, "failure" if run["strict"] else "skipped", each["reason"], text)
    left = [
        f"{entry['kind']} {entry['name']} is {entry['outcome']}. {entry['message']}".strip()
        for entry in record.receipt["entries"]
        if entry["outcome"] in (*UNSETTLED, Settlement.ABANDONED)
    ]
    mark: Mark = None if record.receipt["verified"] else "error"
    message = f"The cleanup is not verified: {len(left)} left."
    yield Case("run", "cleanup", mark, "CleanupIncomplete", message, output="\n".join(left[:100]))
    if recovery := record.receipt.get("recovery"):
        # It is no part of the verdict, so it must not turn a pipeline red.
        mark = None if recovery["state"] == Readiness.READY else "skipped"
        yield Case("run", "recovery", mark, "", recovery["message"], output=recovery["message"])


def junit_of(stored: Run) -> str:
    record = Record(stored)
    run, cases = record.run, [*_steps(record), *_whole_run(record)]
    properties = {name: str(run[name]) for name in ("id", "namespace", "revision", "phase", "reason")}
    properties |= {"cause": run["cause"]["step"]} if run["cause"] else {}
    return document(run["name"], cases, run, properties | {"simulated": str(run["simulated"]).lower()})


def document(title: str, cases: list[Case], subject: Json, properties: dict[str, str]) -> str:
    """`subject` is a run or an exploration."""
    marks = Counter(case.mark for case in cases)
    totals = {
        "name": title + " (simulated)" * subject.get("simulated", False),
        "tests": str(len(cases)),
        "failures": str(marks["failure"]),
        "errors": str(marks["error"]),
        "time": f"{seconds_of(subject) or 0:.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(
        root, "testsuite", totals, skipped=str(marks["skipped"]), timestamp=subject["createdAt"][:19]
    )
    listed = SubElement(suite, "properties")
    for name, value in properties.items():
        SubElement(listed, "property", name=name, value=value)
    for case in cases:
        names = {"classname": f"{title}.{case.group}", "name": case.name}
        element = SubElement(suite, "testcase", names, time=f"{case.seconds or 0:.3f}")
        if case.mark == "skipped":
            SubElement(element, case.mark, message=case.message)
        elif case.mark:
            SubElement(element, case.mark, type=case.reason, message=case.message).text = case.message
        if case.output:
            SubElement(element, "system-out").text = case.output
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{printable(tostring(root, encoding="unicode"))}\n'

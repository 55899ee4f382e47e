"""All that a report says about a run, read once."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from django.db.models.functions import Right

from workflows_app.core.base.moments import parse_moment
from workflows_app.core.kube.objects import Json
from workflows_app.core.load.feed import without_figures
from workflows_app.core.results.artifacts import located
from workflows_app.core.results.comparison import Baseline, Finding, Reading, Subject, readings
from workflows_app.core.results.outline import Line, outline
from workflows_app.models import ArtifactFile, Run
from workflows_app.services.artifacts.reading import ArtifactView
from workflows_app.services.store.receipt import receipt_of
from workflows_app.services.store.representations import show_run

_LOG_TAIL, _LOGS_PER_STEP = 4000, 5
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(document: str) -> str:
    """XML cannot hold these characters even as references, and a browser would hide them."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], document)


def seconds_of(subject: Json) -> float | None:
    if subject["startedAt"] and subject["finishedAt"]:
        return parse_moment(subject["finishedAt"]) - parse_moment(subject["startedAt"])
    return None


def explanation(subject: Json) -> str:
    return ": ".join(filter(None, (subject["reason"], subject["message"])))


@dataclass
class Record:
    stored: Run

    @cached_property
    def run(self) -> Json:
        return show_run(self.stored)

    @cached_property
    def receipt(self) -> Json:
        return receipt_of(self.stored)

    @cached_property
    def artifacts(self) -> dict[int, list[tuple[str, Json]]]:
        """By node, each with its place in a download."""
        by_node = defaultdict(list)
        for place, file in located(
            map(ArtifactView.show, ArtifactFile.objects.filter(run=self.stored).order_by("node", "pk"))
        ):
            by_node[file["node"]].append((place, file))
        return dict(by_node)

    @cached_property
    def lines(self) -> list[Line]:
        return list(outline(self.stored.nodes.values_list("shown", flat=True)))

    @cached_property
    def readings(self) -> dict[Subject, Reading]:
        return readings(line.node for line in self.lines)

    @cached_property
    def baseline(self) -> Baseline | None:
        return Baseline.model_validate(self.stored.baseline) if self.stored.baseline else None

    @cached_property
    def findings(self) -> list[Finding]:
        return self.baseline.judge(self.readings) if self.baseline else []

    @cached_property
    def tolerated(self) -> set[int]:
        """The nodes whose failure did not count, with all that is below them."""
        failed = self.stored.nodes.filter(phase="Failed").values_list("number", "state")
        found = {number for number, state in failed if state["control"]["tolerated"]}
        for line in self.lines:
            if line.node["parent"] in found:
                found.add(line.node["id"])
        return found

    @cached_property
    def own_failures(self) -> set[int]:
        """The nodes that failed by themselves, and do not just repeat a child's verdict."""
        failed = [line for line in self.lines if line.node["phase"] == "Failed"]
        handed_up = {(line.node["parent"], line.node["reason"]) for line in failed}
        return {line.node["id"] for line in failed if (line.node["id"], line.node["reason"]) not in handed_up}

    @cached_property
    def logs_of_failed(self) -> dict[int, str]:
        """The end of what the containers of each failed step wrote."""
        failed = self.stored.nodes.filter(phase="Failed").values("number")
        logs = self.stored.logs.filter(node__in=failed).exclude(text="").order_by("pk")
        tails = defaultdict(list)
        for node, pod, container, tail in logs.values_list(
            "node", "pod", "container", Right("text", _LOG_TAIL)
        ):
            if said := without_figures(tail):
                tails[node].append(f"==> {pod}/{container} <==\n{said}")
        return {node: "\n".join(each[:_LOGS_PER_STEP]) for node, each in tails.items()}

"""The names that a node's expressions can see."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from workflows_app.core.base.moments import as_datetime
from workflows_app.core.kube.objects import Json
from workflows_app.core.model.state import WRAPPING, NodeState, Phase
from workflows_app.core.steps.workspace import Workspace

_ITERATING = (*WRAPPING, "firings")


def _with_times(results: Json) -> Json:
    """Times become timestamps, so that expressions can subtract them."""
    return {
        name: as_datetime(value) if name.endswith("At") and isinstance(value, float) else value
        for name, value in results.items()
    }


def own_results(node: NodeState, now: float) -> Json:
    times = {"startedAt": node.started_at, "finishedAt": node.finished_at or now}
    results = _with_times({**times, **node.results})
    if "probes" in results:
        results["probes"] = _with_times(results["probes"])
    metrics = {name: metric["value"] for name, metric in node.metrics.items()}
    phase = node.control.verdict.phase if node.control.verdict else node.phase
    return {**results, "phase": phase.value, "jobs": node.jobs, "outputs": node.outputs, "metrics": metrics}


class _Steps(Mapping[str, Json]):
    def __init__(self, workspace: Workspace, viewer: NodeState) -> None:
        self._workspace, self._viewer = workspace, viewer
        self._children_of = workspace.plan.children_of

    def __getitem__(self, template: str) -> Json:
        if instances := self.nearest(template):
            return self._describe(instances)
        raise KeyError(template)

    def nearest(self, template: str) -> list[NodeState]:
        """The latest comes last."""
        other_iterations = ""
        for number in [*self._viewer.lineage, None]:
            ancestor = self._workspace.node(number) if number else None
            if ancestor and ancestor is not self._viewer and self._children_of(ancestor) in _ITERATING:
                other_iterations = ancestor.path
                continue
            found = self._workspace.finished_nodes(
                template, ancestor.path if ancestor else "", other_iterations
            )
            if instances := [node for node in found if self._counts(node)]:
                return instances
        return []

    def in_plan_order(self, instances: list[NodeState]) -> list[NodeState]:
        return sorted(
            (node for node in instances if self._children_of(node) != "items"),
            key=lambda node: node.lineage[::-1],
        )

    def _counts(self, node: NodeState) -> bool:
        if self._children_of(node) in WRAPPING and node.phase is not Phase.SKIPPED:
            return False
        lineage = [self._workspace.node(number) for number in node.lineage]
        return not any(
            self._children_of(parent) == "attempts" and child.attempt < parent.attempt
            for child, parent in pairwise(lineage)
        )

    def _describe(self, instances: list[NodeState]) -> Json:
        def describe(node: NodeState) -> Json:
            return {**own_results(node, self._workspace.now), "items": node.items}

        return {**describe(instances[-1]), "instances": list(map(describe, self.in_plan_order(instances)))}

    def __iter__(self) -> Iterator[str]:
        raise TypeError("steps are looked up by name")

    def __len__(self) -> int:
        return len(self._workspace.plan.templates)


def finished_instances(workspace: Workspace, viewer: NodeState, template: str) -> list[NodeState]:
    """Those of `steps[template].instances`."""
    steps = _Steps(workspace, viewer)
    return steps.in_plan_order(steps.nearest(template))


def scope_of(workspace: Workspace, node: NodeState) -> dict[str, Any]:
    run = workspace.run
    phase = run.control.verdict.phase if run.control.verdict else run.phase
    return {
        **node.items,
        "params": workspace.plan.params,
        "run": {
            "id": run.id,
            "name": run.name,
            "namespace": node.namespace,
            "phase": phase.value,
            "installed": run.control.installed,
            "rollback": run.control.rollback,
        },
        "steps": _Steps(workspace, node),
    }

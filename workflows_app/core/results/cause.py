"""The step with which a run's ending began, found among its nodes as the API shows them."""

from collections.abc import Iterable

from workflows_app.core.kube.objects import Json
from workflows_app.core.results.outline import name_with_item, outline

# A forced abort fails the run through an aborted `onExit`.
BLAMED_PHASES = ("Failed", "Aborted")
_ENDED_BY_ITSELF = ("Terminating", "Failed", "Succeeded", "Stopped")


def _cause(node: Json | None) -> Json | None:
    return node and {"node": node["id"], "step": name_with_item(node), "message": node["message"]}


def of_failure(reason: str, message: str, nodes: Iterable[Json]) -> Json | None:
    """A failure is handed up as "step: message", so the run's message leads back down to it."""

    def began_it(node: Json) -> bool:
        return f"{node['template']}: {node['message']}" == message

    carriers = [
        node
        for node in nodes
        if node["phase"] in BLAMED_PHASES
        and (node["onExit"] if reason == "OnExitFailed" else node["reason"] == reason and not node["onExit"])
        and (began_it(node) or node["message"] == message)
    ]
    # A failure that was allowed has no unbroken line to the top. In a workflow of Chaos Mesh, none has.
    line = [each.node for each in outline(carriers) if not each.superseded] or carriers
    parents = {node["parent"] for node in line}
    origins = [node for node in line if began_it(node) and node["id"] not in parents]
    return _cause(min(origins, key=lambda node: node["finishedAt"] or "", default=None))


def of_abort(abort: Json, nodes: Iterable[Json]) -> Json | None:
    """For an abort that a step asked for. It names a template, which may have run many times."""

    def likelihood(node: Json) -> tuple[bool, bool, str, int]:
        said = node["message"] or node["reason"]
        agrees = said in abort["reason"] or abort["reason"] in said
        return agrees, node["finishedAt"] is None, node["finishedAt"] or "", node["id"]

    ended = [node for node in nodes if node["template"] == abort["by"] and node["phase"] in _ENDED_BY_ITSELF]
    return _cause(max(ended, key=likelihood, default=None))

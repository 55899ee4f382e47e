"""Files that look as if pullcord could run them, and what to do with each."""

from dataclasses import dataclass

from workflows_app.core.kube.objects import Json, dig, group_of
from workflows_app.core.language.importers.registry import importer_of
from workflows_app.core.language.source.nodes import Buildable, MapNode, Node

CONVERT_IT = "`pullcord convert` turns the file into a workflow that pullcord runs by itself"


@dataclass(frozen=True, slots=True)
class Tool:
    """One whose objects are programs, which its own controller carries out."""

    name: str
    group: str
    kinds: tuple[str, ...]
    command: str

    @property
    def advice(self) -> str:
        return f"run it with `{self.command}`, or write its steps as a pullcord workflow"


_TOOLS = (
    Tool("Argo Workflows", "argoproj.io", ("Workflow",), "argo submit"),
    Tool("Argo Workflows", "argoproj.io", ("CronWorkflow",), "argo cron create"),
    Tool(
        "Argo Workflows", "argoproj.io", ("WorkflowTemplate", "ClusterWorkflowTemplate"), "argo submit --from"
    ),
    Tool("KubeVela", "core.oam.dev", ("Application", "Workflow", "WorkflowRun"), "vela up"),
    Tool("Tekton", "tekton.dev", ("Pipeline", "PipelineRun", "Task", "TaskRun"), "tkn"),
    Tool("ChaosBlade", "chaosblade.io", ("ChaosBlade",), "kubectl apply"),
    Tool("the k6 operator", "k6.io", ("TestRun", "K6"), "kubectl apply"),
    Tool("Chainsaw", "chainsaw.kyverno.io", ("Test",), "chainsaw test"),
)
_REWRITE = "which pullcord does not run; write its steps as a pullcord workflow"
# By the keys at the top of a document that is no Kubernetes object.
_FORMATS = {
    ("services",): "a Compose file; turn it into manifests, with `kompose convert` for one",
    ("title", "method"): f"a Chaos Toolkit experiment, {_REWRITE}",
    ("kraken",): f"a Krkn configuration, {_REWRITE}",
    ("on", "jobs"): "a GitHub Actions workflow; call `pullcord run` from one of its steps",
    (
        "apiVersion",
        "name",
        "version",
    ): "a chart's Chart.yaml; give its folder to `pullcord run` or apply.helm",
}
_KUSTOMIZATION = "a kustomization; give its folder to `pullcord run` or apply.kustomize"


def tool_of(api_version: str, kind: str) -> Tool | None:
    return next((tool for tool in _TOOLS if tool.group == group_of(api_version) and kind in tool.kinds), None)


def convertible_from(manifest: Json) -> str | None:
    """The tool whose object this is, if `convert` has an importer for it."""
    version, kind = str(dig(manifest, "apiVersion")), str(dig(manifest, "kind"))
    # One tool's program may be only a wrapper for another's, which takes a look inside to tell.
    shown = manifest if tool_of(version, kind) else {"apiVersion": version, "kind": kind}
    importer = importer_of(Node("", 0, 0).build(_as_text(shown)))
    return importer.tool if importer else None


def _as_text(value: object) -> Buildable:
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    return list(map(_as_text, value)) if isinstance(value, list) else str(value)


def other_format(document: MapNode) -> str | None:
    """What it is and what to do with it, if no cluster would take it."""
    api_version = document.text_at("apiVersion") or ""
    if group_of(api_version) == "kustomize.config.k8s.io":
        return _KUSTOMIZATION
    if api_version and document.get("kind"):
        return None
    if not api_version and (document.items_at("resources") or document.items_at("bases")):
        return _KUSTOMIZATION
    return next((what for keys, what in _FORMATS.items() if set(keys) <= document.values.keys()), None)

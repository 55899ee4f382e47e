"""What an AppWrapper wraps: pods, workloads, and the objects that those need."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from workflows_app.core.base.limits import Limits
from workflows_app.core.checkers.registry import is_built_in
from workflows_app.core.kube.objects import Json, group_of
from workflows_app.core.language.importers.fields import Field, Reading
from workflows_app.core.language.source.composer import SizeAllowance
from workflows_app.core.language.source.nodes import MapNode, Node
from workflows_app.core.queues import pod_sources
from workflows_app.core.queues.demand import pod_demand
from workflows_app.core.queues.quantities import Resources, format_resources, parse_resources, times, total
from workflows_app.core.queues.workloads import ends_by_itself, has_condition

Tree = dict[str, Any]  # JSON in which parts of the file stand as their nodes, and so keep their lines

# Where each generation of MCAD lists its items, and the field that holds an item's object.
_ITEMS = (
    (("resources", "Items"), "template"),
    (("resources", "GenericItems"), "generictemplate"),
    (("components",), "template"),
)
_USUAL_ENDINGS = {"complete", "completed", "succeeded", "failed"}


@dataclass
class Contents:
    namespace: str = ""
    pod_sets: list[Tree] = field(default_factory=list)
    workloads: list[Tree] = field(default_factory=list)
    companions: list[MapNode] = field(default_factory=list)  # they run no pods, so they need no admission
    pods: int = 0  # that can be counted as they come up
    finishes: bool = False


@dataclass(frozen=True)
class _Item:
    own: Field
    wrapped: Field
    node: MapNode

    @property
    def kind(self) -> str:
        return self.wrapped["kind"].peek() or self.own["type"].peek() or "Pod"

    @property
    def is_pod(self) -> bool:
        return self.kind in ("Pod", "PodTemplate")

    @property
    def is_companion(self) -> bool:
        is_plain = is_built_in(group_of(self.wrapped["apiVersion"].peek())) and not self.is_pod
        has_pods = self.node.get("spec", "template") or self.node.get("spec", "jobTemplate")
        return is_plain and not has_pods and self.kind not in ("Job", "Deployment", "StatefulSet")


def apart(node: Node) -> Field:
    """Outside any conversion. Nothing here is repeated, so the limit that the file has passed is enough."""
    return Reading(SizeAllowance(Limits(file_bytes=sys.maxsize))).open(node)


def _items(spec: Field) -> Iterator[_Item]:
    for path, holder in _ITEMS:
        listed = spec
        for key in path:
            listed = listed[key]
        # One of MCAD's own examples leaves out the dash before its only item.
        for item in [listed] if isinstance(listed.node, MapNode) else listed:
            if not isinstance(node := item[holder].node, MapNode):
                item.reject("the item has no template")
            item[holder].settle()
            item["type"].settle()
            yield _Item(item, item[holder], node)


def _in_the_runs_namespace(item: _Item, home: str) -> MapNode:
    metadata = item.node.get("metadata")
    if isinstance(metadata, MapNode) and metadata.text_at("namespace") in (home, ""):
        return item.node.updated(metadata=metadata.without("namespace"))
    return item.node


def _add_pod_set(item: _Item, contents: Contents) -> None:
    # A PodTemplate object has the pod one level down.
    inner, replicas = item.node.get("template"), item.own["replicas"]
    pod = (inner if isinstance(inner, MapNode) else item.node).without("apiVersion", "kind", "status")
    name = f"pods-{len(contents.pod_sets)}"
    if (own_name := item.wrapped["metadata"]["name"]) and item.kind == "Pod":
        own_name.differs(f"pullcord names the pods itself, beginning with {name}")
    if isinstance(inner, MapNode):
        item.wrapped["metadata"].drop("only its pods are created, and they have their own metadata")
    contents.pod_sets.append({"name": name, "replicas": (count := replicas.integer(1)), "template": pod})
    contents.pods, contents.finishes = contents.pods + count, True
    _compare_declared(item, apart(pod).data(), [pod_sources.PodSource(count, ())])


def _custom_pods(item: _Item) -> list[Tree]:
    def requests(entry: Field) -> dict[str, str]:
        asked, limits = (
            {name: amount.text("0") for name, amount in entry[part].entries().items()}
            for part in ("requests", "limits")
        )
        # MCAD takes the limit where the request is missing or 0.
        return {name: amount for name, amount in (*limits.items(), *asked.items()) if amount != "0"}

    listed = item.own["custompodresources"]
    return [{"replicas": entry["replicas"].integer(1), "requests": requests(entry)} for entry in listed]


def _declared_pods(item: _Item) -> list[Tree]:
    return [
        {"path": entry["path"].required().removeprefix("template."), "replicas": entry["replicas"].integer(1)}
        for entry in item.own["podSets"]
    ]


def _spelled(demand: Resources) -> str:
    return ", ".join(f"{name} {amount}" for name, amount in format_resources(demand).items()) or "nothing"


def _compare_declared(item: _Item, manifest: Json, sources: list[pod_sources.PodSource]) -> None:
    """The templates say what the pods will request, so a declaration beside them is only checked."""
    counts = {
        pod_sources.spelled(each.path) or "template": each.replicas
        for each in sources
        if each.path is not None
    }
    for entry, declared in zip(item.own["podSets"], _declared_pods(item), strict=True):
        if (count := counts.get(declared["path"], 0)) != declared["replicas"]:
            entry.differs(f"the {item.kind} makes {count} of these pods, and that many are reserved")
    # Lint reports a template or a quantity that cannot be read.
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        said = total(
            times(parse_resources(each["requests"]), each["replicas"]) for each in _custom_pods(item)
        )
        asked = total(
            times(pod_demand(pod_sources.value_at(manifest, each.path)["spec"]), each.replicas)
            for each in sources
            if each.path is not None
        )
        asked.pop("pods", None)
        if item.own["custompodresources"] and said != asked:
            message = (
                f"it declares {_spelled(said)}, but the pods request {_spelled(asked)}, which is reserved"
            )
            item.own["custompodresources"].differs(message)


def _pod_sets_of(item: _Item, manifest: Json) -> tuple[list[Tree], int]:
    """Those that the workload has to declare, and how many of its pods can be counted."""
    try:
        if not pod_sources.of_known_kind(manifest) and (declared := _declared_pods(item)):
            return declared, sum(each["replicas"] for each in declared)
        sources = pod_sources.inferred(manifest)
    except ValueError as error:
        if not item.own["custompodresources"]:
            item.wrapped.reject(str(error))
        sources = []
    if not sources and item.own["custompodresources"]:
        item.own["custompodresources"].differs("it is reserved, but these pods do not count for minAvailable")
        return _custom_pods(item), 0
    _compare_declared(item, manifest, sources)
    return [], sum(each.replicas for each in sources if each.path is not None)


def _ending(item: _Item, manifest: Json) -> dict[str, str]:
    """MCAD looks for each of these words in the types of the object's conditions."""
    status = item.own["completionstatus"]
    words = re.findall("[a-z0-9]+", status.text().lower())
    if ends_by_itself(manifest) and _USUAL_ENDINGS.issuperset(words):
        return {}
    by_field = {
        "successWhen": [word for word in words if "fail" not in word],
        "failureWhen": [word for word in words if "fail" in word],
    }
    return {
        name: has_condition(f"c.type.lowerAscii().matches('{'|'.join(some)}')")
        for name, some in by_field.items()
        if some
    }


def _add_workload(item: _Item, contents: Contents) -> None:
    node, metadata, replicas = (
        _in_the_runs_namespace(item, contents.namespace),
        item.wrapped["metadata"],
        item.own["replicas"],
    )
    if item.is_pod and (replicas.peek() not in ("", "1") or item.kind != "Pod"):
        item.own.reject("beside other workloads, give a set of pods as a Job or a Deployment")
    if not (item.wrapped["apiVersion"].peek() and item.wrapped["kind"].peek()):
        item.wrapped.reject("a manifest needs apiVersion and kind, as text")
    if node.text_at("metadata", "namespace"):
        metadata["namespace"].reject(f"a workload must be in its wrapper's namespace, {contents.namespace}")
    if replicas.text("1") != "1":
        replicas.drop(f"the {item.kind} is created once, and has its own number of pods")
    if isinstance(own := node.get("metadata"), MapNode) and not own.get("name") and own.get("generateName"):
        name = metadata["generateName"].peek().rstrip("-.")
        metadata["generateName"].differs(f"it is named {name}, with nothing appended")
        node = node.updated(metadata=own.without("generateName").updated(name=name))
    manifest = apart(node).data()
    (pod_sets, pods), ending = _pod_sets_of(item, manifest), _ending(item, manifest)
    contents.workloads.append(
        {"manifest": node.without("status"), **({"podSets": pod_sets} if pod_sets else {}), **ending}
    )
    contents.pods += pods
    contents.finishes |= ends_by_itself(manifest) or "successWhen" in ending


def contents_of(wrapper: Field) -> Contents:
    items, contents = list(_items(wrapper["spec"])), Contents(wrapper["metadata"]["namespace"].text())
    queued = [item for item in items if not item.is_companion]
    if not queued:
        wrapper["spec"].reject(f"the {wrapper['kind'].peek()} has no pods to queue")
    only_pods = all(item.is_pod for item in queued)
    if not only_pods:
        named = (item.wrapped["metadata"]["namespace"].peek() for item in queued)
        contents.namespace = contents.namespace or next(filter(None, named), "")
    for item in items:
        if item.is_companion:
            if item.own["replicas"].peek() == "1":
                item.own["replicas"].settle()
            contents.companions.append(_in_the_runs_namespace(item, contents.namespace))
        else:
            (_add_pod_set if only_pods else _add_workload)(item, contents)
    return contents

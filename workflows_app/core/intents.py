"""What each step would do to the cluster, and the requests that this takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from workflows_app.core.checkers.registry import runs_once
from workflows_app.core.expressions import has_placeholders
from workflows_app.core.faults import delegation
from workflows_app.core.faults.methods import Method
from workflows_app.core.faults.safety import choices_of
from workflows_app.core.itinerary import Stop
from workflows_app.core.objects import dig
from workflows_app.core.selection import namespaces_to_search
from workflows_app.core.targets import Target
from workflows_app.core.templates.apply import Apply
from workflows_app.core.templates.call import Call
from workflows_app.core.templates.delete import Delete
from workflows_app.core.templates.fault import FaultTemplate
from workflows_app.core.templates.patch import Patch

Action = Literal["create", "change", "delete", "call", "hit"]

_OWNING = ("get", "create", "delete")
_EXEC = ("get exec", "create exec")
_IN_POD = ("get", "list", "patch", "patch ephemeralcontainers", *_EXEC)
_ON_TARGETS = {
    Method.POD_KILL: ("get", "list", "delete"),
    Method.POD_FAILURE: ("get", "list", "patch"),
    Method.NETWORK: _IN_POD,
    Method.STRESS: _IN_POD,
}


@dataclass(frozen=True)
class Intent:
    action: Action
    api_version: str
    kind: str
    namespace: str
    name: str = ""  # empty where pullcord names the object, or a selector finds it
    requests: tuple[str, ...] = ()  # each a verb, perhaps followed by a subresource
    detail: str = ""


def _on_target(action: Action, target: Target, namespace: str, verb: str) -> Intent:
    requests = ("get", verb) if target.name else ("get", "list", verb)
    place = (target.api_version, target.kind, target.namespace or namespace, target.name or "")
    return Intent(action, *place, requests, "" if target.name else f"every {target}")


def of_fault(stop: Stop, method: Method, helper_namespace: str) -> Iterator[Intent]:
    fault = stop.template.fault if isinstance(stop.template, FaultTemplate) else None
    choices = choices_of(fault) if fault and not fault.remote_cluster else []
    searched = (name for choice in choices for name in namespaces_to_search(choice.selector, stop.namespace))
    for namespace in dict.fromkeys(searched):
        yield Intent("hit", "v1", "Pod", namespace, requests=_ON_TARGETS.get(method, ("get", "list")))
    if method is Method.CONTAINER_KILL:
        requests = (*_OWNING, *_EXEC)
        yield Intent(
            "create", "v1", "Pod", helper_namespace or stop.namespace, "", requests, "a privileged helper"
        )
    if method is Method.DELEGATED:
        yield Intent(
            "create", delegation.API_VERSION, stop.kind, stop.namespace, "", _OWNING, "for Chaos Mesh"
        )


def own_namespace(name: str) -> Intent:
    return Intent(
        "create", "v1", "Namespace", "", "", (*_OWNING, "patch"), f"an ephemeral one, such as {name}"
    )


def of_step(stop: Stop) -> Iterator[Intent]:
    template, namespace = stop.template, stop.namespace
    if stop.source.get("ephemeralNamespace"):
        yield own_namespace(namespace)
    if stop.kind in ("Task", "QueueJob"):
        yield Intent("create", "v1", "Pod", namespace, requests=_OWNING)
    elif stop.kind == "Group":
        kind = [dig(stop.source, "group", "job", field) for field in ("apiVersion", "kind")]
        if all(isinstance(part, str) for part in kind) and not has_placeholders(kind):
            yield Intent("create", kind[0], kind[1], namespace, requests=_OWNING, detail="one for each job")
    elif isinstance(template, Apply):
        for manifest in template.apply.manifests:
            metadata = manifest.get("metadata") or {}
            # A namespace that exists is only used.
            requests = (
                ()
                if manifest["kind"] == "Namespace"
                else _OWNING
                if runs_once(manifest)
                else (*_OWNING, "patch")
            )
            place = (metadata.get("namespace") or namespace, metadata.get("name") or "")
            yield Intent("create", manifest["apiVersion"], manifest["kind"], *place, requests)
    elif isinstance(template, Patch):
        yield _on_target("change", template.patch.target, namespace, "patch")
    elif isinstance(template, Delete):
        yield _on_target("delete", template.delete.target, namespace, "delete")
    elif isinstance(template, Call) and template.call.exec:
        for searched in namespaces_to_search(template.call.exec.selector, namespace):
            yield Intent(
                "call", "v1", "Pod", searched, "", ("list", "get exec"), " ".join(template.call.exec.command)
            )
    elif isinstance(template, Call) and template.call.http:
        yield Intent("call", "", "URL", "", detail=f"{template.call.http.method} {template.call.http.url}")

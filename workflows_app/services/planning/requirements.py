"""Whether this cluster has what a run's steps need: kinds, permissions, and room for its faults."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from workflows_app.cluster import discovery
from workflows_app.cluster.access import EVERYTHING, Permission, is_allowed
from workflows_app.cluster.concurrency import attempt_each
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.errors import Forbidden, Invalid, Unavailable, UnknownKind
from workflows_app.cluster.read import get
from workflows_app.config.engine import SAFETY
from workflows_app.core.engine.compiled import Plan
from workflows_app.core.faults import safety
from workflows_app.core.faults.base import Fault
from workflows_app.core.faults.kinds import FAULT_BODIES
from workflows_app.core.kube.objects import Json, ObjectRef, dig, group_of
from workflows_app.core.language import reachable
from workflows_app.core.language.other_tools import CONVERT_IT, convertible_from, tool_of
from workflows_app.core.language.reachable import Reachable
from workflows_app.core.schema import intents
from workflows_app.core.schema.intents import Intent
from workflows_app.core.schema.selection import namespaces_to_search
from workflows_app.core.templates.fault import FaultTemplate
from workflows_app.core.templates.registry import TEMPLATE_TYPES
from workflows_app.services.faults import availability
from workflows_app.services.faults.injectors.injector import Needs
from workflows_app.services.faults.injectors.registry import RATHER_DELEGATED, injector_for
from workflows_app.services.process.driver import Driver

_ENFORCE = "pod-security.kubernetes.io/enforce"


def fault_of(stop: Reachable) -> Fault | None:
    return stop.template.fault if isinstance(stop.template, FaultTemplate) else None


def needs_of(stop: Reachable, cluster: Cluster | None = None) -> Needs | None:
    """None for a step that is no fault, or whose injector is not known yet."""
    if stop.kind not in FAULT_BODIES:
        return None
    body = fault.model_dump() if (fault := fault_of(stop)) else stop.source.get(FAULT_BODIES[stop.kind][0])
    injector = injector_for(stop.kind, body, cluster) if isinstance(body, dict) else None
    return injector.needs(fault, stop.kind, stop.namespace) if injector else None


def _hits(stop: Reachable, needs: Needs) -> list[Intent]:
    if needs.intents:
        return list(needs.intents)
    choices = safety.choices_of(fault) if (fault := fault_of(stop)) and not fault.remote_cluster else []
    searched = (name for choice in choices for name in namespaces_to_search(choice.selector, stop.namespace))
    requests = ("get", "list", *needs.requests)
    return [Intent("hit", "v1", "Pod", namespace, requests=requests) for namespace in dict.fromkeys(searched)]


def _intents(cluster: Cluster, stop: Reachable) -> Iterator[Intent]:
    yield from stop.intents()
    if needs := needs_of(stop, cluster):
        yield from filter(None, [*_hits(stop, needs), needs.creates])


def _remedy_for_unknown(intent: Intent, template: Json) -> str:
    remedy = "install its CRD, or have an earlier step apply it or Wait for it"
    manifests = dig(template, "apply", "manifests")
    for manifest in manifests if isinstance(manifests, list) else []:
        if dig(manifest, "kind") == intent.kind and (source := convertible_from(manifest)):
            return f"{remedy}. It is for {source}; {CONVERT_IT}"
    if tool := tool_of(intent.api_version, intent.kind):
        return f"{remedy}. It is for {tool.name}, whose steps pullcord does not run; {tool.advice}"
    return remedy


class Requirements:
    def __init__(self, driver: Driver, plan: Plan, namespace: str, home: str) -> None:
        self.denied: list[Permission] = []  # found by `objections`
        self.plan, self._home, self.driver, self._cluster = plan, home, driver, driver.cluster
        self.stops = list(reachable.reachable_steps(plan, namespace))
        self.intents = [("spec", intents.own_namespace(namespace))] if plan.spec.ephemeral_namespace else []
        self.intents += [
            (stop.name, intent) for stop in self.stops for intent in _intents(self._cluster, stop)
        ]

    def bounds(self, stop: Reachable) -> safety.Bounds:
        own = stop.ephemeral | ({stop.namespace} - {self._home})
        return safety.Bounds(self.plan.spec.safety, SAFETY, stop.namespace, own)

    def _pod_security_level(self, stop: Reachable, namespace: str) -> str:
        """An ephemeral namespace inherits it."""
        ref = ObjectRef("v1", "Namespace", "", self._home if namespace in stop.ephemeral else namespace)
        with suppress(Forbidden, Invalid):
            return dig(get(self._cluster, ref), "metadata", "labels", _ENFORCE) or ""
        return ""

    def _of_fault(self, stop: Reachable, needs: Needs) -> Iterator[str]:
        if fault := fault_of(stop):
            yield from safety.scope_objections(fault, self.bounds(stop))
        if stop.kind in RATHER_DELEGATED and not needs.creates and self._brings_its_own_kinds:
            return  # Chaos Mesh may be there by then; the step checks for itself
        yield from availability.obstacles(self.driver, needs, kinds_may_come=self._brings_its_own_kinds)
        setting = "PULLCORD_HELPER_NAMESPACE" if needs.creates else "PULLCORD_DELEGATE_FAULTS"
        for intent in ([needs.creates] if needs.creates else _hits(stop, needs)) if needs.privilege else ():
            if (level := self._pod_security_level(stop, intent.namespace)) in ("baseline", "restricted"):
                yield (
                    f"it needs {needs.privilege}, which the Pod Security level {level} forbids in "
                    f"{intent.namespace}; set the label {_ENFORCE}=privileged, or set {setting}"
                )

    def _creates(self, *kinds: str) -> bool:
        return any(intent.action == "create" and intent.kind in kinds for _, intent in self.intents)

    @cached_property
    def _brings_its_own_kinds(self) -> bool:
        return self._creates("CustomResourceDefinition") or any(
            TEMPLATE_TYPES[stop.kind].may_define_kinds(stop.source, is_known=stop.template is not None)
            for stop in self.stops
        )

    def permissions(self, intent: Intent) -> Iterator[Permission]:
        resource = discovery.resolve(self._cluster, intent.api_version, intent.kind)
        for request in intent.requests:
            verb, *subresource = request.split()
            name = "" if intent.action == "create" else intent.name
            path, namespace = (
                "/".join([resource.plural, *subresource]),
                intent.namespace if resource.namespaced else "",
            )
            yield Permission(verb, group_of(intent.api_version), path, namespace, name)

    def _of_requests(self) -> Iterator[str]:
        needed: dict[Permission, str] = {}
        for step, intent in self.intents:
            try:
                for permission in self.permissions(intent) if intent.requests else ():
                    needed.setdefault(permission, step)
            except UnknownKind as error:
                if not self._brings_its_own_kinds and (intent.kind not in FAULT_BODIES or intent.name):
                    yield f"{step}: {error}; {_remedy_for_unknown(intent, self.plan.templates.get(step, {}))}"
            except (Invalid, Unavailable):
                # One API group that is down is the step's to wait for.
                continue
        # What a run grants itself cannot be asked about yet.
        if (
            not needed
            or self._creates("RoleBinding", "ClusterRoleBinding")
            or is_allowed(self._cluster, EVERYTHING)
        ):
            return
        missing: dict[str, list[str]] = {}
        answers = attempt_each(lambda permission: is_allowed(self._cluster, permission), list(needed))
        for (permission, step), allowed in zip(needed.items(), answers, strict=True):
            if allowed is False:
                self.denied.append(permission)
                missing.setdefault(step, []).append(str(permission))
        for step, permissions in missing.items():
            yield f"{step}: these credentials may not {', '.join(permissions)}; grant that with a role"

    def objections(self) -> list[str]:
        of_faults = [
            f"{stop.name}: {objection}"
            for stop in self.stops
            if (needs := needs_of(stop, self._cluster))
            for objection in self._of_fault(stop, needs)
        ]
        return list(dict.fromkeys([*of_faults, *self._of_requests()]))

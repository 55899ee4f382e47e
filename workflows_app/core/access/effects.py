"""What each effect reaches for. An effect that has no case here is an admin's alone."""

from collections.abc import Iterator

from workflows_app.core.access.reach import Reach
from workflows_app.core.actions import Action, HttpRequest, service_named_by
from workflows_app.core.engine.effects import ApplyObjects, CreateNamespace, Effect, Lane, Look, Survey
from workflows_app.core.faults.base import Fault
from workflows_app.core.faults.block import BlockChaos
from workflows_app.core.faults.http import HTTPChaos
from workflows_app.core.faults.injection import FaultEffect
from workflows_app.core.faults.kernel import KernelChaos
from workflows_app.core.faults.safety import choices_of
from workflows_app.core.faults.selector import PodSelector
from workflows_app.core.locks import AwaitLocks
from workflows_app.core.objects import Json, dig
from workflows_app.core.probes.command import ProbePods
from workflows_app.core.probes.http import Fetch
from workflows_app.core.queues.effects import AwaitStanding, JoinQueue
from workflows_app.core.selection import namespaces_to_search
from workflows_app.core.targets import Target
from workflows_app.core.templates.call import ChoosePods, MakeCall
from workflows_app.core.templates.delete import DeleteObjects
from workflows_app.core.templates.patch import PatchObjects
from workflows_app.core.templates.workflow import Safety


def _place(target: Target) -> tuple[str, str, str]:
    return target.api_version, target.kind, target.namespace or ""


def _of_manifests(manifests: list[Json], default: str, reach: Reach) -> Iterator[str]:
    for manifest in manifests:
        namespace = str(dig(manifest, "metadata", "namespace") or default)
        yield from reach.writing(str(manifest["apiVersion"]), str(manifest["kind"]), namespace, manifest)


def _of_selector(selector: PodSelector, default: str, reach: Reach) -> Iterator[str]:
    # Chaos Mesh may read `namespaces` even where `pods` names them all.
    for namespace in (*namespaces_to_search(selector, default), *filter(None, selector.namespaces)):
        yield from reach.entering(namespace)


def _of_request(request: HttpRequest, default: str, reach: Reach) -> Iterator[str]:
    """Any other host is judged by its addresses, when it is resolved."""
    service = service_named_by(request.url, default)
    if service and not reach.concessions.addresses.has_name(service.host):
        yield from reach.entering(service.namespace)


def _of_action(action: Action | None, default: str, reach: Reach) -> Iterator[str]:
    if action and action.exec:
        yield from _of_selector(action.exec.selector, default, reach)
    if action and action.http:
        yield from _of_request(action.http, default, reach)


def _of_fault(effect: FaultEffect, safety: Safety, reach: Reach) -> Iterator[str]:
    fault: Fault = effect.fault
    selectors = [choice.selector for choice in choices_of(fault)]
    if not selectors or isinstance(fault, KernelChaos | BlockChaos):
        yield f"{effect.kind} acts on whole machines, which only an admin may do"
    if fault.remote_cluster:
        yield "only an admin may use remoteCluster"
    if isinstance(fault, HTTPChaos) and fault.tls:
        yield from reach.entering(fault.tls.secret_namespace or effect.namespace)
    for selector in filter(None, (*selectors, safety.healthy_selector)):
        yield from _of_selector(selector, effect.namespace, reach)


def objections_to(effect: Effect, safety: Safety, reach: Reach) -> Iterator[str]:
    """`safety` is the workflow's."""
    if effect.lane in (Lane.WIND_DOWN, Lane.URGENT):
        return  # They take back what was allowed, and nothing may stand in their way.
    match effect:
        case ApplyObjects():
            yield from _of_manifests(effect.manifests, effect.namespace, reach)
        case JoinQueue():
            yield from _of_manifests([wanted.pod for wanted in effect.pod_sets], "", reach)
        case PatchObjects():
            yield from reach.writing(*_place(effect.target), effect.patch.merge)
        case DeleteObjects():
            yield from reach.writing(*_place(effect.target))
        case Survey():
            yield from reach.reading(*_place(effect.target))
        case ChoosePods() | ProbePods():
            yield from _of_selector(effect.command.selector, effect.namespace, reach)
        case MakeCall():
            yield from _of_action(effect.action, effect.namespace, reach)
            yield from _of_action(effect.undo, effect.namespace, reach)
        case Fetch():
            yield from _of_request(effect.request, effect.namespace, reach)
        case FaultEffect():
            yield from _of_fault(effect, safety, reach)
        case CreateNamespace() | Look() | AwaitLocks() | AwaitStanding():
            pass  # The engine names their subjects, from the run's id or from what an allowed effect gave.
        case _:
            yield f"only an admin's run may carry out {type(effect).__name__}"

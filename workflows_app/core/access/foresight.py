"""The effects that a template will ask for, as far as that is known before the run."""

from collections.abc import Iterator

from workflows_app.core.engine.effects import ApplyObjects, Effect, Survey
from workflows_app.core.expressions import has_placeholders
from workflows_app.core.faults.injection import DrawTargets
from workflows_app.core.objects import ObjectRef, dig
from workflows_app.core.probes.base import Occasion
from workflows_app.core.templates.apply import Apply
from workflows_app.core.templates.base import Template
from workflows_app.core.templates.call import Call, MakeCall
from workflows_app.core.templates.delete import Delete, DeleteObjects
from workflows_app.core.templates.fault import FaultTemplate
from workflows_app.core.templates.group import Group
from workflows_app.core.templates.patch import Patch, PatchObjects
from workflows_app.core.templates.queue_job import QueueJob
from workflows_app.core.templates.status_check import StatusCheck
from workflows_app.core.templates.task import Task
from workflows_app.core.templates.wait import Wait


def foreseen_effects(template: Template | None, namespace: str) -> Iterator[Effect]:
    match template:
        case Apply():
            yield ApplyObjects(manifests=template.apply.manifests, namespace=namespace)
        case Task():
            pod = template.task.pod(ObjectRef("v1", "Pod", namespace, template.name))
            yield ApplyObjects(manifests=[pod], namespace=namespace)
        case Group():
            job = template.group.job
            if not has_placeholders([job["apiVersion"], job["kind"], dig(job, "metadata", "namespace")]):
                yield ApplyObjects(manifests=[job], namespace=namespace)
        case QueueJob():
            specs = [pod_set.template["spec"] for pod_set in template.queue_job.pod_sets]
            pods = [{"apiVersion": "v1", "kind": "Pod", "spec": spec} for spec in specs]
            yield ApplyObjects(manifests=pods, namespace=namespace)
        case Patch():
            yield PatchObjects(target=template.patch.target.within(namespace), patch=template.patch)
        case Delete():
            yield DeleteObjects(target=template.delete.target.within(namespace))
        case Wait():
            yield Survey(target=template.wait.target.within(namespace))
        case Call():
            yield MakeCall(action=template.call, undo=template.call.undo, namespace=namespace)
        case StatusCheck():
            yield template.status_check.probe.effect(Occasion(namespace, timeout=0, seed=0))
        case FaultTemplate():
            body = template.fault.model_dump(mode="json", exclude_unset=True, exclude_none=True)
            yield DrawTargets(kind=template.template_type, body=body, namespace=namespace, seed=0)

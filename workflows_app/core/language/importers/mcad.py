"""Rewrites MCAD's XQueueJob and AppWrapper as a workflow of one QueueJob, to be run or to be kept."""

import re
from typing import Any

from workflows_app.core.kube.objects import Json
from workflows_app.core.language.importers.base import Importer
from workflows_app.core.language.importers.chaos_mesh import LONGEST_RUN, LONGEST_STEP
from workflows_app.core.language.importers.fields import Field
from workflows_app.core.language.importers.mcad_items import Contents, Tree, apart, contents_of
from workflows_app.core.language.source.nodes import Buildable, MapNode, Node

_GROUPS = ("arbitrator.incubator.k8s.io", "mcad.ibm.com", "workload.codeflare.dev")
_ANNOTATION = "workload.codeflare.dev.appwrapper/"
_USUAL_RETRY_LIMIT = 3  # of the AppWrapper controller
_NOT_NEEDED = {
    "admissionGracePeriodDuration": "pods have the time of requeue.after both to be created and to come up",
    "failureGracePeriodDuration": "a workload has failed when its own controller says so",
    "forcefulDeletionGracePeriodDuration": "nothing is deleted by force; the receipt names what is stuck",
    "deletionOnFailureGracePeriodDuration": "set keepOnFailure in the workflow's spec",
    "successTTLDuration": "its objects go when it ends, and their logs are kept with the run",
}


def is_mcad(document: Node) -> bool:
    group = (document.text_at("apiVersion") or "").partition("/")[0]
    return group in _GROUPS and document.text_at("kind") in ("XQueueJob", "AppWrapper")


def _given(**fields: Any) -> Tree:
    return {name: value for name, value in fields.items() if value}


def _seconds(field: Field) -> str:
    return f"{seconds}s" if (seconds := field.integer()) else ""


def _min_available(field: Field, contents: Contents) -> int:
    if (wanted := field.integer()) > contents.pods:
        field.differs(f"only {contents.pods} pods can be counted, so no more are waited for")
    return min(wanted, contents.pods)


def _requeue_of_mcad(requeuing: Field) -> Tree:
    if (growth := requeuing["growthType"].text("exponential")) == "linear":
        requeuing["growthType"].differs("the time doubles, instead of growing by equal steps")
    return _given(
        after=_seconds(requeuing["timeInSeconds"]),
        factor=None if growth in ("exponential", "linear") else 1,
        cap=_seconds(requeuing["maxTimeInSeconds"]),
        limit=requeuing["maxNumRequeuings"].integer(),
    )


def _requeue_of_annotations(annotations: Field, is_supervised: bool) -> Tree:
    """`is_supervised`: the AppWrapper controller's defaults hold where no annotation says otherwise."""
    for name, why in _NOT_NEEDED.items():
        annotations[_ANNOTATION + name].drop(why)
    warmup, pause, limit, *exit_codes = (
        annotations[_ANNOTATION + name]
        for name in (
            *("warmupGracePeriodDuration", "retryPausePeriodDuration", "retryLimit"),
            *("terminalExitCodes", "retryableExitCodes"),
        )
    )
    for codes in exit_codes:
        codes.drop("exit codes are not told apart, so every failure is final")
    requeue = _given(
        after=warmup.text(), pause=pause.text(), onFailure=limit.integer() > 0 and not any(exit_codes)
    )
    if is_supervised or limit or warmup:
        requeue |= {"factor": 1, "limit": limit.integer(_USUAL_RETRY_LIMIT)}
    return requeue


def _queue_job(wrapper: Field, contents: Contents, scheduling: Field) -> Tree:
    spec, metadata = wrapper["spec"], wrapper["metadata"]
    is_supervised = bool(spec["components"] and contents.workloads)
    # The queue holds it back until it is admitted, which is what these two are for.
    spec["suspend"].settle()
    spec["managedBy"].drop("pullcord runs it, and no AppWrapper is created")
    spec["priority"].settle()
    queue = metadata["labels"]["kueue.x-k8s.io/queue-name"].text()
    for label in metadata["labels"].entries().keys() - {"kueue.x-k8s.io/queue-name"}:
        metadata["labels"][label].drop("labels are not kept; if it chooses a quota, set queueJob.queue")
    return _given(
        queue=queue,
        priority=spec["priority"].node,
        minAvailable=_min_available(scheduling["minAvailable"], contents),
        requeue=_requeue_of_mcad(scheduling["requeuing"])
        | _requeue_of_annotations(metadata["annotations"], is_supervised),
        podSets=contents.pod_sets,
        workloads=contents.workloads,
    )


def _spec(wrapper: Field, name: str, contents: Contents) -> Tree:
    spec = wrapper["spec"]
    scheduling = spec["schedulingSpec"] or spec["schedSpec"]
    limit = scheduling["dispatchDuration"]["limit"]
    if timeout := _seconds(limit):
        limit.differs("it is the step's timeout, which also counts the time in the queue")
    if not contents.finishes:
        spec.differs(
            f"nothing in it is known to end, so it lasts {LONGEST_STEP}; set deadline or successWhen"
        )
    step = _given(
        name=name,
        templateType="QueueJob",
        deadline=not contents.finishes and LONGEST_STEP,
        timeout=timeout,
        queueJob=_queue_job(wrapper, contents, scheduling),
    )
    return _given(entry=name, timeout=not contents.finishes and LONGEST_RUN, templates=[step])


def _buildable(tree: Any) -> Buildable:
    if isinstance(tree, dict):
        return {key: _buildable(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return list(map(_buildable, tree))
    return tree if isinstance(tree, Node | str) else str(tree).lower()


def _as_json(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _as_json(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return list(map(_as_json, tree))
    return apart(tree).data() if isinstance(tree, Node) else tree


def unwrapped(document: MapNode, workflow: MapNode, name: str) -> tuple[MapNode, list[MapNode]]:
    """Fills in the workflow that runs the wrapper as it is. Also gives the objects that must exist first."""
    contents = contents_of(wrapper := apart(document))
    if contents.namespace and isinstance(metadata := workflow.get("metadata"), MapNode):
        workflow = workflow.updated(metadata=metadata.updated(namespace=contents.namespace))
    return workflow.updated(spec=_buildable(_spec(wrapper, name, contents))), contents.companions


class AppWrappers(Importer):
    tool, groups, runs_as_it_is = "MCAD", _GROUPS, True

    def reads(self, document: Node) -> bool:
        return is_mcad(document)

    def convert(self, documents: list[Field]) -> list[Json]:
        wrappers = [each for each in documents if each.node and is_mcad(each.node)]
        beside = [each.data() for each in documents if each not in wrappers]
        return [self._workflow(wrapper, beside) for wrapper in wrappers]

    def _workflow(self, wrapper: Field, beside: list[Json]) -> Json:
        wrapper["apiVersion"].settle()
        wrapper["kind"].settle()
        metadata, contents = wrapper["metadata"], contents_of(wrapper)
        name = re.sub(r"[^A-Za-z0-9]+$", "", (metadata["name"] or metadata["generateName"]).required())
        spec = _as_json(_spec(wrapper, name, contents))
        if manifests := beside + _as_json(contents.companions):
            first, both = f"{name}-needs", f"{name}-all"
            spec["entry"] = both
            spec["templates"][:0] = [
                {"name": both, "templateType": "Serial", "children": [first, name]},
                {"name": first, "templateType": "Apply", "apply": {"manifests": manifests}},
            ]
        return {"metadata": _given(name=name, namespace=contents.namespace), "spec": spec}

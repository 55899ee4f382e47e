"""The labels, annotations and names that pullcord puts on what it creates."""

import copy
import hashlib
import re

from workflows_app.core.kube.objects import Json, ObjectRef, dig

MANAGED_BY = "app.kubernetes.io/managed-by"
INSTALLATION = "pullcord.dev/installation"
TRACKER = "pullcord.dev/tracker"
IDENTITY = "pullcord.dev/identity"
RUN = "pullcord.dev/run"
STEP = "pullcord.dev/step"
WATCHDOG = "pullcord.dev/watchdog"  # on each of its parts, with the run's id
WORKLOAD = "pullcord.dev/workload"  # on what a QueueJob queues, and on the pods that come of it
RESULT_FINALIZER = "pullcord.dev/result"
FOREVER = "forever/"  # in place of a tracker's id, followed by the workflow's


def short_id(run_id: str) -> str:
    return run_id.replace("-", "")[:10]


def step_label(run_id: str, node: int) -> str:
    return f"{short_id(run_id)}-{node}"


def derived_name(stem: str, suffix: str) -> str:
    """A DNS label that ends in `suffix`; every attempt is a node, so it has a name of its own."""
    cleaned = re.sub(r"[^a-z0-9]+", "-", stem.lower())[: 56 - len(suffix)].strip("-")
    return f"{cleaned or 'step'}-{suffix}"


def stand_in_namespace(stem: str) -> str:
    """What an ephemeral namespace is called in the checks before there is a run."""
    return derived_name(stem, "new")


def _identity_hash(manifest: Json) -> str:
    return hashlib.sha256(ObjectRef.of(manifest).identity.encode()).hexdigest()[:32]


def with_metadata(manifest: Json, field: str, entries: dict[str, str]) -> Json:
    metadata = manifest.get("metadata") or {}
    return {**manifest, "metadata": {**metadata, field: {**(metadata.get(field) or {}), **entries}}}


def marked(manifest: Json, installation: str, tracker: str) -> Json:
    """Marks go on the object alone: in a pod template they would restart its pods."""
    annotations = {INSTALLATION: installation, TRACKER: tracker, IDENTITY: _identity_hash(manifest)}
    labelled = with_metadata(manifest, "labels", {MANAGED_BY: "pullcord"})
    return with_metadata(labelled, "annotations", annotations)


def holding_result(manifest: Json) -> Json:
    held = copy.deepcopy(manifest)
    held["metadata"]["finalizers"] = [*(held["metadata"].get("finalizers") or []), RESULT_FINALIZER]
    return held


def tracker_named_on(live: Json) -> str:
    return str(dig(live, "metadata", "annotations", TRACKER) or "")


def is_watchdog(live: Json) -> bool:
    return bool(dig(live, "metadata", "labels", WATCHDOG))


def controller_of(live: Json) -> Json | None:
    owners = dig(live, "metadata", "ownerReferences") or []
    return next((owner for owner in owners if owner.get("controller")), None)


def is_ours(live: Json, installation: str) -> bool:
    """A copy under another name, or a controller's child that inherited the marks, is not."""
    annotations = dig(live, "metadata", "annotations") or {}
    return (
        annotations.get(INSTALLATION) == installation
        and annotations.get(IDENTITY) == _identity_hash(live)
        and controller_of(live) is None
    )

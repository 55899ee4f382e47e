"""Leaves a watchdog before a change is made. Where that cannot be done, the change goes on without one.

That is no warning, since it casts no doubt on the run's verdict. The plan and the receipt tell of it.
"""

import hashlib
from collections import defaultdict
from contextlib import suppress
from functools import partial

from django.db.models import Exists, OuterRef, QuerySet

from workflows_app.cluster import discovery
from workflows_app.cluster.access import EVERYTHING, is_allowed
from workflows_app.cluster.concurrency import request_each
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.errors import ClusterError, Conflict
from workflows_app.cluster.read import get
from workflows_app.cluster.write import create
from workflows_app.config.engine import ENGINE
from workflows_app.core.access.privileges import WATCHDOG_PREFIX
from workflows_app.core.access.reach import is_guarded
from workflows_app.core.faults.watchdog import Watchdog
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json, ObjectRef
from workflows_app.core.model.effects import Known
from workflows_app.models import UNSETTLED, Change, ManagedResource, Run
from workflows_app.services.faults.injectors.containers import fault_image
from workflows_app.services.faults.watchdog import manifests, removal
from workflows_app.services.faults.watchdog.manifests import Post
from workflows_app.services.handlers import pod_security
from workflows_app.services.handlers.context import Context
from workflows_app.services.keeper.ledger import Ledger
from workflows_app.services.process.driver import Driver

_MOST_PER_RUN = 20  # at once: a Patch for each of a thousand items must not fill the cluster with pods


def why_none(driver: Driver, subject: ObjectRef, is_ephemeral: bool) -> str:
    """Empty if objects of that kind, in that namespace, can have one."""
    if not ENGINE.WATCHDOG:
        return "PULLCORD_WATCHDOG is false"
    if driver.simulated:
        return "this cluster's nodes are simulated"
    if is_ephemeral:
        return "the namespace is the run's own"
    if is_guarded(subject.api_version, subject.kind) or (subject.group, subject.kind) == ("", "Secret"):
        return f"its account would hold rights to a {subject.kind}"
    if not is_allowed(driver.cluster, EVERYTHING):
        needed = manifests.permissions(subject.namespace)
        answers = request_each(partial(is_allowed, driver.cluster), needed)
        if missing := [str(each) for each, allowed in zip(needed, answers, strict=True) if not allowed]:
            return f"these credentials may not {', '.join(missing)}"
    return ""


def try_pod(cluster: Cluster, namespace: str) -> None:
    """Raises what the cluster would answer."""
    home = manifests.home_for(namespace)
    pod = manifests.bare_pod(f"{WATCHDOG_PREFIX}dry-run", home, fault_image("network"))
    create(cluster, *pod_security.fitted(cluster, [pod], home), dry_run=True)


def _create(cluster: Cluster, manifest: Json) -> Json:
    try:
        return create(cluster, manifest)
    except Conflict:
        # An earlier try made it, and then its worker died.
        if (live := get(cluster, ObjectRef.of(manifest))) and marks.is_watchdog(live):
            return live
        raise


def _post(context: Context, post: Post, tolerating: str) -> None:
    cluster, ledger = context.cluster, Ledger(context)
    record = Watchdog(home=post.home, guarded=[ObjectRef.of(live).identity for live in post.objects])
    entry = Known(ref=post.role, uid=post.role.name)
    ledger.record(entry, record)
    try:
        role = _create(cluster, post.role_manifest())
        request_each(partial(_create, cluster), post.account_and_binding(role))
        pod = post.pod(role, fault_image("network"), tolerating)
        _create(cluster, *pod_security.fitted(cluster, [pod], post.home))
        record.is_posted = True
    except ClusterError as error:
        record.refusal = context.redactor.text(str(error))
        with suppress(ClusterError):  # the run's cleanup tries again
            removal.remove(cluster, post.role, post.home)
    ledger.record(entry, record)


def entries_of(run: Run) -> QuerySet[Change]:
    return run.changes.filter(undo_kind=Watchdog.stored_as)


def on_duty(run: Run) -> QuerySet[Change]:
    """One stays until the changes that it guards have been taken back."""
    changes = Change.objects.filter(run=run, effect=OuterRef("effect"), outcome__in=UNSETTLED)
    return entries_of(run).filter(Exists(changes.exclude(undo_kind=Watchdog.stored_as)))


def records_of(run: Run, effect: int) -> list[Watchdog]:
    return [Watchdog.model_validate(entry.undo) for entry in entries_of(run).filter(effect=effect)]


def guard(context: Context, key: str, objects: list[Json], tolerating: str = "") -> None:
    """For objects whose undo will be in the annotation `key`. It is safe to repeat, and waits for no pod."""
    run, groups = context.run, defaultdict(list)
    earlier = [each for each in records_of(run, context.row.pk) if each.is_posted or each.refusal]
    tried = {identity for record in earlier for identity in record.guarded}
    for live in objects:
        if (ref := ObjectRef.of(live)).identity not in tried:
            groups[ObjectRef(ref.api_version, ref.kind, ref.namespace, "")].append(live)
    for subject, group in groups.items():
        own = ManagedResource.objects.filter(tracker__run=run, ephemeral=True, name=subject.namespace)
        is_own = subject.namespace == run.namespace != run.home_namespace or own.exists()
        try:
            if why_none(context.driver, subject, is_own):
                continue
            resource = discovery.resolve(context.cluster, subject.api_version, subject.kind)
        except ClusterError:
            continue
        if entries_of(run).filter(outcome__in=UNSETTLED).count() < _MOST_PER_RUN:
            digest = hashlib.sha256(str([key, *map(ObjectRef.of, group)]).encode()).hexdigest()[:8]
            name = f"{WATCHDOG_PREFIX}{marks.short_id(str(run.id))}-{digest}"
            role = ObjectRef(manifests.RBAC, manifests.role_kind(subject.namespace), subject.namespace, name)
            _post(context, Post(role, str(run.id), key, resource, group), tolerating)

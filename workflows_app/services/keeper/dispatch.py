"""Puts objects into the cluster: record the intent, apply, then record the UID."""

from dataclasses import asdict, dataclass
from itertools import groupby

from workflows_app.cluster import discovery
from workflows_app.cluster.errors import ClusterError, Conflict, Forbidden, Unavailable, UnknownKind
from workflows_app.cluster.read import get
from workflows_app.cluster.write import apply, create
from workflows_app.core import marks
from workflows_app.core.checkers.registry import runs_once
from workflows_app.core.deletion import holds_other_objects
from workflows_app.core.engine.effects import ApplyObjects, Known
from workflows_app.core.objects import Json, ObjectRef, dig
from workflows_app.models import ManagedResource, ResourceTracker, Settlement
from workflows_app.models.keeper import UNSETTLED
from workflows_app.services.concurrency import WIDTH, attempt_each
from workflows_app.services.database import installation_id, lock_installation, writing
from workflows_app.services.effects.context import Again, Context, EffectFailed, called_off
from workflows_app.services.keeper import evidence, removal
from workflows_app.services.keeper.ownership import listed_elsewhere, stands_for
from workflows_app.services.sightings import described

# No object has this version, so an apply that names it can create an object but never change one.
_ONLY_IF_ABSENT = "1"
_PATIENCE = 60  # tries, for a new CRD to be served or a new namespace to get its service account


def _rank(manifest: Json) -> int:
    """What pods need comes before them: a pod that starts without its Secret or account backs off."""
    ref = ObjectRef.of(manifest)
    if holds_other_objects(ref):
        return 0
    return 2 if ref.kind == "Pod" or dig(manifest, "spec", "template") else 1


@dataclass
class _Item:
    manifest: Json
    entry: ManagedResource
    is_new: bool = True  # this attempt wrote the entry, so no earlier one can have created the object


class Dispatch:
    def __init__(self, context: Context, effect: ApplyObjects, ephemeral: bool = False) -> None:
        self._context, self._effect, self._ephemeral = context, effect, ephemeral
        self._cluster, self._row = context.cluster, context.row
        self._tracker = ResourceTracker.objects.get(run=context.run)
        self._installation = installation_id()
        self._applied: list[Json] = []

    def run(self) -> Json:
        for _, manifests in groupby(sorted(self._effect.manifests, key=_rank), key=_rank):
            items = [self._item(manifest) for manifest in manifests]
            for start in range(0, len(items), WIDTH):
                if self._context.cancelled():
                    raise called_off({"objects": self._applied})
                self._dispatch(items[start : start + WIDTH])
        return {"objects": self._applied}

    def _failure(self, reason: str, message: str, refused: ObjectRef) -> EffectFailed:
        return EffectFailed(reason, message, {"objects": self._applied, "refused": [asdict(refused)]})

    def _once_more(self, message: str) -> Again:
        return Again(min(1.0, 0.05 * self._row.claims), message)

    def _namespace_for(self, manifest: Json) -> str:
        ref, run = ObjectRef.of(manifest), self._context.run
        try:
            if not discovery.resolve(self._cluster, ref.api_version, ref.kind).namespaced:
                return ""
        except UnknownKind as error:
            defined_here = any(dig(live, "spec", "group") == ref.group for live in self._applied)
            if defined_here and self._row.claims < _PATIENCE:
                raise self._once_more(f"Waiting for the cluster to serve {ref.kind}.") from error
            raise self._failure("UnknownKind", f"{ref}: {error}", ref) from error
        own = self._effect.namespace
        namespace = ref.namespace or own
        allowed = {own, run.namespace, *self._context.plan.spec.safety.namespaces}
        if own != run.home_namespace and namespace not in allowed:
            advice = "Leave its namespace out, or list it in safety.namespaces."
            raise self._failure(
                "OutsideNamespace", f"{ref} names {namespace}, not the run's own. {advice}", ref
            )
        return namespace

    def _item(self, manifest: Json) -> _Item:
        metadata = {key: value for key, value in manifest["metadata"].items() if key != "namespace"}
        if namespace := self._namespace_for(manifest):
            metadata["namespace"] = namespace
        manifest = marks.marked({**manifest, "metadata": metadata}, self._installation, str(self._tracker.pk))
        once = self._effect.as_jobs or runs_once(manifest)
        if once:
            labels = {marks.RUN: str(self._context.run.id), marks.STEP: self._step_label}
            manifest = marks.with_metadata(manifest, "labels", labels)
            manifest = marks.holding_result(manifest) if self._effect.hold_results else manifest
        ref = ObjectRef.of(manifest)
        entry = ManagedResource(
            tracker=self._tracker,
            identity=ref.identity,
            node=self._row.node,
            node_path=self._row.node_path,
            runs_once=once,
            ephemeral=self._ephemeral,
            **asdict(ref),
        )
        return _Item(manifest, entry)

    @property
    def _step_label(self) -> str:
        return marks.step_label(str(self._context.run.id), self._row.node)

    def _record_intents(self, items: list[_Item]) -> None:
        with writing():
            lock_installation()
            wanted = {item.entry.identity: item for item in items}
            listed = ManagedResource.objects.filter(
                identity__in=wanted, tracker__cluster=self._tracker.cluster
            )
            for entry in listed.filter(tracker=self._tracker) | listed.filter(outcome__in=UNSETTLED):
                if entry.tracker_id == self._tracker.pk:
                    wanted[entry.identity].entry, wanted[entry.identity].is_new = entry, False
                elif entry.deleting_since:
                    raise self._once_more(f"Waiting for another run to finish deleting {entry.ref}.")
            ManagedResource.objects.bulk_create([item.entry for item in items if item.is_new])

    def _reset(self, item: _Item) -> None:
        """The entry's object is gone or was never there: it becomes this node's intent."""
        entry = item.entry
        entry.uid, entry.outcome, entry.message = "", Settlement.PENDING, ""
        entry.deleting_since, entry.logs_saved = None, False
        entry.node, entry.node_path = self._row.node, self._row.node_path
        with writing():
            entry.save()

    def _create(self, item: _Item) -> Json:
        if item.entry.runs_once:
            return create(self._cluster, item.manifest)
        metadata = {**item.manifest["metadata"], "resourceVersion": _ONLY_IF_ABSENT}
        return apply(self._cluster, {**item.manifest, "metadata": metadata})

    def _create_if_plainly_new(self, item: _Item) -> Json | None:
        # A namespace may be one that this account can use but not create.
        if not item.is_new or (not item.entry.runs_once and get(self._cluster, item.entry.ref)):
            return None
        try:
            return self._create(item)
        except Conflict:
            if get(self._cluster, item.entry.ref) is None:
                raise
            return None

    def _dispatch(self, items: list[_Item]) -> None:
        self._record_intents(items)
        problems: list[Exception] = []
        created = []
        for item, result in zip(items, attempt_each(self._create_if_plainly_new, items), strict=True):
            try:
                if isinstance(result, ClusterError):
                    raise result
                live = result or self._meet_existing(item)
            except (ClusterError, EffectFailed, Again) as error:
                problems.append(self._explain(item, error))
            else:
                self._applied.append(described(self._cluster, live))
                created.append((item.entry, live["metadata"]["uid"]))
        with writing():
            for entry, uid in created:
                if entry.uid != uid:
                    ManagedResource.objects.filter(pk=entry.pk).update(uid=uid)
        if problems:
            raise next((problem for problem in problems if isinstance(problem, EffectFailed)), problems[0])

    def _explain(self, item: _Item, error: Exception) -> Exception:
        ref = item.entry.ref
        if isinstance(error, Unavailable | Again):
            return error
        if item.is_new:
            self._forget(item)
        if not isinstance(error, ClusterError):
            return error
        too_early = isinstance(error, Forbidden) and 'serviceaccount "default" not found' in str(error)
        if too_early and self._row.claims < _PATIENCE:
            return self._once_more("Waiting for the namespace's service account.")
        return self._failure(type(error).__name__, f"{ref} was refused: {error}", ref)

    def _forget(self, item: _Item) -> None:
        if not item.entry.uid:
            with writing():
                ManagedResource.objects.filter(pk=item.entry.pk, uid="").delete()

    def _meet_existing(self, item: _Item) -> Json:
        """The name is taken, or this run has listed it before."""
        entry = item.entry
        live = get(self._cluster, entry.ref)
        made_by_this_step = entry.runs_once and entry.node == self._row.node
        if live is None:
            if made_by_this_step and entry.uid:
                return Known(ref=entry.ref, uid=entry.uid).stub()
            self._reset(item)
            return self._create(item)
        if not (stands_for(entry, live) or self._is_shared(entry, live)):
            self._forget(item)
            if (entry.ref.group, entry.kind) == ("", "Namespace") and not self._ephemeral:
                return live
            message = f"{entry.ref} already exists and is not this run's, so it was left as it is."
            raise self._failure("AlreadyExists", message, entry.ref)
        if made_by_this_step:
            return live
        if entry.runs_once:
            # Its result is an earlier step's or attempt's, and must not count for this one.
            evidence.save(self._context, [(entry, live)], with_events=False)
            removal.remove(self._cluster, live)
        if entry.runs_once or live["metadata"].get("deletionTimestamp"):
            raise self._once_more(f"Waiting for the earlier {entry.ref} to go.")
        tracker = {
            marks.TRACKER: dig(live, "metadata", "annotations", marks.TRACKER) or str(self._tracker.pk)
        }
        manifest = marks.with_metadata(item.manifest, "annotations", tracker)
        manifest["metadata"]["uid"] = live["metadata"]["uid"]
        return apply(self._cluster, manifest, force=True)

    def _is_shared(self, entry: ManagedResource, live: Json) -> bool:
        others = listed_elsewhere(self._tracker.cluster, [entry])
        return not entry.runs_once and any(stands_for(other, live) for other in others)

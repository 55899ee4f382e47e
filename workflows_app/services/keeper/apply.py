"""Puts objects into the cluster: record the intent, apply, then record the UID."""

from dataclasses import asdict, dataclass, replace
from itertools import groupby

from workflows_app.cluster import discovery
from workflows_app.cluster.concurrency import WIDTH, attempt_each
from workflows_app.cluster.errors import ClusterError, Conflict, Forbidden, Unavailable, UnknownKind
from workflows_app.cluster.lookup import described, read_many
from workflows_app.cluster.read import get
from workflows_app.cluster.write import create
from workflows_app.core.checkers.apps import has_made_its_pods
from workflows_app.core.checkers.base import Status
from workflows_app.core.checkers.deletion import holds_other_objects, intercepts_requests
from workflows_app.core.checkers.registry import Conditions, runs_once
from workflows_app.core.kube import claim_templates, marks
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.model.effects import ApplyObjects, Keeping, Known
from workflows_app.models import ManagedResource, Settlement
from workflows_app.services.handlers import confinement
from workflows_app.services.handlers.context import Context
from workflows_app.services.handlers.endings import Again, EffectFailed, called_off
from workflows_app.services.keeper import evidence, history, protection, removal
from workflows_app.services.keeper.adoption import noted_manifest
from workflows_app.services.keeper.diff import apply_if_absent, compare, compare_own
from workflows_app.services.keeper.ledger import Ledger
from workflows_app.services.keeper.lifetimes import Applied, Lifetimes
from workflows_app.services.keeper.ownership import (
    is_late_arrival,
    listed_elsewhere,
    stands_for,
    was_made_for,
)
from workflows_app.services.store import resources
from workflows_app.services.store.installation import installation_id, keyed_digest
from workflows_app.services.store.transactions import writing, writing_alone

_CONTENT = "pullcord.dev/content"
_RESET = (
    "uid",
    "outcome",
    "message",
    "deleting_since",
    "logs_saved",
    "adoption",
    "mark",
    "node",
    "node_path",
)
_PATIENCE = 60  # tries, for a new CRD to be served, a new namespace to get its account, or pods to be made
_WEBHOOKS = 3  # the last rank


def _rank(manifest: Json) -> int:
    """What pods need comes before them: a pod that starts without its Secret or account backs off."""
    ref = ObjectRef.of(manifest)
    if holds_other_objects(ref):
        return 0
    if intercepts_requests(ref):
        return _WEBHOOKS
    return 2 if ref.kind == "Pod" or dig(manifest, "spec", "template") else 1


@dataclass
class _Item:
    manifest: Json
    unmarked: Json
    entry: ManagedResource
    is_foreign: bool = False  # a namespace that is simply used
    is_new: bool = True  # this attempt wrote the entry, so no earlier one can have created the object


class Dispatch:
    def __init__(self, context: Context, effect: ApplyObjects, ephemeral: bool = False) -> None:
        self._context, self._effect, self._ephemeral = context, effect, ephemeral
        self._cluster, self._row = context.cluster, context.row
        self._tracker = resources.tracker_of(context.run.id)
        self._installation = installation_id()
        self._keeping, self._lifetimes = effect.keeping, Lifetimes(context, effect.keeping)
        self._applied: list[Json] = []

    def run(self) -> Json:
        for rank, manifests in groupby(sorted(self._effect.manifests, key=_rank), key=_rank):
            if rank == _WEBHOOKS:
                self._await_pods()
            items = [self._item(manifest) for manifest in manifests]
            for start in range(0, len(items), WIDTH):
                self._ensure_wanted()
                self._dispatch(items[start : start + WIDTH])
        if self._keeping.keep != "run" and self._keeping.history:
            self._store_history()
        return {"objects": self._applied}

    def _await_pods(self) -> None:
        """A webhook can refuse the very pods that would serve it. They may need it in order to get ready."""
        refs = [ObjectRef.of(live) for live in self._applied if dig(live, "spec", "template")]
        for ref, live in read_many(self._cluster, [ref for ref in refs if ref.group == "apps"]).items():
            if isinstance(live, dict) and not has_made_its_pods(live) and self._row.claims < _PATIENCE:
                raise self._once_more(f"Waiting for the pods of {ref} before the webhooks are applied.")

    def _ensure_wanted(self) -> None:
        if self._context.cancelled():
            raise called_off({"objects": self._applied})

    def _store_history(self) -> None:
        effect = ApplyObjects(
            manifests=[history.revision_of(self._context, self._effect)],
            namespace=self._context.run.home_namespace,
            keeping=Keeping(keep="workflow", step=self._keeping.step, history=False),
        )
        try:
            Dispatch(self._context, effect).run()
        except EffectFailed as error:
            raise EffectFailed(error.reason, str(error), {"objects": self._applied, "refused": []}) from error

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
        if self._keeping.keep != "run" and own != run.home_namespace and namespace in (own, run.namespace):
            message = (
                f"{ref} has keep: {self._keeping.keep}, but would go with the run's ephemeral namespace."
            )
            raise self._failure("OutsideNamespace", message, ref)
        return namespace

    def _item(self, manifest: Json) -> _Item:
        metadata = {key: value for key, value in manifest["metadata"].items() if key != "namespace"}
        if namespace := self._namespace_for(manifest):
            metadata["namespace"] = namespace
        unmarked = {**manifest, "metadata": metadata}
        mark = self._lifetimes.forever if self._keeping.keep == "forever" else ""
        manifest = marks.marked(unmarked, self._installation, mark or str(self._tracker.pk))
        if claim_templates.templates_of(manifest) and claim_templates.asks_to_retain(manifest):
            manifest = marks.with_metadata(manifest, "annotations", {claim_templates.RETAINS: "true"})
        elif not mark:
            manifest = claim_templates.marked(manifest, str(self._tracker.pk))
        once = self._effect.as_jobs or runs_once(manifest)
        if once and self._keeping.keep == "run":
            labels = {marks.RUN: str(self._context.run.id), marks.STEP: self._step_label}
            manifest = marks.with_metadata(manifest, "labels", labels)
        elif once:
            manifest = marks.with_metadata(manifest, "annotations", {_CONTENT: keyed_digest(unmarked)})
        if once and self._effect.hold_results:
            manifest = marks.holding_result(manifest)
        ref = ObjectRef.of(manifest)
        entry = ManagedResource(
            tracker=self._tracker,
            identity=ref.identity,
            node=self._row.node,
            node_path=self._row.node_path,
            runs_once=once,
            ephemeral=self._ephemeral,
            mark=mark,
            **asdict(ref),
        )
        return _Item(manifest, unmarked, entry)

    @property
    def _step_label(self) -> str:
        return marks.step_label(str(self._context.run.id), self._row.node)

    def _record_intents(self, items: list[_Item]) -> None:
        with writing_alone():
            wanted = {item.entry.identity: item for item in items}
            for entry in resources.own_or_being_deleted(self._tracker, list(wanted)):
                if entry.tracker_id == self._tracker.pk:
                    wanted[entry.identity].entry, wanted[entry.identity].is_new = entry, False
                else:
                    raise self._once_more(f"Waiting for another run to finish deleting {entry.ref}.")
            resources.add(self._tracker, [item.entry for item in items if item.is_new])

    def _reset(self, item: _Item) -> None:
        """The entry's object is gone or was never there: it becomes this node's intent."""
        entry = item.entry
        entry.uid, entry.outcome, entry.message = "", Settlement.PENDING, ""
        entry.deleting_since, entry.logs_saved, entry.adoption = None, False, None
        entry.mark = marks.tracker_named_on(item.manifest)
        entry.node, entry.node_path = self._row.node, self._row.node_path
        with Ledger(self._context).still_claimed():
            entry.save(update_fields=_RESET)

    def _create(self, item: _Item) -> Json:
        if item.entry.runs_once:
            return create(self._cluster, item.manifest)
        return apply_if_absent(self._cluster, item.manifest)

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
        self._ensure_wanted()  # a worker may have been frozen in that transaction
        problems: list[Exception] = []
        applied = []
        for item, result in zip(items, attempt_each(self._create_if_plainly_new, items), strict=True):
            try:
                if isinstance(result, ClusterError):
                    raise result
                live = result or self._meet_existing(item)
            except (ClusterError, EffectFailed, Again) as error:
                problems.append(self._explain(item, error))
            else:
                self._applied.append(described(self._cluster, live))
                if not item.is_foreign:
                    applied.append(Applied(item.entry, item.manifest, live))
        self._lifetimes.record(applied)
        if problems:
            raise next((problem for problem in problems if isinstance(problem, EffectFailed)), problems[0])

    def _explain(self, item: _Item, error: Exception) -> Exception:
        ref = item.entry.ref
        if isinstance(error, Unavailable | Again):
            return error
        if isinstance(error, Conflict) and self._row.claims < _PATIENCE:
            return self._once_more(f"{ref} changed while it was being applied.")
        if item.is_new:
            self._forget(item)
        if not isinstance(error, ClusterError):
            return error
        too_early = isinstance(error, Forbidden) and 'serviceaccount "default" not found' in str(error)
        if too_early and self._row.claims < _PATIENCE:
            return self._once_more("Waiting for the namespace's service account.")
        return self._failure(error.reason, f"{ref} was refused: {error}", ref)

    def _forget(self, item: _Item) -> None:
        if not item.entry.uid:
            with writing():
                ManagedResource.objects.filter(pk=item.entry.pk, uid="", doubted_at=0).delete()

    def _meet_existing(self, item: _Item) -> Json:
        """The name is taken, or this run has listed it before."""
        entry = item.entry
        live = get(self._cluster, entry.ref)
        by_this_step = entry.runs_once and entry.node == self._row.node
        made_by_this_step = by_this_step and live is not None and stands_for(entry, live)
        if live is None:
            # A job runs once, unless its own step has taken it back.
            if by_this_step and entry.uid and not entry.is_settled:
                return Known(ref=entry.ref, uid=entry.uid).stub()
            self._reset(item)
            return self._create(item)
        is_ours = stands_for(entry, live) or is_late_arrival(entry, live) or self._is_shared(entry, live)
        if not is_ours and (entry.runs_once or not self._keeping.adopt):
            self._forget(item)
            if (entry.ref.group, entry.kind) == ("", "Namespace") and not self._ephemeral:
                item.is_foreign = True
                return live
            advice = "" if entry.runs_once else " With adopt: true it would be changed, and later restored."
            message = f"{entry.ref} already exists and is not this run's, so it was left as it is.{advice}"
            raise self._failure("AlreadyExists", message, entry.ref)
        going = live["metadata"].get("deletionTimestamp")
        if made_by_this_step or (entry.runs_once and not going and self._is_kept_as_it_is(item, live)):
            return live
        if entry.runs_once:
            # Its result is an earlier step's or attempt's, and must not count for this one.
            evidence.save(self._context, [(entry, live)], with_events=False)
            removal.remove(self._cluster, live)
        if entry.runs_once or going:
            raise self._once_more(f"Waiting for the earlier {entry.ref} to go.")
        return self._update(item, live, is_ours)

    def _update(self, item: _Item, live: Json, is_ours: bool) -> Json:
        entry, earlier = item.entry, marks.tracker_named_on(live)
        adoption = self._lifetimes.begin_update(entry, live) if is_ours else []
        if adoption is not None:
            item.manifest = item.unmarked
        elif earlier and not (earlier.startswith(marks.FOREVER) or self._keeping.keep == "forever"):
            item.manifest = marks.with_metadata(item.manifest, "annotations", {marks.TRACKER: earlier})
        if claim_templates.templates_of(live):  # they cannot be changed, so their mark stays what it is
            as_written = {**item.manifest, "spec": item.unmarked.get("spec")}
            item.manifest = claim_templates.marked(as_written, claim_templates.tracker_of(live))
        comparison = compare_own if adoption is None else compare
        difference = comparison(self._cluster, item.manifest, live, self._keeping.ignore_fields)
        if adoption is not None or difference.changes:
            protection.check_apply(self._context, live, adopting=adoption is not None)
        confinement.check_change(self._context, live, difference.outcome)
        if adoption is None:
            return difference.apply(self._cluster) if difference.changes else live
        with Ledger(self._context).still_claimed():
            self._lifetimes.record_adoption(entry, live, adoption, difference.changes)
        noted = noted_manifest(self._context, live, adoption, difference, self._keeping.keep)
        return replace(difference, manifest=noted).apply(self._cluster) if noted else live

    def _is_shared(self, entry: ManagedResource, live: Json) -> bool:
        others = listed_elsewhere(self._tracker.cluster, [entry])
        if entry.runs_once:
            others = others.filter(tracker__workflow_id=self._lifetimes.workflow_id)
        return was_made_for(self._lifetimes.forever, live) or any(stands_for(other, live) for other in others)

    def _is_kept_as_it_is(self, item: _Item, live: Json) -> bool:
        """A kept Job has its result for as long as its manifest stays the same, unless it failed."""
        same = _content_of(live) == _content_of(item.manifest) != ""
        return same and Conditions().check(live, {}).status is not Status.FAILURE


def _content_of(manifest: Json) -> str:
    return str(dig(manifest, "metadata", "annotations", _CONTENT) or "")

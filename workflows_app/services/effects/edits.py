"""Patching and deleting objects that a step names."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, Literal

from workflows_app.cluster.errors import ClusterError, Conflict, NotFound, Unavailable
from workflows_app.cluster.lookup import find, read_any_version
from workflows_app.cluster.write import delete, patch
from workflows_app.config.engine import ENGINE
from workflows_app.core.base.records import Stored
from workflows_app.core.kube import marks, undo_notes
from workflows_app.core.kube.objects import Json, ObjectRef
from workflows_app.core.kube.put_back import NOTE_PREFIX, annotations_of, hand_over, merge_patch, restored
from workflows_app.core.kube.restoration import FieldChange, field_changes, restoring_patch
from workflows_app.core.model.effects import Known
from workflows_app.core.schema.targets import Target
from workflows_app.core.templates.delete import DeleteObjects
from workflows_app.core.templates.patch import PatchObjects
from workflows_app.models import UNSETTLED, Change, Settlement
from workflows_app.services.faults.watchdog import posting
from workflows_app.services.handlers import confinement
from workflows_app.services.handlers.context import Context
from workflows_app.services.handlers.endings import EffectFailed, called_off
from workflows_app.services.handlers.registry import Undone, performs, undoes
from workflows_app.services.keeper import doubts, lifetimes, losses, note_renewal, recovery, removal
from workflows_app.services.keeper.ledger import Ledger
from workflows_app.services.keeper.protection import check_targets
from workflows_app.services.keeper.restoring import TRIES, restore
from workflows_app.services.store.transactions import writing_alone


class RestoreFields(Stored, stored_as="RestoreFields"):
    fields: list[FieldChange]
    restore: bool


def _targets(context: Context, target: Target, deleting: bool = True) -> list[Json]:
    objects, _ = find(context.cluster, target)
    if not objects:
        raise EffectFailed("NoTargets", f"There is no {target} in {target.namespace}.")
    check_targets(context, objects, deleting)
    recovery.note(context, objects)
    return objects


def _has_taken(context: Context, change: Change | None, live: Json) -> bool:
    """After a crash or a lost reply: a JSON Patch that adds to a list must not be sent twice."""
    if undo_notes.note_on(live, _note_id(context, context.row.node)):
        return True
    return bool(change and restoring_patch(live, RestoreFields.model_validate(change.undo).fields)[0])


def _note_id(context: Context, node: int) -> str:
    return marks.step_label(str(context.run.id), node)


def _with_annotations(pinned: Any, live: Json, patched: Json, note: Json) -> Any:
    """The same patch, which also writes its note and leaves those of others."""
    wanted = undo_notes.with_notes_from(live, annotations_of(patched)) | note
    if wanted == annotations_of(patched):
        return pinned
    if isinstance(pinned, list):
        return [*pinned, {"op": "add", "path": "/metadata/annotations", "value": wanted}]
    return {
        **pinned,
        "metadata": {**pinned["metadata"], "annotations": merge_patch(annotations_of(live), wanted)},
    }


def _patch_once(context: Context, effect: PatchObjects, live: Json, guard: Callable[[], None]) -> None:
    body, ref, cluster = effect.patch, ObjectRef.of(live), context.cluster
    # With the version, what is recorded as "before" is exactly what the patch replaces.
    version = live["metadata"]["resourceVersion"]
    style: Literal["merge", "strategic", "json"] = (
        "merge" if body.merge else "strategic" if body.strategic else "json"
    )
    pinned: Any = [
        {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
        *(body.json_ or []),
    ]
    if partial_object := body.merge or body.strategic:
        pinned = {
            **partial_object,
            "metadata": {**partial_object.get("metadata", {}), "resourceVersion": version},
        }
    patched = patch(cluster, ref, pinned, style=style, dry_run=True)
    confinement.check_change(context, live, patched)
    fields = list(field_changes(live, patched))
    record = RestoreFields(fields=fields, restore=body.restore != "never")
    note = undo_notes.note_for(
        live,
        fields,
        context.redactor,
        note_id=_note_id(context, context.row.node),
        what="Patch",
        run=str(context.run.id),
        expires_at=time.time() + ENGINE.FAULT_LEASE,
    )
    pinned = _with_annotations(pinned, live, patched, note.annotation if fields and record.restore else {})
    if note.fields and record.restore:
        guard()
    change = Ledger(context).record(Known.of(live), record)
    with Ledger(context).forgotten_if_refused(change):
        patch(cluster, ref, pinned, style=style)
    if not record.restore:
        Ledger(context).settle(change, Settlement.KEPT, "Patched with restore: never.")


@performs(PatchObjects)
def patch_objects(context: Context, effect: PatchObjects) -> Json:
    earlier = {change.uid: change for change in Ledger(context).recorded()}
    objects = (
        []
        if earlier and not find(context.cluster, effect.target)[0]
        else _targets(context, effect.target, deleting=False)
    )
    key = NOTE_PREFIX + _note_id(context, context.row.node)
    guard = cache(partial(posting.guard, context, key, objects))
    for first_seen in objects:
        if context.cancelled():
            raise called_off()
        live: Json | None = first_seen
        for tries_left in reversed(range(TRIES)):
            if live is None:
                raise EffectFailed(
                    "NoTargets", f"{ObjectRef.of(first_seen)} went away before it was patched."
                )
            try:
                if not _has_taken(context, earlier.get(live["metadata"]["uid"]), live):
                    _patch_once(context, effect, live, guard)
                break
            except Conflict:
                if not tries_left:
                    raise
                live = read_any_version(context.cluster, ObjectRef.of(first_seen))
    return {"patched": [str(change.ref) for change in Ledger(context).recorded()]}


def _hand_over(change: Change, overtaken: list[FieldChange]) -> list[FieldChange]:
    """As among the notes, which lack secret values."""
    with writing_alone():
        later = Change.objects.filter(uid=change.uid, undo_kind=change.undo_kind, pk__gt=change.pk)
        for successor in later.filter(outcome__in=UNSETTLED).order_by("pk"):
            record = RestoreFields.model_validate(successor.undo)
            overtaken = hand_over(overtaken, record.fields if record.restore else [])
            Change.objects.filter(pk=successor.pk).update(undo=record.model_dump(mode="json"))
    return overtaken


def _was_undone_early(context: Context, change: Change, live: Json, record: RestoreFields) -> bool:
    """By its watchdog, as against an earlier try of this undo."""
    is_first_try = context.row.claims == 1 and not change.tries
    if not (is_first_try and record.fields and note_renewal.has_lapsed(change)):
        return False
    was_guarded = any(each.is_posted for each in posting.records_of(context.run, change.effect))
    return was_guarded and not undo_notes.note_on(live, _note_id(context, change.node))


@undoes(RestoreFields)
def restore_fields(context: Context, change: Change, record: RestoreFields) -> Undone:
    doubts.fence(context.cluster, change)
    if not record.restore:
        live = read_any_version(context.cluster, change.ref)
        if live and record.fields and restored(live, record.fields) == (live, []):
            return Undone(Settlement.RESTORED, "The patch had not been applied.")
        return Undone(Settlement.KEPT, "Patched with restore: never.")
    done = restore(context.cluster, change.ref, change.uid, _note_id(context, change.node), record.fields)
    if done.live is None:
        return Undone(Settlement.RESTORED, "It no longer exists.")
    if done.live["metadata"]["uid"] != change.uid:
        return Undone(Settlement.REPLACED, "The name now belongs to another object.")
    unclaimed = _hand_over(change, done.overtaken) if done.overtaken else []
    if names := ", ".join(str(field) for field in done.left if field in unclaimed):
        return Undone(Settlement.KEPT, f"Someone changed {names} since the patch, so that was left.")
    if _was_undone_early(context, change, done.live, record):
        return Undone(Settlement.RESTORED, losses.UNDONE_EARLY)
    return Undone(Settlement.RESTORED, "A later patch restores its fields." if done.overtaken else "")


def _standing(context: Context, change: Change) -> Json | None:
    live = read_any_version(context.cluster, change.ref)
    stands = live and live["metadata"]["uid"] == change.uid and not live["metadata"].get("deletionTimestamp")
    return live if stands else None


def _delete(context: Context, change: Change) -> None:
    for _ in range(TRIES):
        if (live := _standing(context, change)) is None:
            return None
        with Ledger(context).still_claimed():
            version, propagation = live["metadata"]["resourceVersion"], removal.propagation(change.ref)
        with suppress(NotFound, Conflict):
            return delete(
                context.cluster, change.ref, uid=change.uid, propagation=propagation, version=version
            )
    raise Conflict(f"{change.ref} keeps changing")


@performs(DeleteObjects)
def delete_objects(context: Context, effect: DeleteObjects) -> Json:
    # After a crash the same victims: a controller may have replaced them under the same labels.
    changes = Ledger(context).recorded() or Ledger(context).record_deletions(
        [Known.of(live) for live in _targets(context, effect.target)], "Deleted by a step."
    )
    deleting: list[Json] = []
    try:
        for change in changes:
            if context.cancelled():
                raise called_off({"deleting": deleting})
            _delete(context, change)
            lifetimes.drop(context.run, change.uid)
            deleting.append(Known(ref=change.ref, uid=change.uid).model_dump(mode="json"))
    except Unavailable:
        # An abort may come before the next try.
        doubts.reopen_deletions(
            Change.objects.filter(effect=context.row.pk, run=context.run, pk__gte=change.pk)
        )
        raise
    except (ClusterError, EffectFailed) as error:
        Ledger(context).forget([change for change in changes[len(deleting) :] if change.is_settled])
        raise EffectFailed(error.reason, str(error), {"deleting": deleting}) from error
    return {"deleting": deleting}


@undoes(doubts.Deletion)
def stop_deletion(context: Context, change: Change, record: doubts.Deletion) -> Undone:
    if _standing(context, change):
        doubts.fence(context.cluster, change)
        if _standing(context, change):
            return Undone(Settlement.RESTORED, "It had not been deleted.")
    lifetimes.drop(context.run, change.uid)
    return Undone(Settlement.IRREVERSIBLE, record.message)

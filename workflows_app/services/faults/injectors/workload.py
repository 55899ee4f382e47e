"""WorkloadChaos: restarts workloads as `kubectl rollout restart` does, or scales them."""

import time
from contextlib import suppress
from functools import partial

from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.errors import Forbidden, UnknownKind
from workflows_app.cluster.read import list_objects
from workflows_app.cluster.write import patch
from workflows_app.core.base.moments import format_moment
from workflows_app.core.checkers.base import Status, counter
from workflows_app.core.checkers.registry import Conditions
from workflows_app.core.faults import rollout, scaling
from workflows_app.core.faults.eviction import full_name, is_staying, still_runs
from workflows_app.core.faults.evidence import Evidence
from workflows_app.core.faults.records import FaultRecord, Reversal, carries, records_on
from workflows_app.core.faults.workload import WorkloadChaos
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.model.effects import Known
from workflows_app.core.schema.intents import Intent
from workflows_app.core.schema.selection import namespaces_to_search
from workflows_app.services.faults.injectors.attempt import Attempt, failed, uid_of
from workflows_app.services.faults.injectors.injector import Injector, Needs
from workflows_app.services.faults.injectors.patching import restore
from workflows_app.services.handlers.endings import EffectFailed
from workflows_app.services.keeper.restoring import drop_copies

_RESTARTED = f"Restarted by a fault. Its pod template keeps the annotation {rollout.RESTARTED_AT}."


def autoscaler_warning(cluster: Cluster, fault: WorkloadChaos, workloads: list[Json]) -> str:
    """An autoscaler leaves a workload with no replicas alone."""
    for live in workloads if fault.action == "scale" and fault.replicas not in (0, "0%") else ():
        ref = ObjectRef.of(live)
        with suppress(Forbidden, UnknownKind):
            for each in list_objects(
                cluster, "autoscaling/v1", "HorizontalPodAutoscaler", ref.namespace
            ).items:
                if [dig(each, "spec", "scaleTargetRef", key) for key in ("kind", "name")] == [
                    ref.kind,
                    ref.name,
                ]:
                    return f"{ObjectRef.of(each)} also scales {ref}. If it does so, the fault is lost."
    return ""


def _is_hit(attempt: Attempt, fault: WorkloadChaos, live: Json) -> bool:
    if fault.action == "scale":
        return carries(live, attempt.effect.fault_id)
    # Someone's later restart replaces the same pods, so it stands for this one.
    change = attempt.changes.get(uid_of(live))
    return change is not None and change.undo["restarted_at"] != rollout.restarted_at(live)


def _hit(attempt: Attempt, fault: WorkloadChaos, live: Json) -> Json:
    if fault.action == "scale":
        details = scaling.details(live, records_on(live), rollout.wanted_replicas(fault, live))
        record = attempt.record_for(uid_of(live), **details)
        body = scaling.scaling_patch(live, record)
    else:
        record = attempt.record_for(
            uid_of(live), restarted_at=rollout.restarted_at(live), restores=fault.restore
        )
        body = rollout.restarting_patch(live, format_moment(time.time()))
    attempt.ledger.record(Known.of(live), record)
    return attempt.for_each(partial(patch, attempt.cluster, ObjectRef.of(live), style="merge"), [body])[0]


def _await_rollout(attempt: Attempt, live: Json) -> None:
    check = Conditions().check(live, {})
    if check.status is Status.FAILURE:
        raise EffectFailed("RolloutFailed", f"{ObjectRef.of(live)} did not roll out: {check.message}")
    if check.status is not Status.SUCCESS:
        raise attempt.not_yet(
            f"{ObjectRef.of(live)} is rolling out: {check.message}.", fails_as="RolloutFailed"
        )


def _await_scale(attempt: Attempt, live: Json) -> None:
    ref, wanted, present = ObjectRef.of(live), scaling.replicas_of(live), counter(live, "replicas")
    if attempt.effect.fault_id not in scaling.in_force(live, records_on(live)):
        raise failed(f"Before the fault took hold of {ref}, {scaling.last_change(live)}.")
    if counter(live, "observedGeneration") < live["metadata"]["generation"] or present != wanted:
        raise attempt.not_yet(f"{ref} has {present} pods, and should have {wanted}.")


class Workload(Injector[WorkloadChaos]):
    name, kind = "workload", "WorkloadChaos"
    pins_writes = True

    def needs(self, fault: WorkloadChaos | None, kind: str, namespace: str) -> Needs:
        intents = []
        for place in namespaces_to_search(fault.selector, namespace) if fault else ():
            assert fault
            subjects = fault.named or [(each, "") for each in fault.kinds]
            intents += [
                Intent("hit", "apps/v1", each, place, name, ("get", "patch")) for each, name in subjects
            ]
            intents += [Intent("hit", "v1", "Pod", place, "", ("get", "list"), is_shown=False)]
            if "Deployment" in fault.kinds:
                intents += [Intent("hit", "apps/v1", "ReplicaSet", place, "", ("get",), is_shown=False)]
        return Needs((), running_pods=False, intents=intents, watchdog=bool(fault and not fault.one_shot))

    def inject(self, attempt: Attempt, fault: WorkloadChaos) -> list[Json]:
        if not (workloads := attempt.read(attempt.effect.draw.targets)):
            raise EffectFailed("NoTargets", "The workloads that were drawn went away.")
        attempt.guard([live for live in workloads if not (fault.one_shot or _is_hit(attempt, fault, live))])
        return [live if _is_hit(attempt, fault, live) else _hit(attempt, fault, live) for live in workloads]

    def prove(self, attempt: Attempt, fault: WorkloadChaos, subjects: list[Json]) -> list[Json]:
        for live in subjects:
            (_await_scale if fault.action == "scale" else _await_rollout)(attempt, live)
        before, left = attempt.effect.draw.pods, attempt.read(attempt.effect.draw.pods)
        gone = len(before) - sum(map(is_staying, left))
        if fault.action == "restart":
            # Requests that are cut off show only when the last old pod ends.
            if dying := [pod for pod in left if not is_staying(pod) and still_runs(pod)]:
                raise attempt.not_yet(f"Waiting for Pod {full_name(dying[0])} to shut down.")
            attempt.evidence = {"podsRestarted": gone}
            return []
        added = sum(map(scaling.replicas_of, subjects)) - (len(before) - gone)
        attempt.evidence = {"podsRemoved": gone} | ({"podsAdded": added} if added > 0 else {})
        if warning := autoscaler_warning(attempt.cluster, fault, subjects):
            attempt.warnings["Autoscaled"] = warning
        return subjects

    def measure(self, cluster: Cluster, live: Json, record: FaultRecord) -> Evidence | None:
        return {}

    def revert(self, cluster: Cluster, live: Json | None, record: FaultRecord, waited: float) -> Reversal:
        if record.restores:
            if live and rollout.restarted_at(live) != record.restarted_at:
                patch(
                    cluster,
                    ObjectRef.of(live),
                    rollout.restarting_patch(live, record.restarted_at),
                    style="merge",
                )
            return Reversal("restored", "Its pod template is as it was. The pods may be new ones.")
        if record.replicas is None:
            if live and rollout.restarted_at(live) == record.restarted_at:
                return Reversal("restored", "It had not been restarted.")
            return Reversal("irreversible", _RESTARTED)
        if live is None:
            return Reversal("restored", "It no longer exists.")
        outcome, message = restore(cluster, live, record, scaling.restoring_patch)
        if live["kind"] == "Deployment":
            drop_copies(cluster, live, record.key)
        has_grown = dig(live, "spec", "volumeClaimTemplates") and record.replicas > record.replicas_before
        claims = " The volume claims of the added pods follow its retention policy." * bool(has_grown)
        return Reversal(outcome, (message + claims).strip())

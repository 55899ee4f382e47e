"""Chooses the checker for an object, or the user's own expressions."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from workflows_app.core.checkers import apps, basics, batch, pods
from workflows_app.core.checkers.base import SUCCESS, Check, Status, failure, waiting
from workflows_app.core.expressions import MissingField, holds, values_seen
from workflows_app.core.kube.objects import Json, dig, group_of
from workflows_app.core.schema.fields import Expression, Schema

KUBEFLOW_JOBS = ("MPIJob", "TFJob", "PyTorchJob", "XGBoostJob", "PaddleJob", "MXJob", "JAXJob")

CHECKERS: dict[tuple[str, str], Callable[[Json], Check]] = {
    ("", "Pod"): pods.check_pod,
    ("", "PersistentVolumeClaim"): basics.check_claim,
    ("", "Service"): basics.check_service,
    ("", "Namespace"): basics.check_namespace,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): basics.check_crd,
    ("apps", "Deployment"): apps.check_deployment,
    ("apps", "ReplicaSet"): apps.check_replica_set,
    ("apps", "StatefulSet"): apps.check_stateful_set,
    ("apps", "DaemonSet"): apps.check_daemon_set,
    ("batch", "Job"): batch.check_job,
    **{("kubeflow.org", kind): batch.check_kubeflow_job for kind in KUBEFLOW_JOBS},
}

_REPLICAS = ("replicas", "readyReplicas", "availableReplicas")
_COUNTERS_OMITTED_AT_ZERO = {
    ("apps", "Deployment"): (*_REPLICAS, "updatedReplicas", "unavailableReplicas"),
    ("apps", "ReplicaSet"): _REPLICAS,
    ("apps", "StatefulSet"): (*_REPLICAS, "updatedReplicas", "currentReplicas"),
    ("apps", "DaemonSet"): ("numberReady", "numberAvailable", "numberUnavailable", "updatedNumberScheduled"),
    ("batch", "Job"): ("active", "ready", "succeeded", "failed", "terminating"),
}

_DOTTED_BUILT_IN_GROUP = re.compile(
    r"(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events"
    r"|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io"
)


def add_checker(group: str, kind: str, checker: Callable[[Json], Check]) -> None:
    if (group, kind) in CHECKERS:
        raise ValueError(f"there is a checker for {kind} already")
    CHECKERS[group, kind] = checker


def is_built_in(group: str) -> bool:
    return "." not in group or bool(_DOTTED_BUILT_IN_GROUP.fullmatch(group))


def group_and_kind(live: Json) -> tuple[str, str]:
    return group_of(live["apiVersion"]), live["kind"]


def runs_once(manifest: Json) -> bool:
    group, kind = group_and_kind(manifest)
    if (group, kind) == ("", "Pod"):
        return pods.runs_once(manifest)
    return (group, kind) == ("batch", "Job") or (group == "kubeflow.org" and kind in KUBEFLOW_JOBS)


def may_have_a_cause(check: Check) -> bool:
    """Other failures state their own."""
    return check.status is Status.UNKNOWN or check.reason == apps.TOO_SLOW


def _with_counters(live: Json) -> Json:
    zeros = dict.fromkeys(_COUNTERS_OMITTED_AT_ZERO.get(group_and_kind(live), ()), 0)
    return {**live, "status": {**zeros, **(live.get("status") or {})}} if zeros else live


def _holds_if_present(expression: str, scope: Mapping[str, Any]) -> tuple[bool, str]:
    try:
        return holds(expression, scope), values_seen(expression, scope)
    except MissingField as absent:
        return False, f"{absent.field} is absent"


class Conditions(Schema):
    success_when: Expression | None = None
    """An expression over `object` that replaces the built-in checker."""
    failure_when: Expression | None = None
    """An expression over `object` that fails the step as soon as it is true."""

    def check(self, live: Json, scope: Mapping[str, Any]) -> Check:
        check, cause = self._judge(live, scope), dig(live, basics.HINTS, "cause")
        if cause and may_have_a_cause(check):
            return replace(check, message=f"{check.message.rstrip('.')}; {cause}")
        return check

    def readiness(self, live: Json, scope: Mapping[str, Any]) -> Check:
        """An object may be ready without saying so. It has never finished without saying so."""
        check = self.check(live, scope)
        is_silent = check.reason == basics.NO_READY_CONDITION
        return basics.without_ready_condition(live, check) if is_silent else check

    def _judge(self, live: Json, scope: Mapping[str, Any]) -> Check:
        observed = dig(live, "status", "observedGeneration")
        # A pod's generation also moves with edits that do not bear on its result.
        stale = isinstance(observed, int) and observed < (dig(live, "metadata", "generation") or 0)
        if stale and live["kind"] != "Pod":
            return waiting("its status is older than its spec")
        scope = {**scope, "object": _with_counters(live)}
        if self.failure_when:
            failed, seen = _holds_if_present(self.failure_when, scope)
            if failed:
                return failure("FailureConditionMet", f"{self.failure_when} is true ({seen})")
        if self.success_when:
            succeeded, seen = _holds_if_present(self.success_when, scope)
            if succeeded:
                return SUCCESS
            unmet = waiting(f"{self.success_when} is false ({seen})")
            return unmet if self.failure_when else _unless_ended(live, unmet)
        built_in = _built_in_check(live)
        would_fail = built_in.status is Status.FAILURE or built_in.reason == apps.REPLICA_FAILURE
        if self.failure_when and would_fail and not runs_once(live):
            return waiting(built_in.message)
        return built_in


def _built_in_check(live: Json) -> Check:
    key = group_and_kind(live)
    if checker := CHECKERS.get(key):
        return checker(live)
    return SUCCESS if is_built_in(key[0]) else basics.check_custom(live)


def _unless_ended(live: Json, unmet: Check) -> Check:
    """A job that has failed will never meet `successWhen`, so waiting for the timeout helps nobody."""
    if runs_once(live) and (ended := _built_in_check(live)).status is Status.FAILURE:
        return ended
    return unmet

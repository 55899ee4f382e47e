"""Turns a definition into a run."""

import re
import secrets
import time
import uuid
from collections.abc import Mapping
from typing import Any

from django.db.models import Max

from workflows_app.config.server import SERVER
from workflows_app.core.access.principal import Principal
from workflows_app.core.engine.compiled import Plan
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import NAMESPACE_PATTERN, Json
from workflows_app.core.kube.redaction import MASK
from workflows_app.core.language.parameters import bind
from workflows_app.core.schema.workflow import Definition
from workflows_app.models import CHAOS_MESH, LockClaim, ResourceTracker, Revision, Run, Workflow
from workflows_app.services.handlers import confinement
from workflows_app.services.keeper.releases import installed_steps
from workflows_app.services.planning import preflight
from workflows_app.services.process import broker
from workflows_app.services.process.driver import Driver
from workflows_app.services.runs import control, halting
from workflows_app.services.store import events
from workflows_app.services.store.presence import announce_presence
from workflows_app.services.store.refusals import AtCapacity, BadRequest, WrongState
from workflows_app.services.store.revision_cache import is_deletion, plan_of, redactor_for, revision_digest
from workflows_app.services.store.transactions import after_commit, writing_alone


def revision_for(definition: Definition, namespace: str, params: Json) -> Revision:
    workflow, _ = Workflow.objects.get_or_create(namespace=namespace, name=definition.name)
    number = (workflow.revisions.aggregate(latest=Max("number"))["latest"] or 0) + 1
    fields = {"number": number, "spec": definition.spec, "parameters": params, "created_at": time.time()}
    digest = revision_digest(definition, params)
    return Revision.objects.defer("spec").get_or_create(workflow=workflow, digest=digest, defaults=fields)[0]


def start(
    driver: Driver,
    definition: Definition,
    params: Json,
    namespace: str,
    by: Principal,
    key: str | None,
    checked: bool = True,
    baseline: Json | None = None,
    strict: bool = False,
    rollback: bool = False,
    exploration: uuid.UUID | None = None,
    on_copy: str = "",
    request_digest: str | None = None,
    rerun_of: uuid.UUID | None = None,
) -> Run:
    """`on_copy` is the ephemeral namespace of another run of the exploration, in which this one acts."""
    preflight.require_known_types(definition)
    plan, run_id = preflight.plan_for(definition, params), uuid.uuid4()
    own_namespace = on_copy or namespace
    if plan.spec.ephemeral_namespace:
        own_namespace = marks.derived_name(definition.name, marks.short_id(str(run_id)))
    confinement.check_submission(driver, plan, definition.name, own_namespace, namespace, by)
    if checked:
        preflight.check(driver, plan, own_namespace, namespace)
    if driver.one_shot:
        announce_presence(driver)
    cluster_id, simulated, now = driver.cluster_id, driver.simulated, time.time()
    with writing_alone():
        if key and (earlier := Run.objects.filter(idempotency_key=key).first()):
            return earlier
        halting.require_released()
        if checked:  # what only removes things is never refused
            require_room()
        revision = revision_for(definition, on_copy or namespace, params)
        run = Run.objects.create(
            id=run_id,
            revision=revision,
            revision_number=revision.number,
            name=definition.name,
            namespace=own_namespace,
            home_namespace=namespace,
            shown_parameters=shown_parameters(plan),
            submitted_by=by.name,
            submitter_roles=by.roles,
            baseline=baseline,
            strict=strict,
            exploration=exploration,
            rerun_of=rerun_of,
            control={
                "installed": installed_steps(namespace, definition.name, cluster_id),
                "rollback": rollback,
            },
            idempotency_key=key,
            request_digest=request_digest,
            cluster=cluster_id,
            simulated=simulated,
            sandboxed=driver.sandboxed,
            owner=driver.owner,
            seed=secrets.randbits(48),
            created_at=now,
            updated_at=now,
        )
        ResourceTracker.objects.create(run=run, cluster=cluster_id)
        LockClaim.objects.bulk_create(
            LockClaim(run=run, name=name) for name in dict.fromkeys(plan.spec.locks)
        )
        events.record(run, shown_before={})
        after_commit(broker.send_reconcile, run.id)
        if rerun_of:
            after_commit(control.note_rerun, rerun_of, by.name, run.id)
    return run


def shown_parameters(plan: Plan) -> Json:
    redactor = redactor_for(plan)
    return {
        parameter.name: MASK if parameter.secret else redactor.json(plan.params[parameter.name])
        for parameter in plan.spec.parameters
    }


def home_for(driver: Driver, definition: Definition, namespace: str | None) -> str:
    namespace = namespace or definition.namespace or driver.cluster.namespace
    if not re.fullmatch(NAMESPACE_PATTERN, namespace):
        raise BadRequest(
            f"{namespace[:80]!r} cannot be a namespace: use up to 63 small letters, digits and '-'."
        )
    return namespace


def submit(
    driver: Driver,
    definition: Definition,
    parameters: Mapping[str, Any],
    namespace: str | None,
    by: Principal,
    key: str | None = None,
    baseline: Json | None = None,
    strict: bool = False,
    rollback: bool = False,
    request_digest: str | None = None,
) -> Run:
    params = bind(definition, parameters)
    namespace = home_for(driver, definition, namespace)
    return start(
        driver,
        definition,
        params,
        namespace,
        by,
        key,
        baseline=baseline,
        strict=strict,
        rollback=rollback,
        request_digest=request_digest,
    )


def rerun(driver: Driver, run: Run, by: Principal) -> Run:
    """The same revision again, in a run of its own."""
    if run.mirrored:
        raise WrongState("Chaos Mesh ran this workflow. To run it here, give its file to `pullcord run`.")
    if run.exploration:
        raise WrongState("This run was part of an exploration. To repeat a finding, run its replay.")
    if is_deletion(run.revision_id):
        raise WrongState(
            f"This run deleted the workflow {run.name}, so it cannot be run again. "
            "To delete it once more, use `pullcord workflow delete`."
        )
    if driver.cluster_id != run.cluster and not (run.sandboxed and driver.sandboxed):
        raise WrongState(
            f"The run belongs to another cluster than that of the context {driver.cluster.context}."
        )
    definition = Definition(run.name, run.home_namespace, run.revision.spec)
    return start(
        driver,
        definition,
        plan_of(run.revision_id).params,
        run.home_namespace,
        by,
        None,
        baseline=run.baseline,
        strict=run.strict,
        rerun_of=run.id,
    )


def require_room() -> None:
    """In the transaction that creates the run, with the installation locked."""
    unfinished = Run.objects.filter(active=True, finished_at=None).exclude(owner=CHAOS_MESH)
    if unfinished.count() >= SERVER.MAX_ACTIVE_RUNS:
        raise AtCapacity(
            f"As many runs are under way as PULLCORD_MAX_ACTIVE_RUNS allows ({SERVER.MAX_ACTIVE_RUNS}). "
            "Try again when one has finished."
        )

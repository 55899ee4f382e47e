"""Starting, planning, finding, aborting and deleting explorations."""

import json
import time
from contextlib import suppress
from uuid import UUID

from django.db.models import F, QuerySet

from workflows_app.config.limits import LIMITS
from workflows_app.core.access.principal import Principal
from workflows_app.core.base.wording import did_you_mean
from workflows_app.core.explore import calls, copies, workflows
from workflows_app.core.explore.agenda import Agenda
from workflows_app.core.explore.course import Course
from workflows_app.core.explore.experiments import ACTIONS, Trial
from workflows_app.core.explore.picture import results_of, verdict
from workflows_app.core.explore.request import Brief
from workflows_app.core.explore.results import Action
from workflows_app.core.explore.survey import Survey
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json
from workflows_app.core.language import loader
from workflows_app.core.language.parameters import bind
from workflows_app.core.model.state import Abort, AbortSource
from workflows_app.core.schema.workflow import Definition
from workflows_app.models import Exploration, Run
from workflows_app.services.explore import surveys
from workflows_app.services.explore.representations import runs_of
from workflows_app.services.handlers import confinement
from workflows_app.services.planning import preflight
from workflows_app.services.process import live
from workflows_app.services.process.driver import Driver
from workflows_app.services.runs import control as run_control
from workflows_app.services.runs import halting, queries
from workflows_app.services.store.presence import announce_presence
from workflows_app.services.store.refusals import BadRequest, CannotRunHere, Refusal, WrongState
from workflows_app.services.store.transactions import writing, writing_alone

NEWS = "explorations"


def explorations_for(viewer: Principal) -> QuerySet[Exploration]:
    return Exploration.objects.filter(queries.in_sight(viewer, "home_namespace")).defer(
        "application", "course"
    )


def find(id_or_prefix: str, viewer: Principal) -> Exploration:
    return queries.find_by_prefix(id_or_prefix, explorations_for(viewer), "exploration")


def definition_of(document: Json) -> Definition:
    return loader.load(json.dumps(document), "experiment", LIMITS)


def shown_of(course: Course, is_aborted: bool = False) -> Json:
    results = results_of(course, is_aborted)
    shown = results.model_dump(mode="json")
    if course.ending:
        shown["phase"], shown["reason"], shown["message"] = verdict(course, results)
    return shown


def _check(driver: Driver, definition: Definition, home: str, on_copy: bool, by: Principal) -> None:
    """Raises what the start of this run would."""
    spec = {**definition.spec, "ephemeralNamespace": on_copy}
    plan = preflight.plan_for(Definition(definition.name, None, spec), bind(definition, {}))
    namespace = marks.stand_in_namespace("explore") if on_copy else home
    confinement.check_submission(driver, plan, definition.name, namespace, home, by)
    preflight.check(driver, plan, namespace, home)


def _prepare(
    driver: Driver, application: Definition | None, home: str, brief: Brief
) -> tuple[Course, Json | None]:
    """The course, with what the manifests or the namespace show; and the spec that holds a copy."""
    if application is None:
        if brief.fix:
            raise BadRequest("A fix is tried only on a copy. Give the manifests, or leave out fix.")
        survey, held = surveys.of_namespace(driver.cluster, home), None
    else:
        try:
            held = copies.holding(application.spec)
            sent = copies.relocated({"urls": brief.urls, "sources": brief.sources}, application.spec, to="")
            brief, survey = brief.model_copy(update=sent), _survey_of(driver, application)
        except ValueError as error:
            raise BadRequest(str(error)) from error
    for name in brief.skip:
        if name not in (known := [*ACTIONS, *survey.workloads]):
            raise BadRequest(
                f"There is no action or workload {name!r:.80} to skip{did_you_mean(name, known) or '.'}"
            )
    guessed = calls.guessed(survey, brief.urls)
    return Course(
        brief=brief, live=held is None, survey=survey, calls=guessed, namespace=home * (held is None)
    ), held


def _survey_of(driver: Driver, application: Definition) -> Survey:
    try:
        return surveys.of_manifests(driver.cluster, copies.manifests_in(application.spec))
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        # The API server will say it better, but a plan does not ask it.
        raise BadRequest(f"A workload or Service in the manifests is malformed, at {error}.") from error


def plan(driver: Driver, application: Definition | None, home: str, brief: Brief, by: Principal) -> Json:
    """The edges are guesses. What cannot be done here is asked once for each action."""
    course, _ = _prepare(driver, application, home, brief)
    waiting, sample = Agenda(course).waiting, course.model_copy(update={"limits": brief.limits(0, 0)})
    refusals: dict[Action, str] = {}
    for action, experiment in {each.action: each for each in waiting}.items() if not driver.simulated else ():
        try:
            _check(
                driver, definition_of(workflows.of_experiment(sample, experiment)), home, not course.live, by
            )
        except Refusal as refusal:
            refusals[action] = str(refusal)
    course.trials = [
        Trial(experiment=each, outcome="refused", message=refusals[each.action])
        for each in waiting
        if each.action in refusals
    ]
    return {**shown_of(course), "message": ""}


def _started_with(key: str | None) -> Exploration | None:
    return Exploration.objects.filter(idempotency_key=key).first() if key else None


def start(
    driver: Driver,
    application: Definition | None,
    name: str,
    home: str,
    brief: Brief,
    by: Principal,
    key: str | None = None,
    request_digest: str | None = None,
) -> Exploration:
    # By now its faults may have changed what the checks would find.
    if earlier := _started_with(key):
        return earlier
    course, held = _prepare(driver, application, home, brief)
    if held:
        _check(driver, Definition(f"explore.{name}", None, held), home, True, by)
    try:
        _check(
            driver, definition_of(workflows.baseline(Course(brief=brief, live=True))), home, bool(held), by
        )
    except CannotRunHere as error:
        raise CannotRunHere(f"The load cannot be sent. {error}", error.missing_rules) from error
    if driver.one_shot:
        announce_presence(driver)
    now, place = time.time(), {"home_namespace": home, "cluster": driver.cluster_id, "live": course.live}
    with writing_alone():
        if earlier := _started_with(key):
            return earlier
        halting.require_released()
        going = Exploration.objects.filter(**place, active=True, abort__isnull=True)
        if course.live and (other := going.exclude(shown__has_key="phase").first()):
            other_id = marks.short_id(str(other.id))
            raise WrongState(
                f"The exploration {other_id} of {home} has not ended. `pullcord abort {other_id}` ends it."
            )
        return Exploration.objects.create(
            **place,
            name=name,
            submitted_by=by.name,
            submitter_roles=by.roles,
            idempotency_key=key,
            request_digest=request_digest,
            sandboxed=driver.sandboxed,
            created_at=now,
            updated_at=now,
            application=held,
            course=course,
            shown=shown_of(course),
            owner=driver.owner,
        )


def abort_runs(runs: QuerySet[Run], by: str, reason: str, source: AbortSource = "user") -> None:
    """The newest first, so that a fault is taken back before its copy goes."""
    going = runs.filter(active=True, abort__isnull=True, finished_at=None).order_by("-created_at")
    for run_id in list(going.values_list("pk", flat=True)):
        with suppress(WrongState, Run.DoesNotExist):
            run_control.abort(run_id, by, reason, source=source)


def abort(exploration_id: UUID, by: str, reason: str = "", source: AbortSource = "user") -> Exploration:
    """A repeat changes nothing. Neither does an abort of one that has its verdict."""
    with writing():
        exploration = Exploration.objects.select_for_update().get(pk=exploration_id)
        if not exploration.is_ending:
            Exploration.objects.filter(pk=exploration_id).update(
                abort=Abort(by=by, reason=reason, source=source, requested_at=time.time()).model_dump(),
                updated_at=time.time(),
                version=F("version") + 1,
            )
    abort_runs(runs_of(exploration), by, reason, source)
    exploration.refresh_from_db()
    if exploration.abort:
        with writing():
            shown = shown_of(Course.model_validate(exploration.course), is_aborted=True)
            Exploration.objects.filter(pk=exploration_id).update(shown=shown)
        exploration.shown = shown
    live.announce(NEWS)
    return exploration


def delete(exploration: Exploration) -> None:
    """With its runs."""
    if not exploration.is_ending or runs_of(exploration).filter(active=True).exists():
        raise WrongState("The exploration has not finished: abort it first.")
    for run_id in list(runs_of(exploration).values_list("pk", flat=True)):
        with suppress(Run.DoesNotExist):
            run_control.delete(run_id)
    with writing():
        exploration.delete()
    live.announce(NEWS)

"""Takes each exploration one step further. Any number of processes may do so at once."""

import logging
import time
from functools import cached_property

from django.db import Error as DatabaseError

from workflows_app.cluster.errors import ClusterError, Unavailable
from workflows_app.core.explore import copies
from workflows_app.core.explore.course import Course, Ending
from workflows_app.core.explore.reading import Ended
from workflows_app.core.explore.survey import Survey
from workflows_app.core.language.parameters import bind
from workflows_app.core.language.source.problems import InvalidWorkflow
from workflows_app.core.schema.workflow import Definition
from workflows_app.models import Exploration, Presence, Run
from workflows_app.services.explore import control, surveys
from workflows_app.services.explore.representations import runs_of
from workflows_app.services.process import live, shutdown
from workflows_app.services.process.driver import Driver
from workflows_app.services.process.failures import surviving_errors
from workflows_app.services.runs import halting, submit
from workflows_app.services.store.installation import keyed_digest
from workflows_app.services.store.refusals import AtCapacity, Refusal, WrongState
from workflows_app.services.store.transactions import writing

_ITSELF = "the exploration"  # as the one who aborts a copy that has served its turn


class _Step:
    def __init__(self, driver: Driver, exploration: Exploration) -> None:
        self._driver, self._exploration, self._runs = driver, exploration, runs_of(exploration)
        self.course = Course.model_validate(exploration.course)

    @cached_property
    def _survey(self) -> Survey:
        course = self.course
        return surveys.of_namespace(self._driver.cluster, course.namespace, is_first=course.limits is None)

    def _key(self, name: str) -> str:
        return keyed_digest([str(self._exploration.id), name])

    def _run(self, name: str) -> Run | None:
        return self._runs.filter(idempotency_key=self._key(name)).first()

    def _start(self, name: str, definition: Definition) -> Run:
        exploration, course = self._exploration, self.course
        return submit.start(
            self._driver,
            definition,
            bind(definition, {}),
            exploration.home_namespace,
            exploration.submitter,
            self._key(name),
            exploration=exploration.id,
            on_copy="" if course.live else course.namespace,
        )

    def _has_its_copy(self) -> bool:
        course, exploration = self.course, self._exploration
        if (run := self._run(name := f"copy {course.copies}")) is None:
            # The old one goes first, since they may share cluster-scoped objects.
            older = [self._key(f"copy {number}") for number in range(1, course.copies)]
            control.abort_runs(self._runs.filter(idempotency_key__in=older), _ITSELF, "It needs a new copy")
            if not self._runs.filter(active=True).exists():
                self._start(name, Definition(f"explore.{exploration.name}", None, exploration.application))
        elif run.finished_at or run.stage not in ("new", "preparing", "running"):
            if run.message:
                course.ending = Ending(reason="DeployFailed", message=f"The copy failed. {run.message}")
        elif course.namespace or run.nodes.filter(template=copies.HOLD, phase="Running").exists():
            course.namespace = run.namespace
            return True
        return False

    def _follow_the_turn(self) -> None:
        course, turn = self.course, self.course.turn
        assert turn
        try:
            name = f"turn {turn.number}"
            run = self._run(name) or self._start(name, control.definition_of(turn.workflow))
        except (AtCapacity, WrongState):
            raise
        except (Refusal, InvalidWorkflow) as refusal:
            course.on_refusal(str(refusal))
            return
        turn.run = str(run.id)
        # Not before its cleanup is over, so that two faults are never in place at once.
        if run.cleanup_state == "complete" and not run.abort:
            nodes = {shown["template"]: shown for shown in run.nodes.values_list("shown", flat=True)}
            course.on_end(Ended(turn.run, run.phase, run.reason, run.message, nodes), self._survey)

    def take(self) -> None:
        course = self.course
        try:
            if not (course.live or self._has_its_copy()):
                return
            if course.turn:
                self._follow_the_turn()
            if course.namespace and not (course.turn or course.ending):
                course.choose(self._survey, time.time())
        except (AtCapacity, WrongState, Unavailable):
            pass
        except (Refusal, ClusterError) as error:
            course.ending = Ending(reason="CannotRun", message=str(error))
        except DatabaseError:
            raise
        except Exception as error:  # or it would hold its copy for a day, and say nothing
            logging.getLogger(__name__).exception("an exploration failed")
            course.ending = Ending(reason="CannotRun", message=f"pullcord met a bug: {error!r:.200}")


def _stopped_from_outside(exploration: Exploration) -> bool:
    """An abort of any of its runs ends it, and so does a halt."""
    aborted = runs_of(exploration).filter(abort__isnull=False).exclude(abort__by=_ITSELF)
    if halt := halting.current():
        control.abort(exploration.id, halt["by"], halt["reason"], "halt")
    elif abort := aborted.values_list("abort", flat=True).first():
        control.abort(exploration.id, abort["by"], abort["reason"], abort["source"])
    else:
        return False
    return True


def _advance(driver: Driver, exploration: Exploration) -> bool:
    """Whether there may be more to do at once."""
    unchanged = Exploration.objects.filter(pk=exploration.pk, version=exploration.version)
    if exploration.is_ending:
        control.abort_runs(runs_of(exploration), _ITSELF, "It is over")
        if not runs_of(exploration).filter(active=True).exists():
            with writing():
                unchanged.update(active=False)
            live.announce(control.NEWS)
        return False
    if _stopped_from_outside(exploration):
        return True
    step = _Step(driver, exploration)
    before = step.course.model_dump_json()
    step.take()
    if step.course.model_dump_json() == before:
        return False
    fields = {"course": step.course, "shown": control.shown_of(step.course), "updated_at": time.time()}
    with writing():
        unchanged.update(**fields, version=exploration.version + 1)
    live.announce(control.NEWS)
    return True


def advance_all(driver: Driver) -> None:
    going = Exploration.objects.filter(active=True).defer("application")
    if not going.exists():
        return
    if not driver.one_shot:
        present = Presence.objects.filter(expires_at__gte=time.time()).values("pk")
        with writing():
            going.exclude(owner="").exclude(owner__in=present).update(owner="")
    own = going.filter(owner=driver.owner, cluster=driver.cluster_id)
    for pk in list(own.values_list("pk", flat=True)):
        with surviving_errors("an exploration"), shutdown.working() as may_start:
            while may_start and (exploration := own.filter(pk=pk).first()) and _advance(driver, exploration):
                pass

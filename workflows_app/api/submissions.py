"""Reads a workflow from a request, for the routes that run, check, plan or store one."""

import json
from contextlib import suppress
from functools import partial
from typing import Any

from drf_spectacular.utils import OpenApiParameter
from pydantic import Field, TypeAdapter
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api import auditing
from workflows_app.api.authentication import caller_name, principal_of
from workflows_app.api.permissions import require
from workflows_app.api.requests import Input, Text, driver_of, raw_body
from workflows_app.config.limits import LIMITS
from workflows_app.core.access.principal import Role
from workflows_app.core.kube.objects import Json
from workflows_app.core.language import loader
from workflows_app.core.language.libraries import StoredReader
from workflows_app.core.results.comparison import Baseline
from workflows_app.core.schema.workflow import Definition
from workflows_app.models import Run
from workflows_app.services.runs import submit
from workflows_app.services.store.refusals import BadRequest, NotAllowed
from workflows_app.services.store.representations import RunView, show_run
from workflows_app.services.store.revision_cache import definition_of, plan_of
from workflows_app.services.workflows import catalog


class Submission(Input):
    source: str = ""
    """The text of a workflow file."""
    workflow: Text | None = None
    """Instead of `source`: a stored workflow, whose head revision is run."""
    revision: int | None = Field(None, ge=1)
    """With `workflow`: this revision instead of the head."""
    namespace: Text | None = None
    parameters: dict[str, Any] = Field(default_factory=dict)
    baseline: str | Baseline | None = None
    """An earlier run's id, or its metrics. A regression against it fails the run."""
    strict: bool = False
    """Whether a warning fails the run."""


class StartedRun(RunView):
    notice: str | None = None
    """Only when the request did something else than the caller may expect."""


def submission_of(request: Request) -> tuple[bytes | str, Submission]:
    """The body is the file itself, or JSON that wraps it."""
    source: bytes | str = raw_body(request)
    wrapper = None
    with suppress(ValueError, RecursionError):
        wrapper = json.loads(source) if "json" in (request.content_type or "") else None
    submission = Submission(source="")
    if isinstance(wrapper, dict) and "kind" not in wrapper:
        submission = Submission.model_validate(wrapper)
        source = submission.source
    submission.namespace = request.query_params.get("namespace") or submission.namespace
    submission.baseline = request.query_params.get("baseline") or submission.baseline
    submission.strict = TypeAdapter(bool).validate_python(
        request.query_params.get("strict", submission.strict)
    )
    for assignment in request.query_params.getlist("p"):
        name, is_assignment, value = assignment.partition("=")
        if not is_assignment:
            raise BadRequest("Each p must look like name=value.")
        submission.parameters[name] = value
    return source, submission


def _stored(request: Request, submission: Submission, named: str | None) -> StoredReader:
    """Only those of the run's own namespace: they may hold its secrets."""

    def read(name: str, revision: int | None) -> Json:
        namespace = submission.namespace or named or driver_of(request).cluster.namespace
        require(request, Role.OPERATOR, namespace)
        return catalog.spec_to_use(namespace, name, revision)

    return read


def require_an_operator(request: Request) -> None:
    if not principal_of(request).namespaces(Role.OPERATOR):
        raise NotAllowed(f"This needs the role operator, which {caller_name(request)} has in no namespace.")


def submitted(request: Request) -> tuple[Definition, Submission]:
    """What is to be run, planned or stored, and in which namespace. The caller must be an operator there."""
    return checked(request, *submission_of(request))


def checked(request: Request, source: bytes | str, submission: Submission) -> tuple[Definition, Submission]:
    if submission.namespace:
        require(request, Role.OPERATOR, submission.namespace)
    else:
        require_an_operator(request)
    if submission.workflow is None:
        if submission.revision:
            raise BadRequest("A revision needs its workflow.")
        definition = loader.load(source, "workflow", LIMITS, stored=partial(_stored, request, submission))
        submission.namespace = submit.home_for(driver_of(request), definition, submission.namespace)
        auditing.note(request, target=definition.name)
        require(request, Role.OPERATOR, submission.namespace)
        return catalog.under_a_free_name(definition, submission.namespace), submission
    if submission.source:
        raise BadRequest("Give either source or workflow.")
    submission.namespace = submission.namespace or driver_of(request).cluster.namespace
    auditing.note(request, target=submission.workflow)
    require(request, Role.OPERATOR, submission.namespace)
    number = submission.revision
    # The runs of a deleted workflow can be run again, so their revisions can be planned.
    workflow = catalog.find(submission.namespace, submission.workflow, deleted_too=bool(number))
    revision = catalog.revision_of(workflow, number) if number else catalog.head_of(workflow)
    submission.parameters = {**plan_of(revision.pk).params, **submission.parameters}
    return definition_of(revision), submission


def created(run: Run) -> Response:
    return Response(show_run(run), status=201, headers={"Location": f"/api/v1/runs/{run.id}"})


FILE_BODY = {"application/json": Submission, "application/yaml": str}
FILE_QUERY = [
    OpenApiParameter("namespace", str),
    OpenApiParameter("p", str, many=True, description="A parameter, as name=value."),
]

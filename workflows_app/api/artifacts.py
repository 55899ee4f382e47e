"""The files that a run's steps kept. They are served as bytes to save, never as something to display."""

import posixpath
from collections.abc import AsyncIterator, Iterable, Iterator
from itertools import chain

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.api.endpoints import Endpoint
from workflows_app.api.openapi import list_route, operation
from workflows_app.api.paging import PageQuery, paged
from workflows_app.api.requests import Text, query_as
from workflows_app.core.kube.marks import short_id
from workflows_app.core.results.artifacts import located
from workflows_app.models import ArtifactFile, Run
from workflows_app.services.artifacts import store
from workflows_app.services.artifacts.archive import Archive
from workflows_app.services.artifacts.reading import ArtifactView
from workflows_app.services.runs import queries
from workflows_app.services.store.refusals import Missing
from workflows_app.services.store.representations import View

BYTES = "application/octet-stream"


class Choice(View):
    node: int | None = Field(None, ge=0, lt=2**31)
    step: Text | None = None
    """A template's name."""
    name: Text | None = None


class ArtifactsQuery(PageQuery, Choice):
    pass


class FileQuery(View):
    head: int | None = Field(None, ge=1, lt=2**62)
    """Only so many bytes from its start."""


def _chosen(run: Run, choice: Choice) -> QuerySet[ArtifactFile]:
    return ArtifactFile.objects.filter(
        run=run, **choice.model_dump(include={*Choice.model_fields}, exclude_none=True)
    )


def _first_bytes(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk[:size]
        if (size := size - len(chunk)) <= 0:
            return


async def _one_at_a_time(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Under ASGI, Django would read all of a plain iterator into memory first."""
    following = sync_to_async(lambda: next(chunks, None), thread_sensitive=False)
    while (chunk := await following()) is not None:
        yield chunk


def _download(request: Request, content: Iterable[bytes], size: int, name: str) -> StreamingHttpResponse:
    chunks = iter(content)
    # Read now, so that a store that fails gives a proper error.
    chunks = chain([next(chunks)], chunks)
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": content_disposition_header(True, name) or "",
        "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
        "Cache-Control": "private, no-store",
    }
    body = _one_at_a_time(chunks) if isinstance(request._request, ASGIRequest) else chunks
    return StreamingHttpResponse(body, content_type=BYTES, headers=headers)


class Artifacts(Endpoint, path="runs/<str:id>/artifacts"):
    @list_route("listArtifacts", ArtifactsQuery, ArtifactView)
    def get(self, request: Request, id: str) -> Response:
        """One entry for each file that was kept, and one for each thing that was not."""
        query = query_as(ArtifactsQuery, request)
        return paged(request, query, _chosen(queries.find_run(id), query), "pk", ArtifactView.show)


class OneFile(Endpoint, path="runs/<str:id>/artifacts/<int:number>"):
    @operation("getArtifactFile", BYTES, query=FileQuery)
    def get(self, request: Request, id: str, number: int) -> StreamingHttpResponse:
        """The file whose entry has this `id`."""
        file = ArtifactFile.objects.filter(run=queries.find_run(id), pk=number).first()
        if file is None or file.problem:
            raise Missing(f"It was not kept: {file.problem}." if file else "The run has no such file.")
        size = min(file.size, query_as(FileQuery, request).head or file.size)
        content = _first_bytes(store.chunks_of(file), size)
        return _download(request, content, size, posixpath.basename(file.path))


class AllFiles(Endpoint, path="runs/<str:id>/artifacts.tar"):
    @operation("getArtifactArchive", BYTES, query=Choice)
    def get(self, request: Request, id: str) -> StreamingHttpResponse:
        """The files as a tar archive, each at STEP/NAME/PATH."""
        run = queries.find_run(id)
        rows = {row.pk: row for row in _chosen(run, query_as(Choice, request)).order_by("pk")}
        places = located(map(ArtifactView.show, rows.values()))
        files = ((place, rows[each["id"]]) for place, each in places if not each["problem"])
        archive = Archive(files, run.finished_at or run.created_at)
        return _download(request, archive, archive.size, f"{run.name}-{short_id(str(run.id))}.tar")

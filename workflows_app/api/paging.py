"""Lists are `{results, next}`, with an opaque cursor."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from workflows_app.core.kube.objects import Json
from workflows_app.services.store.representations import View

LARGEST_PAGE = 5000


class PageQuery(View):
    limit: int = Field(500, ge=1, le=LARGEST_PAGE)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,15}(\.[0-9]{1,20})?$")
    """From the `next` of the page before."""


def link_with(request: Request, path: str = "", **changes: object) -> str:
    query = request.query_params.copy()
    for name, value in changes.items():
        query[name] = str(value)
    return request.build_absolute_uri(f"{path or request.path}?{query.urlencode()}")


def cut(
    request: Request, query: PageQuery, rows: QuerySet[Any], order: str, path: str = ""
) -> tuple[list[Any], str | None]:
    """`order` is a numeric field without ties, with "-" for descending. `path` is the list's, if not ours."""
    field = order.removeprefix("-")
    if query.cursor:
        rows = rows.filter(**{f"{field}__{'gt' if field == order else 'lt'}": float(query.cursor)})
    found = list(rows.order_by(order)[: query.limit + 1])
    page = found[: query.limit]
    is_all = len(found) == len(page)
    return page, None if is_all else link_with(request, path, cursor=getattr(page[-1], field))


def paged(
    request: Request, query: PageQuery, rows: QuerySet[Any], order: str, show: Callable[[Any], Json]
) -> Response:
    page, following = cut(request, query, rows, order)
    return Response({"results": [show(row) for row in page], "next": following})

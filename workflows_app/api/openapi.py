"""Describes routes for the OpenAPI document."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

from django.http import HttpResponseBase
from django.utils.functional import SimpleLazyObject
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import create_model

from workflows_app.api.problems import Problem
from workflows_app.core.kube.objects import Json
from workflows_app.services.store.representations import View

Method = TypeVar("Method", bound=Callable[..., HttpResponseBase])


def _plain(field: Json, definitions: Json) -> Json:
    """A query has no null: a parameter is just left out."""
    choices = [each for each in field.get("anyOf", [{}]) if each != {"type": "null"}]
    rest = {key: value for key, value in field.items() if key != "anyOf" and value is not None}
    schema = {**(choices[0] if len(choices) == 1 else {"anyOf": choices}), **rest}
    named = definitions.get(schema.pop("$ref", "").rpartition("/")[2], {})
    return {key: value for key, value in {**named, **schema}.items() if key not in ("title", "description")}


def _parameters(kind: type[View]) -> list[OpenApiParameter]:
    schema = kind.model_json_schema()
    return [
        OpenApiParameter(
            name,
            _plain(field, schema.get("$defs", {})),
            required=name in schema.get("required", ()),
            description=field.get("description", ""),
        )
        for name, field in schema["properties"].items()
    ]


@cache
def page_of(item: type[View]) -> type[View]:
    results: Any = list[item]  # type: ignore[valid-type]
    name = f"{item.__name__.removesuffix('View')}Page"
    # Otherwise pydantic searches the whole stack for the source of a class that has none.
    options = {"use_attribute_docstrings": False}
    return create_model(
        name, __base__=View, __cls_kwargs__=options, results=(results, ...), next=(str | None, ...)
    )


def operation(
    name: str | None,
    reply: type[View] | str | None,
    status: int = 200,
    *,
    body: type[View] | Mapping[str, type] | None = None,
    query: type[View] | list[OpenApiParameter] | None = None,
    auth: list[Any] | None = None,
) -> Callable[[Method], Method]:
    """`reply` may be the media type of a file. Without a `name`, it is named after its path."""
    # Worked out late: every command loads the views.
    parameters: Any = SimpleLazyObject(lambda: _parameters(query)) if isinstance(query, type) else query
    responses: dict[Any, Any] = {(status, reply): str} if isinstance(reply, str) else {status: reply}
    responses["default", "application/problem+json"] = Problem
    # Views read their bodies themselves, so there is no parser to name the media type.
    request = {"application/json": body} if isinstance(body, type) else body
    return extend_schema(
        operation_id=name, request=request, parameters=parameters, responses=responses, auth=auth
    )


def list_route(name: str, query: type[View], item: type[View]) -> Callable[[Method], Method]:
    return operation(name, page_of(item), query=query)

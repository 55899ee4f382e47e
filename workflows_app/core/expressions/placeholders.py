"""`${{ EXPRESSION }}` inside the strings of a JSON value."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from workflows_app.core.expressions.budget import Budget
from workflows_app.core.expressions.errors import ExpressionError
from workflows_app.core.expressions.evaluation import evaluate
from workflows_app.core.expressions.tokens import LONGEST_EXPRESSION, STRING
from workflows_app.core.expressions.values import as_text

OPENING = "${{"
_BRACE_OR_STRING = re.compile(rf"{STRING}|[{{}}'\"]")


def has_placeholders(value: Any) -> bool:
    """Whether `render` has anything to do, if only to undo a `$${{`."""
    if isinstance(value, str):
        return OPENING in value
    if isinstance(value, dict):
        return any(map(has_placeholders, value.values()))
    return isinstance(value, list) and any(map(has_placeholders, value))


def map_strings(change: Callable[[str], Any], value: Any) -> Any:
    """A copy of a JSON value with each of its strings changed. Keys are left alone."""
    if isinstance(value, dict):
        return {key: map_strings(change, item) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


def escape(value: Any) -> Any:
    """The value that renders to `value`."""
    return map_strings(lambda text: text.replace(OPENING, f"${OPENING}"), value)


def expressions_in(text: str) -> list[str]:
    return [expression for _, expression in parts_of(text) if expression is not None]


def sole_expression(text: str) -> str | None:
    """The expression, if `text` is one well-formed placeholder and nothing else."""
    with suppress(ExpressionError):
        match list(parts_of(text)):
            case [("", expression), ("", None)]:
                return expression
    return None


def render(value: Any, scope: Mapping[str, Any]) -> Any:
    """Keys are left alone, and what an expression gives is never rendered again."""
    return map_strings(partial(_render, scope, Budget()), value)


def _render(scope: Mapping[str, Any], budget: Budget, value: str) -> Any:
    if OPENING not in value:
        return value
    match parts := list(parts_of(value)):
        case [("", str(expression)), ("", None)]:
            return evaluate(expression, scope, budget)
    return "".join(
        text if source is None else text + as_text(evaluate(source, scope, budget)) for text, source in parts
    )


def parts_of(text: str) -> Iterator[tuple[str, str | None]]:
    """Pairs of literal text and the expression that follows it, if any."""
    position = 0
    while (start := text.find(OPENING, position)) >= 0:
        inside = start + len(OPENING)
        if start > position and text[start - 1] == "$":
            yield text[position : start - 1] + OPENING, None
            position = inside
        else:
            end = _closing(text, inside)
            yield text[position:start], text[inside:end].strip()
            position = end + 2
    yield text[position:], None


def _closing(text: str, start: int) -> int:
    """Where the `}}` is, passing over those in the expression's own strings and maps."""
    depth = 0
    for match in _BRACE_OR_STRING.finditer(text, start, start + LONGEST_EXPRESSION + 2):
        if depth == 0 and text.startswith("}}", match.start()):
            return match.start()
        if match[0] in ("'", '"'):
            raise ExpressionError(text[start : start + 80], "a string in it is never closed")
        depth += {"{": 1, "}": -1}.get(match[0], 0)
    raise ExpressionError(
        OPENING + text[start : start + 80], "${{ has no closing }}; write $${{ for the literal text"
    )

"""CEL's values as Python holds them, and their way back to JSON."""

import json
import math
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from workflows_app.core.expressions.budget import Budget
from workflows_app.core.expressions.errors import OperationError

NUMBERS = ("int", "double")
_TYPE_NAMES: dict[type, str] = {
    type(None): "null",
    bool: "bool",
    int: "int",
    float: "double",
    str: "string",
    list: "list",
    tuple: "list",
    dict: "map",
    datetime: "timestamp",
    timedelta: "duration",
    Mapping: "map",
}
_DEEPEST_RESULT = 200


def type_name(value: Any) -> str:
    return _TYPE_NAMES.get(type(value)) or next(
        (name for kind, name in _TYPE_NAMES.items() if isinstance(value, kind)), type(value).__name__
    )


def within_64_bits(number: int) -> int:
    if not -(2**63) <= number < 2**63:
        raise OperationError("the result does not fit in 64 bits")
    return number


def format_timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def to_json(value: Any, budget: Budget, depth: int = 0) -> Any:
    budget.spend()
    if depth > _DEEPEST_RESULT:
        raise OperationError("the result is nested too deeply")
    match type_name(value):
        case "list":
            return [to_json(item, budget, depth + 1) for item in value]
        case "map":
            return {as_text(to_json(k, budget)): to_json(v, budget, depth + 1) for k, v in value.items()}
        case "timestamp":
            return format_timestamp(value)
        case "duration":
            return value.total_seconds()
        case "double" if not math.isfinite(value):
            raise OperationError(f"the result is {value}, which is not a finite number")
        case "string":
            budget.spend_on_text(len(value))
            return str(value)
    return value


def as_text(value: Any) -> str:
    """A JSON value as it reads inside a longer string."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

"""CEL's operators. Unlike in CEL, arithmetic may mix int and double: JSON does not tell them apart."""

import math
import operator
from collections.abc import Callable
from typing import Any

from workflows_app.core.expressions.budget import Budget
from workflows_app.core.expressions.errors import OperationError
from workflows_app.core.expressions.values import NUMBERS, type_name, within_64_bits

_Operator = Callable[[Any, Any], Any]
_ORDER: dict[str, _Operator] = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC: dict[str, _Operator] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_ORDERED_TYPES = ("string", "bool", "timestamp", "duration")
_TIME_ARITHMETIC = {
    ("timestamp", "-", "timestamp"),
    ("timestamp", "+", "duration"),
    ("timestamp", "-", "duration"),
    ("duration", "+", "timestamp"),
    ("duration", "+", "duration"),
    ("duration", "-", "duration"),
}


def unary(symbol: str, value: Any) -> Any:
    match symbol, type_name(value):
        case "!", "bool":
            return not value
        case "-", "int":
            return within_64_bits(-value)
        case "-", "double" | "duration":
            return -value
    raise OperationError(f"{symbol} does not work on {type_name(value)}")


def binary(symbol: str, left: Any, right: Any, budget: Budget) -> Any:
    if symbol in ("==", "!="):
        return equal(left, right, budget) == (symbol == "==")
    left_type, right_type = type_name(left), type_name(right)
    if symbol == "in":
        if right_type == "list":
            return any(equal(left, item, budget) for item in right)
        if right_type == "map":
            return left_type not in ("list", "map") and left in right
    elif left_type in NUMBERS and right_type in NUMBERS:
        return _ORDER[symbol](left, right) if symbol in _ORDER else _calculate(symbol, left, right)
    elif symbol in _ORDER and left_type == right_type and left_type in _ORDERED_TYPES:
        return _ORDER[symbol](left, right)
    elif (left_type, symbol, right_type) in _TIME_ARITHMETIC:
        return _ARITHMETIC[symbol](left, right)
    elif symbol == "+" and left_type == right_type == "string":
        budget.spend_on_text(len(left) + len(right))
        return left + right
    elif symbol == "+" and left_type == right_type == "list":
        budget.spend(len(left) + len(right))
        return [*left, *right]
    text_and_number = {left_type, right_type} in ({"string", "int"}, {"string", "double"})
    hint = "; convert one side with int(), double() or string()" if text_and_number else ""
    raise OperationError(f"{symbol} does not work on {left_type} and {right_type}{hint}")


def equal(left: Any, right: Any, budget: Budget) -> bool:
    budget.spend()
    left_type, right_type = type_name(left), type_name(right)
    if left_type != right_type:
        return left_type in NUMBERS and right_type in NUMBERS and left == right
    if left_type == "list":
        return len(left) == len(right) and all(equal(a, b, budget) for a, b in zip(left, right, strict=True))
    if left_type == "map":
        return len(left) == len(right) and all(
            k in right and equal(v, right[k], budget) for k, v in left.items()
        )
    if left_type == "string":
        budget.spend_on_text(min(len(left), len(right)))
    return bool(left == right)


def _calculate(symbol: str, left: Any, right: Any) -> Any:
    whole = isinstance(left, int) and isinstance(right, int)
    if symbol in _ARITHMETIC:
        result = _ARITHMETIC[symbol](left, right)
        return within_64_bits(result) if whole else result
    if right == 0:
        if whole or symbol == "%":
            raise OperationError("division by zero")
        return left * math.copysign(math.inf, right)
    if not whole:
        return left / right if symbol == "/" else math.fmod(left, right)
    # Towards zero, where Python rounds down.
    quotient = within_64_bits(abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1))
    return quotient if symbol == "/" else left - quotient * right

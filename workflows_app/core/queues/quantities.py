"""Kubernetes quantities as whole thousandths, which is as fine as the API server keeps a request."""

import math
import re
from collections.abc import Iterable, Mapping
from fractions import Fraction

Resources = dict[str, int]

ONE = 1000
_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {letter: 1000**power for power, letter in enumerate("kMGTPE", 1)}
_FRACTIONS = {letter: Fraction(1, 1000**power) for power, letter in enumerate("mun", 1)}
_FACTORS: dict[str, int | Fraction] = {**_BINARY, **_DECIMAL, **_FRACTIONS}
_QUANTITY = re.compile(
    rf"\+?([0-9]{{1,30}}\.?[0-9]{{0,30}}|\.[0-9]{{1,30}})(?:[eE]([-+]?[0-9]{{1,2}})|({'|'.join(_FACTORS)}))?"
)


def parse_quantity(value: object) -> int:
    match = _QUANTITY.fullmatch(str(value).strip())
    if match is None:
        raise ValueError(f"{value!r:.40} is not a quantity such as 2, 500m or 4Gi")
    number, exponent, suffix = match.groups()
    return math.ceil(Fraction(number) * Fraction(10) ** int(exponent or 0) * _FACTORS.get(suffix, 1) * ONE)


def format_quantity(resource: str, amount: int) -> str:
    whole, thousandths = divmod(amount, ONE)
    if thousandths:
        return f"{amount}m"
    in_bytes = resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
    units = {**_BINARY, **_DECIMAL} if in_bytes and whole else {}
    spellings = [f"{whole // size}{suffix}" for suffix, size in units.items() if whole % size == 0]
    return min([str(whole), *spellings], key=len)


def parse_resources(quantities: Mapping[str, object] | None) -> Resources:
    return {name: parse_quantity(value) for name, value in (quantities or {}).items()}


def format_resources(resources: Resources) -> dict[str, str]:
    return {name: format_quantity(name, resources[name]) for name in sorted(resources)}


def total(parts: Iterable[Resources]) -> Resources:
    summed: Resources = {}
    for part in parts:
        for name, amount in part.items():
            summed[name] = summed.get(name, 0) + amount
    return summed


def times(resources: Resources, factor: int) -> Resources:
    return {name: amount * factor for name, amount in resources.items()}

"""What a fault was seen to do, as counts by name, such as `packetsDropped`."""

import re
from collections.abc import Iterable

Evidence = dict[str, int | float]
LINE_PREFIX = "evidence "  # of a count among a container's last words
_NAME = "[A-Za-z]{1,40}|[0-9a-f.:]{1,50}[<>][0-9a-f.:]{1,50}"  # or the two ends of a call
_COUNT = re.compile(rf"^{LINE_PREFIX}({_NAME}) ([0-9]{{1,18}}(?:\.[0-9]+)?)$", re.MULTILINE)


def total(counts: Iterable[tuple[str, float]]) -> Evidence:
    sums: dict[str, float] = {}
    for name, count in counts:
        sums[name] = sums.get(name, 0) + count
    return {name: int(count) if count == int(count) else round(count, 3) for name, count in sums.items()}


def counts_in(text: str) -> Evidence:
    return total((name, float(count)) for name, count in _COUNT.findall(text))


def highest(earlier: Evidence, later: Evidence) -> Evidence:
    """A counter may start again, and memory is given back."""
    return {name: max(earlier.get(name, 0), later.get(name, 0)) for name in earlier | later}

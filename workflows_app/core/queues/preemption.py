"""Chooses the fewest jobs to stop."""

from collections.abc import Callable, Sequence
from itertools import chain, combinations, islice
from typing import TypeVar

Job = TypeVar("Job")
# The search runs inside the transaction that all admissions wait for.
_MOST_TRIES = 1024


def fewest(candidates: Sequence[Job], suffices: Callable[[Sequence[Job]], bool]) -> list[Job] | None:
    """Earlier candidates go first. None if stopping them all would not do.

    Exact for up to ten candidates. With more, it may settle for a set from which none can be spared.
    """
    if suffices([]):
        return []
    if not suffices(candidates):
        return None
    needed = list(candidates)
    for position in reversed(range(len(needed))):
        if suffices(without := needed[:position] + needed[position + 1 :]):
            needed = without
    smaller = chain.from_iterable(combinations(candidates, size) for size in range(1, len(needed)))
    return list(next(filter(suffices, islice(smaller, _MOST_TRIES)), needed))

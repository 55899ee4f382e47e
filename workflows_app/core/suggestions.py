"""The "did you mean" of error messages."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

# Comparing is slow, and a bad file may ask once for each of its thousands of names.
_MOST_CANDIDATES = 300
_LONGEST_WORD = 64


def did_you_mean(word: str, candidates: Iterable[str]) -> str:
    """A clause to append to a message, or nothing if no candidate is close."""
    by_lower_case = {candidate.lower(): candidate for candidate in islice(candidates, _MOST_CANDIDATES)}
    close = get_close_matches(word[:_LONGEST_WORD].lower(), by_lower_case, n=1, cutoff=0.7)
    return f"; did you mean {by_lower_case[close[0]]!r}?" if close else ""

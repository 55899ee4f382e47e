"""Phrases that messages share, such as "did you mean"."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from heapq import nlargest
from itertools import islice

SIMULATED = "Simulated nodes: no container really ran, so this says nothing about your system."
# Comparing is slow, and a bad file may ask once for each of its many names.
_MOST_CANDIDATES = 1000
_MOST_COMPARED = 10
_LONGEST_WORD = 64


def shorten(text: str, length: int = 200) -> str:
    """Cut what may hold a secret only with this: masking knows the start of one by the dots after it."""
    return text if len(text) <= length else text[: length - 3] + "..."


def quoted(value: object, length: int = 60) -> str:
    return shorten(repr(value), length)


def counted(counts: Mapping[str, float]) -> str:
    """{"packetsDropped": 1200} reads "packets dropped: 1,200"."""
    return ", ".join(f"{re.sub('(?=[A-Z])', ' ', name).lower()}: {count:,}" for name, count in counts.items())


def aborted_by(source: str, by: str) -> str:
    return f"Halted with all other runs by {by}" if source == "halt" else f"Aborted by {by}"


def last_line(text: str) -> str:
    """Empty if an excerpt has lost its start: it may then begin in the middle of a secret."""
    before, _, line = text.strip().rpartition("\n")
    return "" if before.endswith("bytes omitted ...]") else shorten(line.strip())


def closest(word: str, candidates: Iterable[str]) -> str | None:
    by_lower_case = {name[:_LONGEST_WORD].lower(): name for name in islice(candidates, _MOST_CANDIDATES)}
    wanted = word[:_LONGEST_WORD].lower()
    letters = set(wanted)
    likely = nlargest(
        _MOST_COMPARED, by_lower_case, key=lambda name: -len(letters.symmetric_difference(name))
    )
    close = get_close_matches(wanted, likely, n=1, cutoff=0.7)
    return by_lower_case[close[0]] if close else None


def did_you_mean(word: str, candidates: Iterable[str]) -> str:
    """A clause to append to a message, or nothing if no candidate is close."""
    meant = closest(word, candidates)
    return f"; did you mean {meant!r}?" if meant else ""

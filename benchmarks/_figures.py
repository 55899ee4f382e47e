"""Prints a figure as its median, with the least and the greatest of its rounds."""

import os
import statistics
import time
from contextlib import contextmanager


def rounds(usual=3):
    return range(int(os.environ.get("BENCH_ROUNDS", usual)))


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


@contextmanager
def timed(seconds):
    """Appends to the list."""
    began = time.perf_counter()
    yield
    seconds.append(time.perf_counter() - began)


def spread(values):
    median = statistics.median(values)
    digits = 0 if abs(median) >= 100 else 1 if abs(median) >= 10 else 2
    extremes = f" ({min(values):.{digits}f} to {max(values):.{digits}f})" if len(values) > 1 else ""
    return f"{median:.{digits}f}{extremes}"


def show(label, values, unit="", at_most=None, at_least=None):
    """Gives whether the target, if there is one, is met."""
    median, verdict = statistics.median(values), ""
    met = (at_most is None or median <= at_most) and (at_least is None or median >= at_least)
    if at_most is not None or at_least is not None:
        target = f"at least {at_least:g}" if at_most is None else f"at most {at_most:g}"
        verdict = f"{target}: {'met' if met else 'MISSED'}"
    print(f"{label:62} {f'{spread(values)} {unit}':30} {verdict}".rstrip(), flush=True)
    return met


def ratios(values, baselines):
    return [value / baseline for value, baseline in zip(values, baselines, strict=True)]


def excess(values, baselines):
    return [value - baseline for value, baseline in zip(values, baselines, strict=True)]

"""Reads a metric's number, and sums it up over many jobs."""

import math
import statistics
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from workflows_app.core.base.records import Stored
from workflows_app.core.base.wording import quoted
from workflows_app.core.expressions import evaluate, references, search
from workflows_app.core.model.state import StepError
from workflows_app.core.steps.template import Metric

NAMES_OF_ONE_JOB = frozenset({"stdout", "exitCode", "artifacts"})


class Samples(Stored, stored_as="Samples"):
    """A node's memory of the metrics that each of its jobs gives."""

    values: dict[str, list[float]] = Field(default_factory=dict)
    problems: dict[str, tuple[str, str]] = Field(default_factory=dict)  # the first reason and message


def is_per_job(metric: Metric) -> bool:
    return metric.value is None or not NAMES_OF_ONE_JOB.isdisjoint(references(metric.value).names)


def measure(name: str, metric: Metric, scope: Mapping[str, Any]) -> float:
    if metric.regex is not None:
        found = search(metric.regex, scope.get("stdout", ""))
        if found is None:
            raise StepError("MetricMissing", f"metric {name}: nothing in the output matches {metric.regex}")
    else:
        found = evaluate(metric.value or "", scope)
    try:
        value = math.nan if isinstance(found, bool) else float(found)
    except (TypeError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise StepError("MetricInvalid", f"metric {name}: {quoted(str(found), 80)} is not a finite number")
    return value


def summarise(name: str, samples: Samples) -> dict[str, float]:
    if problem := samples.problems.get(name):
        raise StepError(*problem)
    values = sorted(samples.values[name])
    if not values:
        raise StepError("MetricMissing", f"metric {name}: no job gave it")
    summary = {
        "minimum": values[0],
        "median": statistics.median(values),
        "p95": values[math.ceil(len(values) * 95 / 100) - 1],  # by nearest rank: a value that some job gave
        "maximum": values[-1],
        "sum": sum(values),
        "count": len(values),
    }
    if not all(map(math.isfinite, summary.values())):
        raise StepError("MetricInvalid", f"metric {name}: its sum is not a finite number")
    return summary

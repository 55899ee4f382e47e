"""Schedules written as `@every 2s` or in cron's five fields."""

from typing import Annotated
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

from workflows_app.core.durations import parse_duration
from workflows_app.core.moments import as_datetime

_SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_SHORTEST_SECONDS = 0.1


def next_slot(schedule: str, previous: float, now: float, timezone: str = "UTC") -> float:
    """The first slot after `now`. Intervals count from `previous`, so that they do not drift."""
    if schedule.startswith("@every "):
        interval = parse_duration(schedule.removeprefix("@every ").strip())
        if interval < _SHORTEST_SECONDS:
            raise ValueError("@every needs 100ms or more")
        slot = previous + interval * (1 + (now - previous) // interval)
        return slot if slot > now else slot + interval
    try:
        slots = CronSim(_SHORTHANDS.get(schedule, schedule), as_datetime(now).astimezone(ZoneInfo(timezone)))
        return next(slots).timestamp()
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f"{schedule!r} is neither `@every 2s` nor a cron schedule that comes due: {error}"
        ) from None


def _check(schedule: str) -> str:
    if "${{" not in schedule:
        next_slot(schedule, 0, 0)
    return schedule


Timetable = Annotated[str, AfterValidator(_check)]

"""Settings that are needed before, or without, Django."""

import os
from pathlib import Path

from platformdirs import user_data_path

from workflows_app.core.durations import parse_duration
from workflows_app.core.limits import Limits


class BadSetting(Exception):
    pass


def home() -> Path:
    return Path(os.environ.get("PULLCORD_HOME") or user_data_path("pullcord")).expanduser().absolute()


def limits() -> Limits:
    try:
        return Limits.from_settings(os.environ)
    except ValueError as error:
        raise BadSetting(str(error)) from error


def seconds(name: str, default: float) -> float:
    try:
        value = parse_duration(os.environ.get(name) or default)
    except ValueError as error:
        raise BadSetting(f"{name}: {error}") from error
    if value <= 0:
        raise BadSetting(f"{name} must be longer than zero")
    return value


def count(name: str, default: int) -> int:
    text = os.environ.get(name) or str(default)
    if not text.isdecimal() or int(text) < 1:
        raise BadSetting(f"{name} must be a whole number above zero, not {text!r}")
    return int(text)


def names(name: str) -> list[str]:
    return [part.strip() for part in os.environ.get(name, "").split(",") if part.strip()]

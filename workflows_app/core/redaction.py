"""Keeps secret values out of everything that people can read."""

import base64
import binascii
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus

from workflows_app.core.objects import Json

MASK = "***"
# Masking shorter values would garble all text, and show what they are by what is missing.
_SHORTEST = 4
# Messages cut long values short, so a start of this length is masked even without its end.
_TELLING = 24
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def _spellings(value: str) -> set[str]:
    raw = value.encode(errors="replace")
    encoded = base64.b64encode(raw).decode()
    lines = (line.strip() for line in value.splitlines() if len(line.strip()) >= _TELLING)
    return {
        value,
        value.strip(),
        *lines,
        encoded,
        json.dumps(value)[1:-1],
        quote(raw, safe=""),
        quote_plus(raw),
    }


def _after_match(text: str, expected: str) -> str:
    pairs = enumerate(zip(text, expected, strict=False))
    return text[next((at for at, (a, b) in pairs if a != b), min(len(text), len(expected))) :]


def values_of_secrets(manifests: Any) -> Iterator[str]:
    for manifest in manifests if isinstance(manifests, list) else []:
        if not isinstance(manifest, dict) or manifest.get("kind") != "Secret":
            continue
        for field in ("stringData", "data"):
            entries = manifest.get(field)
            for value in map(str, entries.values() if isinstance(entries, dict) else []):
                yield value
                with suppress(binascii.Error, ValueError):
                    yield base64.b64decode(value, validate=True).decode() if field == "data" else value


def without_secret_data(live: Json) -> Json:
    if live.get("kind") != "Secret" or not live.get("data"):
        return live
    return {**live, "data": dict.fromkeys(live["data"], MASK)}


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        spellings = {
            form for value in secrets if len(value.strip()) >= _SHORTEST for form in _spellings(value)
        }
        self._secrets = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            first, *rest = text.split(secret[:_TELLING])
            text = MASK.join([first, *(_after_match(part, secret[_TELLING:]) for part in rest)])
        return _UNSTORABLE.sub("\ufffd", text)

    def json(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(str(key)): self.json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item) for item in value]
        return MASK if str(value) in self._secrets else value


def without_secret_values(value: Any) -> Any:
    """Any JSON, with the values of the Secret manifests in it masked, however short they are."""
    if isinstance(value, list):
        return [without_secret_values(item) for item in value]
    if not isinstance(value, dict):
        return value
    masked = ("data", "stringData") if value.get("kind") == "Secret" else ()
    return {
        key: (dict.fromkeys(item, MASK) if isinstance(item, dict) else MASK)
        if key in masked
        else without_secret_values(item)
        for key, item in value.items()
    }

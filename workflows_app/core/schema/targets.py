"""Which existing objects a step means."""

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from workflows_app.core.expressions import has_placeholders
from workflows_app.core.schema.fields import Schema

_KEY = re.compile(r"([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?", re.ASCII)
_VALUE = re.compile(r"([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?", re.ASCII)


class Requirement(Schema):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _is_well_formed(self) -> Self:
        if (self.operator in ("In", "NotIn")) != bool(self.values):
            raise ValueError(f"{self.operator} {'takes no' if self.values else 'needs'} values")
        for text, pattern in [(self.key, _KEY), *((value, _VALUE) for value in self.values)]:
            if not has_placeholders(text) and (len(text) > 317 or not pattern.fullmatch(text)):
                raise ValueError(f"{text!r} cannot be part of a label")
        return self

    def matches(self, labels: dict[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found == (self.operator in ("In", "Exists"))

    def __str__(self) -> str:
        if not self.values:
            return self.key if self.operator == "Exists" else f"!{self.key}"
        if len(self.values) == 1:
            return f"{self.key}{'=' if self.operator == 'In' else '!='}{self.values[0]}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


def requiring(labels: dict[str, str]) -> list[Requirement]:
    return [Requirement(key=key, operator="In", values=[value]) for key, value in labels.items()]


def selector_text(requirements: list[Requirement]) -> str:
    return ",".join(map(str, requirements))


class LabelSelector(Schema):
    match_labels: dict[str, str] = Field(default_factory=dict)
    match_expressions: list[Requirement] = Field(default_factory=list)


class Target(Schema):
    api_version: str = Field(min_length=1)
    kind: str = Field(min_length=1)
    name: str | None = Field(default=None, min_length=1)
    selector: dict[str, str] | LabelSelector | None = None
    """Labels that must all match, or `matchLabels` and `matchExpressions`."""
    namespace: str | None = None
    """By default the step's."""

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if (self.name is None) == (self.selector is None):
            raise ValueError("give either name or selector")
        try:
            selects_all = self.name is None and not self.requirements
        except ValueError:
            raise ValueError("the selector holds a key or value that cannot be a label") from None
        if selects_all:
            raise ValueError("an empty selector would match every object: give at least one label")
        return self

    @property
    def requirements(self) -> list[Requirement]:
        if isinstance(self.selector, LabelSelector):
            return requiring(self.selector.match_labels) + self.selector.match_expressions
        return requiring(self.selector or {})

    def within(self, namespace: str) -> Self:
        return self if self.namespace else self.model_copy(update={"namespace": namespace})

    def __str__(self) -> str:
        return f"{self.kind} {self.name or 'with ' + selector_text(self.requirements)}"

    @property
    def place(self) -> tuple[str, str, str]:
        return self.api_version, self.kind, self.namespace or ""

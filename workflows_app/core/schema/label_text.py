"""Label selectors as one types them for kubectl."""

import re

from pydantic import ValidationError

from workflows_app.core.base.wording import quoted
from workflows_app.core.expressions import has_placeholders
from workflows_app.core.kube.objects import Json
from workflows_app.core.schema.targets import Requirement

_TERM = re.compile(
    r"\s*(?:!\s*(?P<absent>[^\s=!,()]+)|(?P<key>[^\s=!,()]+)"
    r"(?:\s*(?P<sign>==?|!=)\s*(?P<value>[^\s=!,()]*)|\s+(?P<word>in|notin)\s*\((?P<values>[^()]*)\))?)"
    r"\s*(?:,(?=.)|\Z)"
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", None: "Exists"}


def _requirement(term: re.Match[str]) -> Requirement:
    if term["absent"]:
        return Requirement(key=term["absent"], operator="DoesNotExist")
    listed = term["values"].split(",") if (term["values"] or "").strip() else []
    values = [term["value"]] if term["sign"] else [value.strip() for value in listed]
    operator = _OPERATORS[term["sign"] or term["word"]]
    return Requirement.model_validate({"key": term["key"], "operator": operator, "values": values})


def parse_labels(text: str, examples: str = "app=web") -> list[Requirement]:
    found: list[Requirement] = []
    position = 0
    while not found or position < len(text):
        if has_placeholders(text) or not (term := _TERM.match(text, position)):
            raise ValueError(f"{quoted(text)} is not a selector; write one such as {examples}")
        try:
            found.append(_requirement(term))
        except ValidationError as error:
            why = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ValueError(f"{quoted(text)} is not a selector: {why}") from None
        position = term.end()
    return found


def split(requirements: list[Requirement]) -> tuple[dict[str, str], list[Json]]:
    """Into plain labels, and the expressions for the rest."""
    labels: dict[str, str] = {}
    expressions = []
    for each in requirements:
        if each.operator == "In" and len(each.values) == 1 and each.key not in labels:
            labels[each.key] = each.values[0]
        else:
            expressions.append(each.model_dump(exclude_defaults=True))
    return labels, expressions

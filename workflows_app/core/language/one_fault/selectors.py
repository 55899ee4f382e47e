"""Reads what one would type for kubectl: labels, or KIND/NAME."""

import re
from collections.abc import Callable
from typing import NamedTuple

from workflows_app.core.base.wording import did_you_mean, quoted
from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.schema.label_text import parse_labels, split
from workflows_app.core.schema.targets import Requirement

_KINDS = {
    ("v1", "Pod"): "po",
    ("v1", "Service"): "svc",
    ("v1", "Node"): "no",
    ("apps/v1", "Deployment"): "deploy",
    ("apps/v1", "StatefulSet"): "sts",
    ("apps/v1", "DaemonSet"): "ds",
    ("apps/v1", "ReplicaSet"): "rs",
    ("batch/v1", "Job"): "job",
}
_SPELLINGS = {
    spelling: place
    for place, short in _KINDS.items()
    for spelling in (place[1].lower(), f"{place[1].lower()}s", short)
}
_NAMED = re.compile(r"([A-Za-z]+)(?:\.apps|\.batch)?/([^\s,=()]*)")
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
EXAMPLES = "app=web, 'app in (a,b)', deployment/web, service/web, pod/web-0 or node/worker-1"


class BadFault(ValueError):
    """In words for the person who asked for it."""


class Named(NamedTuple):
    api_version: str
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind.lower()}/{self.name}"


Selector = Named | list[Requirement]
# Gives the object that is in this namespace, or else in the run's. It raises its own error if there is none.
LookUp = Callable[[Named, str | None], Json]


def _named(word: str, name: str) -> Named:
    if word.lower() not in _SPELLINGS:
        kinds = [kind.lower() for _, kind in _KINDS]
        advice = did_you_mean(word, kinds) or f"; use labels, or one of {', '.join(kinds)}."
        raise BadFault(f"{quoted(word)} is not a kind that a fault can aim at{advice}")
    if not _NAME.fullmatch(name):
        raise BadFault(f"{quoted(name)} cannot be the name of a {_SPELLINGS[word.lower()][1]}.")
    return Named(*_SPELLINGS[word.lower()], name)


def parse(text: str) -> Selector:
    if named := _NAMED.fullmatch(text.strip()):
        return _named(*named.groups())
    try:
        return parse_labels(text, EXAMPLES)
    except ValueError as error:
        raise BadFault(f"{error}.") from None


def of_pods(selector: Selector, look_up: LookUp, namespace: str | None = None) -> Json:
    """The fields of a `PodSelector`. A workload or a Service stands for the labels that it selects."""
    fields: Json = {"namespaces": [namespace] if namespace else []}
    if not isinstance(selector, Named):
        fields["labelSelectors"], fields["expressionSelectors"] = split(selector)
    elif selector.kind == "Pod":
        fields["fieldSelectors"] = {"metadata.name": selector.name}
    elif selector.kind == "Node":
        fields["nodes"] = [selector.name]
    else:
        own = dig(look_up(selector, namespace), "spec", "selector") or {}
        own = {"matchLabels": own} if selector.kind == "Service" else own
        if not any(own.values()):
            raise BadFault(f"{selector} has no selector, so it leads to no pod.")
        fields["labelSelectors"], fields["expressionSelectors"] = (
            own.get("matchLabels"),
            own.get("matchExpressions"),
        )
    return {name: value for name, value in fields.items() if value}

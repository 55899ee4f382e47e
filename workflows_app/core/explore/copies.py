"""The workflow that deploys a copy of an application in an ephemeral namespace, and holds it."""

import re
from typing import Any

from workflows_app.core.expressions.placeholders import map_strings
from workflows_app.core.kube.objects import Json, dig

HOLD = "explore.hold"
_HERE = "${{ run.namespace }}"


def manifests_in(spec: Json) -> list[Json]:
    lists = (dig(template, "apply", "manifests") for template in spec["templates"])
    return [manifest for manifests in lists if isinstance(manifests, list) for manifest in manifests]


def own_namespace(spec: Json) -> str:
    """The one that the manifests name, if any. Raises ValueError if they name several."""
    named = {dig(manifest, "metadata", "namespace") for manifest in manifests_in(spec)} - {None, "", _HERE}
    if len(named) > 1:
        raise ValueError(f"A copy has one namespace, but the manifests name {', '.join(sorted(named))}.")
    return str(next(iter(named), ""))


def relocated(value: Any, spec: Json, to: str = _HERE) -> Any:
    """With the copy's Services in place of the original's, so that it cannot call that by mistake."""
    if not (namespace := own_namespace(spec)):
        return value
    services = [each["metadata"]["name"] for each in manifests_in(spec) if each.get("kind") == "Service"]
    names = "|".join(map(re.escape, services)) or "$^"
    address = re.compile(
        rf"(?<![\w-])({names})\.{re.escape(namespace)}(\.svc(\.cluster\.local)?)?(?![\w-]|\.\w)"
    )
    return map_strings(lambda text: address.sub(rf"\1.{to}\2" if to else r"\1", text), value)


def _moved(value: Any, namespace: str) -> Any:
    if isinstance(value, list):
        return [_moved(each, namespace) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _HERE if (key, each) == ("namespace", namespace) else _moved(each, namespace)
        for key, each in value.items()
    }


def holding(spec: Json) -> Json:
    namespace, templates = own_namespace(spec), []
    for template in spec["templates"]:
        if isinstance(manifests := dig(template, "apply", "manifests"), list):
            kept = [each for each in manifests if each.get("kind") != "Namespace"]
            moved = relocated(_moved(kept, namespace), spec) if namespace else kept
            # A repair would undo the fixes that are tried on it.
            body = {**template["apply"], "manifests": moved, "keep": "run", "drift": "ignore"}
            template = {"timeout": "5m", **template, "apply": body}
        templates.append(template)
    main = {"name": "explore.main", "templateType": "Serial", "children": [spec["entry"], HOLD]}
    hold = {"name": HOLD, "templateType": "Suspend", "deadline": "23h"}
    return {**spec, "entry": main["name"], "ephemeralNamespace": True, "templates": [main, *templates, hold]}

"""The workflow that an importer is writing."""

import json
import re
from collections import Counter
from typing import Any

from workflows_app.core.base.durations import format_duration
from workflows_app.core.expressions.placeholders import map_strings
from workflows_app.core.faults.kinds import FAULT_BODIES
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.importers.fields import Field

MOST_REPEATS = 1000


def literal(value: Any) -> str:
    """As an expression. It holds no `${{`, so that it may stand anywhere."""
    return json.dumps(value, ensure_ascii=False).replace("${{", r"\u0024{{")


def unescape(value: Any) -> Any:
    """Back from what `Field.data` gives, for text that is still to be worked on."""
    return map_strings(lambda text: text.replace("$${{", "${{"), value)


def filled(**fields: Any) -> Json:
    """Without the fields that say nothing."""
    return {name: value for name, value in fields.items() if value}


def as_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9._]+", "-", text)[:200].strip("-._") or "step"


def name_of(document: Field) -> str:
    """Also accounts for the rest of the envelope."""
    metadata = document["metadata"]
    document["apiVersion"].settle()
    document["kind"].settle()
    for marks in ("labels", "annotations"):
        metadata[marks].drop(f"a workflow keeps no {marks}")
    return as_name(metadata["name"].text() or metadata["generateName"].text() or metadata["name"].required())


class Draft:
    """Each method adds a template and gives its name, which is made unique."""

    def __init__(self) -> None:
        self.namespace = ""
        self._parameters: dict[str, Json] = {}
        self._templates: dict[str, Json] = {}
        self._wanted: Counter[str] = Counter()

    def add(self, name: str, template_type: str, /, **fields: Any) -> str:
        unique = name = as_name(name)
        while unique in self._templates:
            self._wanted[name] += 1
            unique = f"{name}.{self._wanted[name] + 1}"
        self._templates[unique] = {"name": unique, "templateType": template_type, **filled(**fields)}
        return unique

    def serial(self, name: str, children: list[str], **fields: Any) -> str:
        if len(children) == 1 and not filled(**fields):
            return children[0]
        return self.add(name, "Serial", **fields, children=children) if children else self.pause(name, 0)

    def pause(self, name: str, seconds: float) -> str:
        return self.add(name, "Suspend", deadline=format_duration(seconds))

    def fault(self, name: str, kind: str, body: Any, **fields: Any) -> str:
        return self.add(name, kind, **fields, **{FAULT_BODIES[kind][0]: body})

    def stand_in(self, name: str) -> str:
        """Keeps the place of a step that was refused."""
        return self.add(name, "Approval", approval={"message": f"{name} was not converted."})

    def applying(self, documents: list[Field]) -> list[str]:
        """The objects that came with the experiment. It gives no step if there are none."""
        manifests = [document.data() for document in documents]
        return [self.add("manifests", "Apply", apply={"manifests": manifests})] if manifests else []

    def words(self) -> set[str]:
        """The names that its templates hold."""
        return set(re.findall(r"[-.\w]+", str(self._templates)))

    def parameter(self, name: str, description: str) -> str:
        """For what the other tool would have looked up. It gives the placeholder."""
        self._parameters[name] = {"name": name, "description": description}
        return f"${{{{ params.{name} }}}}"

    def workflow(self, name: str, entry: str, **spec: Any) -> Json:
        """The templates are in the order in which a reader meets them."""
        ordered: dict[str, Json] = {}
        waiting = [*reversed(self._templates), entry]
        while waiting:
            if (template := self._templates[waiting.pop()])["name"] not in ordered:
                ordered[template["name"]] = template
                tasks = [task["template"] for task in template.get("dag", {}).get("tasks", ())]
                waiting += reversed([*template.get("children", ()), *tasks])
        spec = filled(entry=entry, **spec, parameters=list(self._parameters.values()))
        metadata = filled(name=name, namespace=self.namespace)
        return {"metadata": metadata, "spec": {**spec, "templates": list(ordered.values())}}

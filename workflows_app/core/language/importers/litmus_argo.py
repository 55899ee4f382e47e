"""The Argo Workflow in which ChaosCenter wraps its ChaosEngines."""

import re
from collections.abc import Callable
from functools import partial

from workflows_app.core.expressions import escape
from workflows_app.core.expressions.placeholders import map_strings
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.importers.draft import Draft, filled, unescape
from workflows_app.core.language.importers.fields import Field
from workflows_app.core.language.source.nodes import Node

_ENGINE = re.compile(r"""kind["']?: *["']?ChaosEngine""")
_VARIABLE = re.compile(r"\{\{ *((?:workflow|pod|steps|tasks|inputs|item)\b[-\w.]*) *\}\}")
# In an engine it is only a label, by which the wrapper finds it again.
_RUN_ID = re.compile(r"\{\{ *workflow\.uid *\}\}")
# The commands with which a wrapper installs Litmus's experiments and deletes its engines.
_HOUSEKEEPING = re.compile(r"kubectl (delete chaosengine|apply -f \S*(hub\.litmuschaos\.io|chaos-charts))")
_ONLY_ORDER = "of Argo, only the order of steps is converted"


def wraps_an_engine(document: Node) -> bool:
    if not (document.text_at("apiVersion") or "").startswith("argoproj.io/"):
        return False
    templates = document.items_at("spec", "templates") + document.items_at(
        "spec", "workflowSpec", "templates"
    )
    texts = [each.text_at("raw", "data") for one in templates for each in one.items_at("inputs", "artifacts")]
    texts += [template.text_at("resource", "manifest") for template in templates]
    return any(_ENGINE.search(text) for text in texts if text)


class Wrapper:
    def __init__(
        self, document: Field, draft: Draft, engine: Callable[[Field, list[Field]], str], beside: list[Field]
    ) -> None:
        """`engine` converts a ChaosEngine, given documents among which its ChaosExperiments may be."""
        self._outer, self._draft, self._engine = document["spec"], draft, engine
        self._spec = self._outer["workflowSpec"] or self._outer
        self._templates = {template["name"].peek(): template for template in self._spec["templates"]}
        self._values = {
            f"workflow.parameters.{each['name'].required()}": each["value"].raw()
            for each in self._spec["arguments"]["parameters"]
        } | {"workflow.namespace": document["metadata"]["namespace"].raw()}
        self._steps: dict[
            str, str | None
        ] = {}  # None while it is being converted, and "" if it is not needed
        self._beside = beside
        self._installed: list[Field] = []

    def entry(self) -> str:
        return self._step(self._spec["entrypoint"]) or self._spec["entrypoint"].reject(
            "it runs no ChaosEngine"
        )

    def spec(self) -> Json:
        """The workflow's other fields."""
        outer = self._outer
        cron = filled(schedule=outer["schedule"].text(), timezone=outer["timezone"].text())
        if outer["suspend"].flag():
            outer["suspend"].refuse("it is suspended, so Argo would not run it")
        on_exit = self._spec["onExit"] and self._step(self._spec["onExit"])
        for document in self._installed:
            document.drop("only its variables are used")
        return filled(onExit=on_exit, cron=cron, timeout=self._spec["activeDeadlineSeconds"].integer())

    def _filled(self, field: Field, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            if match[1] not in self._values:
                field.refuse(f"{match[0]:.80} has no value in the file")
            field.spend(len(found := self._values.get(match[1], "unknown")))
            return found

        return _VARIABLE.sub(value, text)

    def _step(self, reference: Field) -> str:
        name = reference.required()
        if name not in self._steps:
            template = self._templates.get(name) or reference.reject(f"there is no template {name!r:.80}")
            self._steps[name] = None
            template["name"].settle()
            template["metadata"].drop_unread("a step has no labels, and no weight in a score")
            self._steps[name] = self._convert(name, template)
            template.refuse_unread(_ONLY_ORDER)
        step = self._steps[name]
        return reference.reject("the templates form a cycle") if step is None else step

    def _use(self, call: Field) -> str:
        call["name"].settle()
        return self._step(call["template"]) if call["template"] else ""

    def _convert(self, name: str, template: Field) -> str:
        draft = self._draft
        if template["steps"]:
            stages = [[step for call in stage if (step := self._use(call))] for stage in template["steps"]]
            children = [
                draft.add(f"{name}.together", "Parallel", children=stage) if stage[1:] else stage[0]
                for stage in filter(None, stages)
            ]
            return draft.serial(name, children) if children else ""
        if template["dag"]:
            return self._dag(name, list(template["dag"]["tasks"]))
        if template["suspend"]["duration"]:
            return draft.pause(name, template["suspend"]["duration"].seconds())
        texts = [artifact["raw"]["data"] for artifact in template["inputs"]["artifacts"]]
        texts = [
            text for text in (*texts, template["resource"]["manifest"]) if "litmuschaos.io" in text.peek()
        ]
        documents = [
            each
            for text in texts
            for each in text.embedded(self._filled(text, _RUN_ID.sub("run", text.raw())))
        ]
        engines = [each for each in documents if each["kind"].peek() == "ChaosEngine"]
        self._installed += [each for each in documents if each["kind"].peek() == "ChaosExperiment"]
        container = template["container"]
        words = " ".join(word.peek() for key in ("command", "args") for word in container[key])
        if documents or _HOUSEKEEPING.search(words):
            for artifact in template["inputs"]["artifacts"]:
                artifact["name"].settle()
                artifact["path"].settle()
            for part in ("inputs", "outputs", "container", "resource"):
                template[part].drop_unread("it only hands objects to Litmus, or removes them")
            return (
                draft.serial(name, [self._engine(each, self._beside + self._installed) for each in engines])
                if engines
                else ""
            )
        if not container:
            return draft.stand_in(name)
        body = escape(map_strings(partial(self._filled, container), unescape(container.mapping())))
        container.differs("it runs as a Task, in the workflow's namespace")
        pod = {key: self._spec[key].data() for key in ("serviceAccountName", "securityContext", "volumes")}
        return draft.add(name, "Task", task=filled(container=filled(**body), podSpec=filled(**pod)))

    def _dag(self, name: str, calls: list[Field]) -> str:
        steps = {
            call["name"].peek(): self._use(call) or self._draft.pause(call["name"].peek(), 0)
            for call in calls
        }
        tasks = [
            filled(
                template=steps[call["name"].peek()],
                dependsOn=[
                    steps.get(other.text()) or other.reject("there is no such task")
                    for other in call["dependencies"]
                ],
            )
            for call in calls
        ]
        return self._draft.add(name, "DAG", dag={"tasks": tasks})

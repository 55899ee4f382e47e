"""Reads and checks a workflow's templates, each by itself and then together."""

from dataclasses import dataclass
from functools import partial

from workflows_app.core.base.limits import Limits
from workflows_app.core.base.wording import did_you_mean
from workflows_app.core.expressions import has_placeholders
from workflows_app.core.jobs.measures import NAMES_OF_ONE_JOB
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.conversion import Converter, Use
from workflows_app.core.language.declarations import read_declarations
from workflows_app.core.language.graph import Graph, Link, Vertex
from workflows_app.core.language.includes import Includer
from workflows_app.core.language.manifests import check_identities
from workflows_app.core.language.mounts import resolve_mounts
from workflows_app.core.language.scopes import LOOP_NAMES, RUN_NAMES, Results, Scopes
from workflows_app.core.language.source.nodes import MapNode, Node
from workflows_app.core.language.source.problems import Report
from workflows_app.core.language.validation import ask, validate
from workflows_app.core.schema.workflow import Input
from workflows_app.core.steps.template import Template, Usage
from workflows_app.core.templates.many_jobs import ManyJobs
from workflows_app.core.templates.registry import TEMPLATE_TYPES

_RESERVED_NAMES = RUN_NAMES | {"index", "object", "value", "true", "false", "null", "in"}


@dataclass(frozen=True, slots=True)
class _Step:
    source: Json
    vertex: Vertex
    results: Results
    uses: list[Use]


class Steps:
    def __init__(self, includer: Includer, report: Report, *, foreign: bool) -> None:
        self._includer = includer
        self._report = report
        self._foreign = foreign
        self.sources: list[Json] = []
        self._steps: list[_Step] = []
        self._vertices: dict[str, Vertex] = {}
        self._results: dict[str, Results | None] = {}

    def read(self, node: Node) -> None:
        if not isinstance(node, MapNode):
            self._report.add(node, "a template must be a mapping with name and templateType")
            return
        step = None
        if "use" in node.values:
            self.sources.append(self._unexpanded(node))
        elif model := self._type_of(node):
            step = self._step(node, model)
            self._steps.append(step)
            self.sources.append(step.source)
        if name := node.text_at("name"):
            self._register(name, node, step)

    def check_together(
        self, roots: list[Link], parameters: list[str], spec_uses: list[Use], limits: Limits
    ) -> None:
        graph = Graph(self._vertices, roots, self._report)
        graph.check_size(limits)
        graph.check_ends()
        self._register_inner_templates()
        scopes = Scopes(dict.fromkeys(parameters), self._results, self._report)
        for use in spec_uses:
            scopes.check_in_spec(use)
        inherited, inputs = graph.inherited_names(), graph.inputs_in_scope()
        # A template that nothing uses yet may be meant for any of the loops.
        any_loop = LOOP_NAMES.union(*(step.vertex.binds for step in self._steps))
        running = [step for step in self._steps if str(step.source.get("name")) in inherited]
        # What a stored workflow keeps is not known until a server has expanded its use.
        if len(self._steps) == len(self.sources):
            resolve_mounts([(step.vertex.node, step.source) for step in running], self._report)
        for step in self._steps:
            name = str(step.source.get("name"))
            names, known = inherited.get(name, any_loop), inputs.get(name, frozenset())
            for use in step.uses:
                scopes.check_in_template(
                    use, step.results, names, step.vertex.binds, frozenset() if name in inherited else known
                )

    def _type_of(self, node: MapNode) -> type[Template] | None:
        kind = node.text_at("templateType")
        if kind is None:
            near = next(
                (key for key in node.values if did_you_mean(key, ["templateType", "type"])), "templateType"
            )
            hint = f"; did you mean it by {near!r:.80}?" if near != "templateType" else ""
            if not hint and node.values.keys() & {"uses", "with"}:
                hint = "; to run another template, write use"
            self._report.add(node, f"the field 'templateType' is required, as text{hint}")
        elif kind not in TEMPLATE_TYPES:
            hint = did_you_mean(kind, TEMPLATE_TYPES) or f"; the types are {', '.join(TEMPLATE_TYPES)}"
            self._report.add(node.nearest(["templateType"]), f"unknown template type {kind!r:.80}{hint}")
        return TEMPLATE_TYPES.get(kind or "")

    def _converted(self, node: MapNode, model: type[Template], converter: Converter) -> Json:
        if self._foreign or not (inputs := node.items_at("inputs")):
            return converter.model(node, model)
        source = converter.model(node.without("inputs"), model)
        return source | {"inputs": read_declarations(inputs, Input, converter, self._report)}

    def _unexpanded(self, node: MapNode) -> Json:
        """A use of a stored workflow, or one with a mistake."""
        if node.get("templateType"):
            self._report.add(node.nearest(["templateType"]), "give either templateType or use, not both")
        elif self._foreign or not node.get("use"):
            self._report.add(node.nearest(["use"]), "use must name a template, in a file of pullcord's own")
        source = self._converted(node, Usage, Converter(self._report, foreign=False))
        validate(Usage, source, node, self._report, [("with",), ("use",)] if node.text_at("use") else ())
        return source

    def _step(self, node: MapNode, model: type[Template]) -> _Step:
        problems_before = self._report.count
        told = []
        node = self._includer.inlined(node)
        is_apply = node.text_at("templateType") == "Apply"
        if is_apply and not check_identities(node.items_at("apply", "manifests"), self._report):
            told.append(("apply",))
        converter = Converter(self._report, foreign=self._foreign)
        source = self._converted(node, model, converter)
        template = validate(model, source, node, self._report, told)
        # A mistake may be what hides its deadline.
        doubtful = self._report.count > problems_before
        vertex = Vertex(
            node,
            links=_links(template, node),
            instances=len(source["forEach"]) if isinstance(source.get("forEach"), list) else None,
            binds=self._bound_names(source, node),
            inputs=_input_names(node),
            has_end=doubtful
            or "deadline" in source
            or template.background is True
            or template.system is True,
            needs_end=bool(ask(template.needs_end)),
        )
        outputs, metrics = (source.get(field, {}) for field in ("outputs", "metrics"))
        results = Results(
            model.results_of(source),
            outputs if isinstance(outputs, dict) and not doubtful else None,
            metrics if isinstance(metrics, dict) and not doubtful else None,
            NAMES_OF_ONE_JOB if issubclass(model, ManyJobs) else frozenset(),
        )
        return _Step(source, vertex, results, converter.uses)

    def _bound_names(self, source: Json, node: Node) -> frozenset[str]:
        name = source.get("as")
        if not isinstance(name, str):
            return LOOP_NAMES if "forEach" in source else frozenset()
        if "forEach" not in source:
            self._report.add(
                node.nearest(["as"]), "as names the item of a forEach, but this template has none"
            )
        elif name in _RESERVED_NAMES:
            self._report.add(
                node.nearest(["as"]), f"{name} already has a meaning in expressions; choose another name"
            )
        return LOOP_NAMES | {name}

    def _register(self, name: str, node: Node, step: _Step | None) -> None:
        if first := self._vertices.get(name):
            message = f"duplicate template name {name!r:.80}; the first is on line {first.node.line}"
            self._report.add(node.nearest(["name"]), message)
        else:
            self._vertices[name] = step.vertex if step else Vertex(node, inputs=_input_names(node))
            self._results[name] = step.results if step else None

    def _register_inner_templates(self) -> None:
        for step in self._steps:
            model = TEMPLATE_TYPES[step.source["templateType"]]
            for inner in ask(partial(model.inner_templates, step.source)) or []:
                self._results[inner["name"]] = Results(
                    TEMPLATE_TYPES[inner["templateType"]].own_names, (), ()
                )
                if clash := self._vertices.get(inner["name"]):
                    message = f"this name is taken by what {step.source['name']} repeats; choose another"
                    self._report.add(clash.node.nearest(["name"]), message)


def _input_names(node: Node) -> tuple[str, ...]:
    return tuple(name for each in node.items_at("inputs") if (name := each.text_at("name")))


def _links(template: Template, node: Node) -> list[Link]:
    return [
        Link(target, node.nearest(path), conditional=bool(node.text_at(*path[:-1], "expression")))
        for path, target in ask(template.references) or []
        if isinstance(target, str) and not has_placeholders(target) and node.get(*path)
    ]

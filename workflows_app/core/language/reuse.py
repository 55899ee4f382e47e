"""Replaces each `use` with a copy of its template and of those below it, with the arguments filled in.

The engine never meets a `use`, and a revision holds all the text that its runs need. A template with
inputs also stays as it is written, so that it is checked, and can be used once the workflow is stored.
"""

from dataclasses import dataclass, field, replace

from workflows_app.core.base.wording import did_you_mean
from workflows_app.core.expressions import sole_expression
from workflows_app.core.kube.text_fields import Path
from workflows_app.core.language.arguments import Argument, Declaration, check_names, declared
from workflows_app.core.language.conversion import Converter, Use
from workflows_app.core.language.drafts import drafted, references_in
from workflows_app.core.language.graph import only_through_use
from workflows_app.core.language.libraries import Libraries, Library
from workflows_app.core.language.mounts import mounting_their_own
from workflows_app.core.language.scopes import LOOP_NAMES
from workflows_app.core.language.source.nodes import ListNode, MapNode, Node, ScalarNode
from workflows_app.core.language.source.shapes import field_shapes
from workflows_app.core.language.substitution import Substitution
from workflows_app.core.schema.workflow import Input, Parameter
from workflows_app.core.steps.template import Usage

# What a copy is charged beside its text, so that a file of very many small ones is refused quickly too.
_BYTES_OF_A_COPY = 500


@dataclass(frozen=True)
class _Original:
    node: MapNode
    uses: list[Use]
    references: list[Path]


@dataclass
class _Instance:
    """One use, and what names mean inside it."""

    libraries: Libraries
    site: MapNode
    library: Library
    top: str
    outer: "_Instance | None"  # the use that this one is written in
    members: dict[str, _Original] = field(default_factory=dict)
    inputs: dict[str, Argument] = field(default_factory=dict)
    params: dict[str, Argument | None] | None = None  # None where they are the run's own

    @property
    def trail(self) -> list["_Instance"]:
        return [*(self.outer.trail if self.outer else []), self]

    @property
    def label(self) -> str:
        return f"{self.library.label}#{self.top}".removeprefix("#")

    def charge(self, size: int) -> None:
        allowance, report = self.libraries.allowance, self.libraries.report
        if not allowance.take(size):
            limit = allowance.limits.describe("file_bytes")
            report.add(
                self.trail[0].site.nearest(["use"]), f"with all that it uses, the workflow is over {limit}"
            )
            report.raise_if_any()

    def replaces(self, root: str) -> bool:
        return root == "inputs" or (root == "params" and self.params is not None)

    def argument(self, root: str, name: str, node: Node) -> Argument | None:
        known = self.inputs if root == "inputs" else self.params or {}
        if name not in known:
            lack = (
                f"{self.top} has no input" if root == "inputs" else f"{self.library.label} has no parameter"
            )
            self.libraries.report.add(node, f"{lack} {name!r:.80}{did_you_mean(name, known)}")
        elif argument := known[name]:
            self.charge(argument.size)
            return argument
        else:
            first = next(each for each in self.trail if each.params is self.params)
            message = f"{first.label} reads the parameter {name!r} of its workflow; give it in with"
            self.libraries.report.add(first.site.nearest(["use"]), message)
        return None

    def name_of(self, member: str) -> str:
        name = self.site.text_at("name")
        return str(name) if member == self.top else f"{name}.{member.removeprefix(f'{self.top}.')}"

    def step(self, name: str, node: Node) -> str:
        owner = name
        while owner and owner not in self.library.templates:
            owner = owner.rpartition(".")[0]  # a step that a use or a Schedule makes
        if owner in self.members:
            return self.name_of(owner) + name.removeprefix(owner)
        if self.outer and self.outer.library is self.library:
            return self.outer.step(name, node)
        if self.library.label:
            self.libraries.report.add(
                node, f"{name!r:.80} is no part of {self.label}; pass what it gives as an input"
            )
        return name


class Expansion:
    """A use that cannot be expanded stays as it is: it has been reported, or is left for the server."""

    def __init__(self, libraries: Libraries, spec: MapNode) -> None:
        self._libraries, self._report = libraries, libraries.report
        self._own = libraries.at("", spec)
        self._originals: dict[Node, _Original | None] = {}

    def of(self, template: Node) -> list[Node]:
        return self._expanded(template, None)

    def _expanded(self, site: Node, outer: _Instance | None) -> list[Node]:
        use = site.get("use")
        if not (isinstance(site, MapNode) and isinstance(use, ScalarNode) and site.text_at("name")):
            return [site]
        told = self._report.count
        Converter(self._report, foreign=False).model(site.without("with", "inputs"), Usage)
        found = self._libraries.find(use, outer.library if outer else self._own)
        if not found or site.get("templateType"):
            return [site]
        instance = _Instance(self._libraries, site, *found, outer)
        if self._goes_too_far(instance) or not self._gather(instance):
            return [site]
        self._bind(instance)
        copies = self._copies(instance) if self._report.count == told else []
        if self._report.count > told:
            return [site]
        return [each for copy in copies for each in self._expanded(copy, instance)]

    def _goes_too_far(self, instance: _Instance) -> bool:
        labels, limits = [each.label for each in instance.trail], self._libraries.allowance.limits
        if instance.label in labels[:-1]:
            message = f"the uses form a circle: {' -> '.join(labels[labels.index(instance.label) :])}"
        elif len(labels) > limits.nesting:
            message = f"the nesting of uses is over {limits.describe('nesting')}"
        else:
            return False
        self._report.add(instance.site.nearest(["use"]), message)
        return True

    def _original(self, library: Library, name: str) -> _Original | None:
        written = library.templates[name]
        if written not in self._originals:
            told, node = self._report.count, library.self_contained(written)
            is_sound = self._report.count == told
            self._originals[written] = (
                _Original(node, drafted(node)[1], references_in(node)) if is_sound else None
            )
        return self._originals[written]

    def _gather(self, instance: _Instance) -> bool:
        library, names, told = instance.library, [instance.top], self._report.count
        for name in names:
            if name in instance.members:
                continue
            if not (original := self._original(library, name)):
                return False
            instance.members[name] = original
            instance.charge(original.node.size + _BYTES_OF_A_COPY)
            for path in original.references:
                child = str(original.node.text_at(*path))
                if child not in library.templates:
                    self._report.add(original.node.nearest(path), library.lacks(child))
                elif library.templates[child].items_at("inputs"):
                    self._report.add(original.node.nearest(path), only_through_use(child))
                else:
                    names.append(child)
        return self._report.count == told

    def _bind(self, instance: _Instance) -> None:
        site, library, outer, report = instance.site, instance.library, instance.outer, self._report
        top, told = instance.members[instance.top], report.count
        inputs = declared(top.node.items_at("inputs"), Input, report)
        parameters: dict[str, Declaration] = {}
        if library is (outer.library if outer else self._own):
            instance.params = outer.params if outer else None
        else:
            parameters, instance.params = declared(library.spec.items_at("parameters"), Parameter, report), {}
        if report.count == told:
            check_names(site, inputs, list(parameters), report)
        if report.count > told:
            return
        for name, declaration in parameters.items():
            node = site.get("with", name) or declaration.default
            assert instance.params is not None
            instance.params[name] = declaration.argument(node, report) if node else None
        for position, (name, declaration) in enumerate(inputs.items()):
            if report.count > told:
                return
            # A default may read the inputs before it.
            path = ("inputs", position, "default")
            uses = [use for use in top.uses if use.path[:3] == path]
            node = site.get("with", name) or self._filled_in(instance, top.node, uses, frozenset()).get(*path)
            instance.inputs[name] = declaration.argument(node or site.build(None), report)

    def _filled_in(
        self, instance: _Instance, node: MapNode, uses: list[Use], around: frozenset[str]
    ) -> MapNode:
        own = _bound_by(node)
        changes = {}
        for path, use in {use.path: use for use in uses}.items():
            hidden = around if path[0] in ("forEach", "forEachParallelism", "inputs") else around | own
            hidden |= {"index"} if path[:2] == ("group", "job") else set()
            changes[path] = Substitution(instance, use, hidden, self._report).result()
        return node.replaced(changes)

    def _copies(self, instance: _Instance) -> list[MapNode]:
        copies, looped = [], _inside_loops(instance.members)
        named = frozenset().union(*(_bound_by(each.node) for each in instance.members.values()))
        for name, original in instance.members.items():
            uses = [use for use in original.uses if use.path[0] != "inputs"]
            copy = self._filled_in(instance, original.node, uses, named if name in looped else frozenset())
            copy = copy.without("inputs").replaced(
                {
                    path: replace(node, text=instance.name_of(node.text))
                    for path in (("name",), *original.references)
                    if isinstance(node := original.node.get(*path), ScalarNode)
                }
            )
            copies.append(self._with_fields_of(instance.site, copy) if name == instance.top else copy)
        return mounting_their_own(copies, instance.step)

    def _with_fields_of(self, site: MapNode, copy: MapNode) -> MapNode:
        """The use's own fields win, but it cannot take away a condition or a check."""
        if site.get("forEach") and copy.get("forEach"):
            message = f"{site.text_at('use'):.200} has a forEach too; put this one on a Serial around it"
            self._report.add(site.nearest(["forEach"]), message)
        names = field_shapes(Usage).keys() - {"use", "with"}
        fields = {
            key: _merged(key, copy.get(key), new)
            for key in site.values
            if key in names and (new := site.get(key))
        }
        keys = copy.keys | {key: node for key, node in site.keys.items() if key in fields}
        # What is wrong with the step as a whole, such as that it never ends, is shown at the use.
        return replace(site, values=copy.values | fields, keys=keys)


def _merged(key: str, old: Node | None, new: Node) -> Node:
    if key == "when" and isinstance(old, ScalarNode) and isinstance(new, ScalarNode):
        conditions = (sole_expression(each.text.strip()) or each.text for each in (new, old))
        return new.build(" && ".join(f"({each})" for each in conditions))
    if key == "expect" and isinstance(old, ListNode) and isinstance(new, ListNode):
        return replace(new, items=[*old.items, *new.items])
    if key in ("outputs", "metrics") and isinstance(old, MapNode) and isinstance(new, MapNode):
        return replace(new, values=old.values | new.values, keys=old.keys | new.keys)
    return new


def _bound_by(template: Node) -> frozenset[str]:
    return LOOP_NAMES | {template.text_at("as") or "item"} if template.get("forEach") else frozenset()


def _inside_loops(members: dict[str, _Original]) -> set[str]:
    found: set[str] = set()
    waiting = [each for each in members.values() if each.node.get("forEach")]
    for parent in waiting:
        children = {str(parent.node.text_at(*path)) for path in parent.references} - found
        found |= children
        waiting += (members[child] for child in children)
    return found

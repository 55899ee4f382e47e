"""Checks that each expression uses only names that it will have when it is evaluated."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from workflows_app.core.base.wording import did_you_mean
from workflows_app.core.expressions import ExpressionError, references
from workflows_app.core.expressions.fields_read import ELEMENT, fields_read
from workflows_app.core.kube.text_fields import Path
from workflows_app.core.language.conversion import Use
from workflows_app.core.language.source.problems import Report
from workflows_app.core.steps.template import EACH_METRIC, EACH_OUTPUT, Fields

LOOP_NAMES = frozenset({"item", "index"})
RUN_NAMES = frozenset({"params", "run", "steps"})
_RUN_FIELDS = ("id", "name", "namespace", "phase", "installed", "rollback")
_RESULT_FIELDS = ("outputs", "metrics", "expect", "conditionalBranches")
_NAMES_OF_A_PROBE = {
    "prometheus": {"value"},
    "http": {"statusCode", "body", "headers"},
    "exec": {"exitCode", "stdout"},
}
# The engine needs these before it renders a template, or never renders them.
FIXED_FIELDS = {"name", "templateType", "children", "dag", "as", "background", "system", "entry", "onExit"}
FIXED_FIELDS |= {"inputs", "use"}
PLACEHOLDER_IN_FIXED_FIELD = (
    "${{ }} cannot be used here: this field shapes the workflow, and must be known before the run"
)
_EXPRESSION_FIELDS = {"when", "outputs", "expect", "conditionalBranches"}


@dataclass(frozen=True, slots=True)
class Results:
    """What a template's finished instances offer."""

    fields: Fields
    outputs: Collection[str] | None  # None if they are not known before the run
    metrics: Collection[str] | None
    names_in_metrics: frozenset[str] = frozenset()

    def seen_from_outside(self) -> "Results":
        instance: Fields = {**self.fields, "items": None}
        return replace(self, fields={**instance, "instances": {ELEMENT: instance}})

    def mistakes(self, path: list[str], owner: str) -> Iterator[str]:
        fields: Fields | None = self.fields
        for depth, key in enumerate(path):
            if fields is None or (key == ELEMENT and key not in fields):
                return
            known: Collection[str] | None = [name for name in fields if name != ELEMENT or key == ELEMENT]
            holder = ".".join(path[:depth]).replace(f".{ELEMENT}", ELEMENT) or f"the step {owner}"
            complaint, entry = f"{holder} has no field", key
            if EACH_OUTPUT in fields:
                known, complaint, entry = self.outputs, f"{owner} has no output", EACH_OUTPUT
            elif EACH_METRIC in fields:
                known, complaint, entry = self.metrics, f"{owner} has no metric", EACH_METRIC
            if known is not None and key not in known:
                # Each beginning of a path is a path too, unless the expression allows for its absence.
                yield from _absent([key] if depth == len(path) - 1 else [], known, complaint)
                return
            fields = fields[entry]


class Scopes:
    def __init__(self, parameters: Collection[str], steps: dict[str, Results | None], report: Report) -> None:
        self._parameters = parameters
        self._steps = steps
        # Which steps a use makes is not known until it has been expanded.
        self._unexplored = tuple(f"{name}." for name, results in steps.items() if results is None)
        self._report = report

    def check_in_spec(self, use: Use) -> None:
        if use.path[0] != "parameters":
            self._check(use, frozenset({"params"}), None)
        elif use.path[-1] != "description":
            self._report.add(use.node, "${{ }} cannot be used in the declaration of a parameter")

    def check_in_template(
        self, use: Use, own: Results, inherited: frozenset[str], binds: frozenset[str], inputs: frozenset[str]
    ) -> None:
        field = use.path[0]
        names = RUN_NAMES | inherited | ({"inputs"} if inputs else set())
        # These belong to the loop itself, which has no item.
        if field not in ("forEach", "forEachParallelism"):
            names |= binds
        if use.path[:2] == ("group", "job"):
            names |= {"index"}
        sees_results = field in _RESULT_FIELDS and not use.embedded
        if sees_results:
            # Where a step has not got that far, a loop's item of the same name shows through.
            own = replace(own, fields={**own.fields, **dict.fromkeys(names & own.fields.keys())})
            names |= frozenset(own.fields) | (own.names_in_metrics if field == "metrics" else frozenset())
        elif not use.embedded and len(use.path) > 1:
            names |= next(
                (_NAMES_OF_A_PROBE[str(key)] for key in use.path if key in _NAMES_OF_A_PROBE), {"object"}
            )
        if use.expression.strip() or field != "conditionalBranches":
            self._check(use, names, own if sees_results else None, inputs)

    def _check(
        self, use: Use, names: frozenset[str], own: Results | None, inputs: Collection[str] = ()
    ) -> None:
        if use.embedded and (refusal := _why_no_placeholder(use.path)):
            self._report.add(use.node, refusal)
            return
        try:
            causes = list(dict.fromkeys(self._mistakes(use, names, own, inputs)))
        except ExpressionError as error:
            causes = [error.cause]
        for cause in causes:
            self._report.add(use.node, str(ExpressionError(use.expression, cause)))

    def _mistakes(
        self, use: Use, names: frozenset[str], own: Results | None, inputs: Collection[str]
    ) -> Iterator[str]:
        found = references(use.expression)
        for name in found.names:
            if name not in names:
                yield f"{name} is not known here{self._hint(name, names, use.embedded)}"
        yield from _absent(found.under("params"), self._parameters, "the workflow has no parameter")
        if "run" in names:
            yield from _absent(found.under("run"), _RUN_FIELDS, "run has no field")
        yield from _absent(found.under("inputs"), sorted(inputs) or None, "there is no input")
        steps = [name for name in found.under("steps") if not name.startswith(self._unexplored)]
        yield from _absent(steps, self._steps, "there is no template")
        for name, *below in fields_read(use.expression):
            if own and name in own.fields:
                yield from own.mistakes([name, *below], "this template")
            elif name == "steps" and below and (results := self._steps.get(below[0])):
                yield from results.seen_from_outside().mistakes(below[1:], below[0])

    def _hint(self, name: str, names: frozenset[str], embedded: bool) -> str:
        if name in self._parameters:
            return f"; did you mean params.{name}?"
        if name == "inputs":
            return "; declare them on this template or on one around it, and run that with use"
        if name in LOOP_NAMES:
            return "; it needs a forEach on this template, or around every use of it"
        literal = " (write $${{ for the literal text)" if embedded else ""
        return did_you_mean(name, sorted(names)) or f"; in scope are {', '.join(sorted(names))}{literal}"


def _why_no_placeholder(path: Path) -> str | None:
    if path[:3:2] == ("inputs", "default"):
        return None
    if (
        path[0] in FIXED_FIELDS
        or path == ("schedule", "template")
        or path[::2] == ("conditionalBranches", "target")
    ):
        return PLACEHOLDER_IN_FIXED_FIELD
    if path[0] in _EXPRESSION_FIELDS or path == ("forEach",):
        return (
            "${{ }} cannot be used inside an expression or for a set of them; write names bare: params.limit"
        )
    return None


def _absent(used: list[str], known: Collection[str] | None, complaint: str) -> Iterator[str]:
    for name in used:
        if known is not None and name not in known:
            listing = f"; choose from {', '.join(known)}" if 0 < len(known) <= 12 else ""
            yield f"{complaint} {name!r:.80}{did_you_mean(name, known) or listing}"

"""The commands under `pullcord fault`, which are made from the table of kinds."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import typer
import yaml

from workflows_app.cli import options, terminal
from workflows_app.cli.client import Client
from workflows_app.cli.cluster_choice import connected
from workflows_app.cli.exits import CommandFailed
from workflows_app.cli.reports import Reports
from workflows_app.cli.start import How, start_and_follow
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.one_fault import options as read
from workflows_app.core.language.one_fault.building import fault_workflow
from workflows_app.core.language.one_fault.kinds import KINDS
from workflows_app.core.language.one_fault.options import Option
from workflows_app.core.language.one_fault.selectors import EXAMPLES, BadFault, LookUp, Named

_SELECTS = {
    "pods": "The pods",
    "nodes": "A node, or pods that stand for their nodes",
    "workloads": "A workload, or pods that stand for their workloads",
}


@dataclass
class FaultRequest:
    """It is checked before any cluster is asked."""

    kind: str
    selector: str
    given: Json
    namespace: str | None
    needs_cluster: bool = False

    def __post_init__(self) -> None:
        self._outline = self._workflow(self._stand_in)

    def _stand_in(self, named: Named, namespace: str | None) -> Json:
        self.needs_cluster, labels = True, {"app": "any"}
        return {"spec": {"selector": labels if named.kind == "Service" else {"matchLabels": labels}}}

    def _workflow(self, look_up: LookUp) -> Json:
        try:
            document = fault_workflow(self.kind, self.selector, self.given, look_up)
            document["metadata"] |= {"namespace": read.namespace(self.namespace)} if self.namespace else {}
        except ValueError as error:
            raise CommandFailed(str(error)) from None
        return document

    def workflow(self, client: Client | None) -> Json:
        if not (client and self.needs_cluster):
            return self._outline
        self.namespace = self.namespace or client.call("GET", "session")["namespace"]
        refusals: list[CommandFailed] = []

        def look_up(named: Named, namespace: str | None) -> Json:
            wanted = {"apiVersion": named.api_version, "kind": named.kind, "name": named.name}
            namespace = namespace or self.namespace
            try:
                found = client.call("POST", "charts/lookup", {**wanted, "namespace": namespace})["objects"]
            except CommandFailed as error:
                if not error.missing_rules:
                    raise
                refusals.append(error)
                return self._stand_in(named, namespace)
            if not found:
                raise BadFault(f"There is no {named} in the namespace {namespace}.")
            return dict(found[0])

        document = self._workflow(look_up)
        if refusals:
            raise _with_what_else_is_missing(client, document, refusals)
        return document


def _with_what_else_is_missing(client: Client, outline: Json, refusals: list[CommandFailed]) -> CommandFailed:
    """So that nobody has to ask their admin twice."""
    plan: Json = {}
    with suppress(CommandFailed):
        plan = client.call("POST", "plan", {"source": json.dumps(outline)})
    return CommandFailed(
        "\n".join([*map(str, refusals), *plan.get("problems", [])]),
        missing_rules="".join([*(each.missing_rules for each in refusals), plan.get("missingRules", "")]),
    )


def _print(request: FaultRequest, how: How) -> None:
    if request.needs_cluster:
        with connected(how.context, how.sandbox, how.node, request.namespace) as client:
            document = request.workflow(client)
    else:
        document = request.workflow(None)
    text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None, width=110)
    terminal.show(how.output, document, text.rstrip("\n"))


def _inject(
    kind: str,
    selector: str,
    given: Json,
    *,
    only_print: Annotated[bool, typer.Option("--print", help="Print its workflow, and run nothing.")] = False,
    namespace: options.Namespace = None,
    context: options.KubeContext = None,
    sandbox: options.UseSandbox = False,
    node: options.SandboxNode = None,
    detach: options.Detach = False,
    junit: options.Junit = None,
    report: options.Report = None,
    strict: options.Strict = False,
    cleanup_timeout: options.CleanupTimeout = options.CLEANUP_SECONDS,
    output: options.Output = options.Format.TEXT,
) -> None:
    request = FaultRequest(kind, selector, given, namespace)
    how = How(context, sandbox, node, detach, cleanup_timeout, output, Reports(junit, report))

    def submit(client: Client) -> Json:
        return client.call("POST", "runs", {"source": json.dumps(request.workflow(client)), "strict": strict})

    _print(request, how) if only_print else start_and_follow(submit, namespace, how)


def _parameter(name: str, annotation: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _annotation(option: Option) -> Any:
    """What is missing or has a default is left to `fault_workflow`, as for its other callers."""
    notes = {
        "required": option.required,
        f"default: {option.default}": option.default,
        "repeats": option.repeats,
    }
    text = " ".join([option.help, *(f"[{note}]" for note, applies in notes.items() if applies)])
    kind = bool if not option.metavar else list[str] | None if option.repeats else str | None
    return Annotated[kind, typer.Option(f"--{option.name}", metavar=option.metavar or None, help=text)]


def _command(name: str) -> Callable[..., None]:
    kind = KINDS[name]
    own = {f"option_{position}": option for position, option in enumerate(kind.options)}

    def command(selector: str, **values: Any) -> None:
        given = {option.name: values.pop(key) for key, option in own.items()}
        _inject(name, selector, given, **values)

    selects = typer.Argument(metavar="SELECTOR", help=f"{_SELECTS[kind.subject]}: {EXAMPLES}.")
    parameters = [
        _parameter("selector", Annotated[str, selects]),
        *(_parameter(key, _annotation(each), None if each.metavar else False) for key, each in own.items()),
        *(each for each in inspect.signature(_inject).parameters.values() if each.kind is each.KEYWORD_ONLY),
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def commands() -> Any:
    app = typer.Typer(rich_markup_mode=None)
    for name, kind in KINDS.items():
        about = f"{kind.summary}\n\n\b\n  pullcord fault {name} {kind.example}"
        app.command(name, help=about, short_help=kind.summary)(_command(name))
    return typer.main.get_group(app).commands

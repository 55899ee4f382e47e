"""Arguments and options that several commands share."""

from enum import StrEnum
from typing import Annotated

import typer

from workflows_app.core.base.durations import parse_span


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


class NodeChoice(StrEnum):
    AUTO = "auto"
    REAL = "real"
    SIMULATED = "simulated"


def as_seconds(text: str) -> float:
    try:
        return parse_span(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


CLEANUP_SECONDS = 300.0

RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or enough of its start.")]
Output = Annotated[Format, typer.Option("--output", "-o", help="With json, standard output is one document.")]
KubeContext = Annotated[str | None, typer.Option("--context", help="The kubeconfig context to use.")]
UseSandbox = Annotated[
    bool, typer.Option("--sandbox", help="Use the built-in Kubernetes, starting it if need be.")
]
SandboxNode = Annotated[
    NodeChoice | None, typer.Option("--node", help="The sandbox's node, if it is started.")
]
RunningSandbox = Annotated[bool, typer.Option("--sandbox", help="Use the sandbox that is up.")]
Detach = Annotated[bool, typer.Option("--detach", help="Print the run's id and return. Needs a server.")]
CleanupTimeout = Annotated[
    float,
    typer.Option(
        parser=as_seconds, metavar="DURATION", help="How long to wait for cleanup before exit code 4."
    ),
]
Junit = Annotated[str | None, typer.Option("--junit", metavar="FILE", help="Write the result as JUnit XML.")]
Report = Annotated[str | None, typer.Option("--report", metavar="FILE", help="Write an HTML report.")]
Artifacts = Annotated[
    str | None, typer.Option("--artifacts", metavar="FOLDER", help="Save the files that its steps keep.")
]
Baseline = Annotated[
    str | None,
    typer.Option(
        "--baseline", metavar="RUN|FILE", help="Fail on a regression from this run, or its -o json."
    ),
]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")]
File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="A workflow, manifests, or a folder, chart or kustomization; - is standard input.",
    ),
]
Parameters = Annotated[
    list[str] | None, typer.Option("--parameter", "-p", metavar="NAME=VALUE", help="May be repeated.")
]
ParameterFiles = Annotated[
    list[str] | None,
    typer.Option("--param-file", metavar="NAME=PATH", help="A parameter from a file. May be repeated."),
]
ParameterVariables = Annotated[
    list[str] | None,
    typer.Option(
        "--param-env", metavar="NAME=VARIABLE", help="A parameter from the environment. May be repeated."
    ),
]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="The namespace.")]


Strict = Annotated[bool, typer.Option("--strict", help="Fail the run if it has warnings.")]

"""Renders `helm` and `kustomize` with those programs, so that a server gets plain manifests."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from workflows_app.cli import terminal
from workflows_app.cli.client import Client, NotThere, segment, server_url
from workflows_app.cli.exits import CommandFailed
from workflows_app.cli.helm import LATER, Chart, Destination
from workflows_app.cli.programs import existing, on_path, output_of
from workflows_app.cli.stored_uses import check_stored_uses
from workflows_app.config.engine import TUNING
from workflows_app.config.limits import LIMITS
from workflows_app.core.engine.compiled import Plan
from workflows_app.core.expressions import ExpressionError, expressions_in, references, render
from workflows_app.core.expressions.placeholders import map_strings
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.language.helm_hooks import Manner, release_steps
from workflows_app.core.language.printed import objects_printed
from workflows_app.core.language.reachable import reachable_steps
from workflows_app.core.schema.workflow import Definition


def _has_no_cluster(client: Client) -> bool:
    from workflows_app.cluster.errors import BadKubeconfig

    try:
        return not server_url() and not client.driver.cluster
    except BadKubeconfig:
        return True


def _destination(client: Client, namespace: str | None, workflow: str) -> tuple[str, Destination | None]:
    why = "there is no cluster to ask"
    if not _has_no_cluster(client):
        home = namespace or client.call("GET", "session")["namespace"]
        with suppress(NotThere):
            found = client.call(
                "GET", f"charts/{segment('namespaces', home)}/{segment('workflows', workflow)}"
            )
            return home, Destination(client, found["version"], found["resources"], found["installed"])
        why = "the server is of an earlier release"
    terminal.warn(f"Charts are rendered for a first install on a cluster that is unknown: {why}.")
    return namespace or LATER, None


@dataclass(frozen=True)
class Rendering:
    """What is missing is reported when this is made, before a cluster is asked or a sandbox is started."""

    definition: Definition
    params: Json
    file: str

    def __post_init__(self) -> None:
        for template in self._sources:
            helm, kustomize = self._fields(template, LATER)
            for program, path in (("helm", helm and helm["chart"]), ("kustomize", kustomize)):
                if path and LATER not in path:
                    existing(self._folder, path)
                    on_path(program)

    @property
    def _folder(self) -> Path:
        return Path(self.file).parent

    @property
    def _sources(self) -> list[Json]:
        templates = self.definition.spec["templates"]
        return list(filter(_is_to_be_rendered, templates))

    def _fields(self, template: Json, namespace: str) -> list[Any]:
        scope = {"params": self.params, "run": {"name": self.definition.name, "namespace": namespace}}
        try:
            return [render(template["apply"].get(field), scope) for field in ("helm", "kustomize")]
        except ExpressionError as error:
            advice = "helm and kustomize are rendered before the run, so they can only read params"
            raise CommandFailed(f"{template['name']}: {error}; {advice}") from error

    def _outlives_the_run(self, template: Json) -> bool:
        with suppress(ExpressionError):
            return bool(render(template["apply"].get("keep", "run"), {"params": self.params}) != "run")
        return False

    def _expand(
        self, template: Json, namespace: str, destination: Destination | None, earlier: list[Json]
    ) -> list[Json]:
        helm, kustomize = self._fields(template, namespace)
        manifests, manner = [], Manner()
        if kustomize:
            output = output_of("kustomize", ["build", existing(self._folder, kustomize)], self._folder)
            manifests += objects_printed(output, "kustomize", LIMITS)
        if helm:
            manner = Manner(bool(destination) and self._outlives_the_run(template), helm.get("wait") is True)
            is_upgrade = bool(
                destination and manner.outlives_the_run and template["name"] in destination.installed
            )
            chart = Chart(helm, marks.derived_name(self.definition.name, "").rstrip("-")[:53], self._folder)
            manifests += chart.rendered(namespace, destination, [*earlier, *manifests], is_upgrade)
        manifests = map_strings(lambda text: text.replace(LATER, "${{ run.namespace }}"), manifests)
        manifests = [*template["apply"].get("manifests", []), *manifests]
        if not manifests:
            raise CommandFailed(f"{template['name']}: what was rendered holds no object to apply.")
        return release_steps(template, manifests, manner)

    def finished(self, client: Client, namespace: str | None) -> Definition:
        check_stored_uses(client, self.definition, namespace)
        spec = self.definition.spec
        sources = {each["name"]: each for each in self._sources}
        if not sources:
            return self.definition
        try:
            own = [each for each in spec["templates"] if "use" not in each]
            plan = Plan(replace(self.definition, spec={**spec, "templates": own}), self.params, TUNING)
        except (ExpressionError, ValidationError):
            return self.definition  # the server refuses it, and says why with the secrets masked
        home, destination = namespace or LATER, None
        if any(dig(each, "apply", "helm") for each in sources.values()):
            home, destination = _destination(client, namespace, self.definition.name)
        stops = list(reachable_steps(plan, home))
        elsewhere = {stop.name for stop in stops if stop.ephemeral}
        # In the run's order, so that a chart knows of the kinds that earlier steps bring.
        steps: dict[str, list[Json]] = {}
        earlier: list[Json] = []
        for name, template in ({stop.name: stop.source for stop in stops} | sources).items():
            if name in sources:
                steps[name] = self._expand(
                    template, LATER if name in elsewhere else home, destination, earlier
                )
            for each in steps.get(name, [template]):
                manifests = dig(each, "apply", "manifests")
                earlier += filter(_is_definition, manifests if isinstance(manifests, list) else [])
        templates = [new for old in spec["templates"] for new in steps.get(old["name"], [old])]
        return replace(self.definition, spec={**spec, "templates": templates})


def _is_to_be_rendered(template: Json) -> bool:
    """One that reads inputs is rendered in each of its uses instead."""
    fields = [dig(template, "apply", field) for field in ("helm", "kustomize")]
    expressions: list[str] = []
    map_strings(lambda text: expressions.extend(expressions_in(text)), fields)
    return any(fields) and not any("inputs" in references(each).names for each in expressions)


def _is_definition(manifest: Json) -> bool:
    return bool(dig(manifest, "kind") == "CustomResourceDefinition")

"""What `pullcord explore` reads from files, and writes to them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from workflows_app.cli import terminal
from workflows_app.cli.client import Client
from workflows_app.cli.exits import CommandFailed
from workflows_app.cli.reports import Reports
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json


class Application:
    """The paths of `-f`, which are checked before any cluster is asked."""

    def __init__(self, paths: list[str]) -> None:
        from workflows_app.cli.files import apply_step
        from workflows_app.cli.rendering import Rendering
        from workflows_app.core.schema.workflow import Definition

        self._rendering, steps = None, [apply_step(path, f"deploy-{at + 1}") for at, path in enumerate(paths)]
        # One step for all plain manifests, since each step waits for its own to be ready.
        manifests = [each for step in steps for each in step["apply"].get("manifests", [])]
        steps = [step for step in steps if "manifests" not in step["apply"]]
        steps += [{"name": "deploy", "templateType": "Apply", "apply": {"manifests": manifests}}] * bool(
            manifests
        )
        if steps:
            self._name = marks.derived_name(Path(paths[0]).resolve().name.removesuffix(".yaml"), "").rstrip(
                "-"
            )
            main = {"name": "main", "templateType": "Parallel", "children": [step["name"] for step in steps]}
            spec = {"entry": "main", "ephemeralNamespace": True, "templates": [main, *steps]}
            self._rendering = Rendering(Definition(self._name, None, spec), {}, "-")

    def body_for(self, client: Client, namespace: str | None) -> Json:
        from workflows_app.core.language.loader import dump

        if self._rendering is None:
            return {}
        return {"name": self._name, "manifests": dump(self._rendering.finished(client, namespace))}


def script_from(path: str) -> Json:
    """With the files that it imports, as a Load step gathers them."""
    from workflows_app.cli.files import load_file
    from workflows_app.core.explore.workflows import document
    from workflows_app.core.expressions import render

    step = {"name": "users", "templateType": "Load", "load": {"script": Path(path).name}}
    definition = load_file(path, json.dumps(document("script", [step])))
    body: Json = render(definition.spec["templates"][-1]["load"], {})
    return {"script": body["script"], "sources": body["sources"]}


def baseline_from(given: str | None) -> str | list[str] | None:
    if given is None or (re.fullmatch(r"[-0-9a-fA-F]{1,36}", given) and not Path(given).is_file()):
        return given
    try:
        return [str(finding["id"]) for finding in json.loads(Path(given).read_bytes())["findings"]]
    except OSError as error:
        raise CommandFailed(
            f"{given} is no exploration's id, and cannot be read: {error.strerror}."
        ) from error
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise CommandFailed(f"{given} does not hold what `pullcord explore -o json` prints.") from error


@dataclass(frozen=True)
class Outputs:
    folder: str | None
    junit: str | None

    @property
    def _reports(self) -> Reports:
        return Reports(self.junit, None if self.folder is None else str(Path(self.folder, "report.html")))

    def check(self) -> None:
        try:
            if self.folder is not None:
                Path(self.folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CommandFailed(f"{self.folder} cannot be written: {error.strerror}.") from error
        self._reports.check()

    def write(self, client: Client, exploration: Json) -> bool:
        """Whether all could be written."""
        from workflows_app.core.explore.findings import as_yaml

        for finding in exploration["findings"] if self.folder is not None else ():
            fix, stem = finding["fix"], re.sub(r"[^\w.+-]", "-", finding["id"])
            texts = {
                "": finding["replay"],
                ".patch": fix["patch"] and as_yaml(fix["patch"]),
                ".objects": as_yaml(*fix["objects"]),
            }
            try:
                for suffix, text in texts.items():
                    if text:
                        Path(self.folder or ".", f"{stem}{suffix}.yaml").write_text(text, encoding="utf-8")
            except OSError as error:
                terminal.warn(f"{error.filename} cannot be written: {error.strerror}.")
                return False
        return self._reports.write(client, exploration["id"], "explorations")

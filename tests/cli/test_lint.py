import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from tests.core.language.samples import CONFIG_MAP, TASK, workflow
from tests.support.product import Pullcord
from workflows_app.cli.lint import lint

app = typer.Typer()
app.command()(lint)


def run(*arguments, **options):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False, **options)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("good.yaml").write_text(workflow(TASK))
    Path("bad.yaml").write_text(workflow(f"{TASK}, dedline: 1s"))


def test_a_good_file_passes():
    result = run("good.yaml")
    assert (result.exit_code, result.stdout, result.stderr) == (0, "good.yaml: ok\n", "")


def test_every_file_is_checked_and_a_problem_exits_2():
    result = run("bad.yaml", "missing.yaml", ".", "good.yaml")
    assert (result.exit_code, result.stdout) == (2, "good.yaml: ok\n")
    assert result.stderr.splitlines() == [
        "bad.yaml:7:75: spec.templates[0].dedline: unknown field 'dedline'; did you mean 'deadline'?",
        "missing.yaml: cannot read the file: No such file or directory",
        ".: cannot read the file: it is a directory; name the files in it",
    ]


def test_json_has_the_problems_and_the_definition():
    result = run("-o", "json", "bad.yaml", "-", input=workflow(TASK))
    bad, good = json.loads(result.stdout)["files"]
    assert result.exit_code == 2
    assert (bad["errors"][0]["path"], bad["errors"][0]["line"]) == ("spec.templates[0].dedline", 7)
    assert good["definition"]["spec"]["entry"] == "main"


def test_files_are_relative_to_the_workflow():
    Path("shop").mkdir()
    Path("shop/run.yaml").write_text(workflow("name: main, templateType: Apply, apply: {files: [a.yaml]}"))
    Path("shop/a.yaml").write_text(CONFIG_MAP + "kind: Pod\n")
    assert run("shop/run.yaml").stderr.startswith("shop/a.yaml:4:1: kind: duplicate key")


@pytest.mark.parametrize(
    ("value", "message"), [("100", "over the limit of 100 bytes"), ("lots", "whole number")]
)
def test_limits_come_from_the_environment(value, message, tmp_path):
    with Pullcord(tmp_path / "pullcord", tmp_path / "no-kubeconfig") as pullcord:
        result = pullcord("lint", Path("good.yaml").absolute(), PULLCORD_MAX_FILE_BYTES=value)
    assert result.code == 2
    assert message in result.stderr
    assert "PULLCORD_MAX_FILE_BYTES" in result.stderr


def test_needs_neither_django_nor_a_kubernetes_client():
    script = "import sys; from workflows_app.cli.lint import lint; lint(['good.yaml']); print(*sys.modules)"
    words = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "ok" in words
    assert not {"django", "celery", "kubernetes"} & set(words)

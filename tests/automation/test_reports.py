import json
import signal
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from tests.support.product import Run
from tests.support.workflows import serial, suspend, task, workflow
from workflows_app.cli.exits import CommandFailed
from workflows_app.cli.main import app

AWKWARD = '<script>alert(1)</script> ]]> & "x" \x1b[31m \x08 ü'
METRIC = {"value": "params.ms", "unit": "ms", "better": "lower", "maxRegression": "10%"}
MEASURING = workflow(
    suspend("load", 0, forEach=["a"], metrics={"latency": METRIC}),
    parameters=[{"name": "ms", "type": "number"}],
)


def cases_of(document):
    suite = ElementTree.fromstring(document).find("testsuite")
    marks = {
        case.get("name"): next((each.tag for each in case if each.tag != "system-out"), "passed")
        for case in suite.iter("testcase")
    }
    counted = [list(marks.values()).count(mark) for mark in ("failure", "error", "skipped")]
    assert [int(suite.get(name)) for name in ("tests", "failures", "errors", "skipped")] == [
        len(marks),
        *counted,
    ]
    return marks


def test_a_failed_run_is_reported_with_its_text_as_text(server, namespace, tmp_path):
    failing = workflow(
        serial("main", "fine", "allowed", "broken", "never"),
        suspend("fine", 0, forEach=["<b>"]),
        suspend(
            "allowed",
            0,
            allowFailure=True,
            retry={"limit": 1, "backoff": {"duration": 0.01}},
            expect=["false"],
        ),
        task("broken", exit_code=3, stdout=AWKWARD),
        suspend("never", 0),
    )
    junit, report = tmp_path / "junit.xml", tmp_path / "report.html"

    done = server.cli(
        "run", server.pullcord.file(failing), "-n", namespace, "--junit", junit, "--report", report
    )

    assert done.code == 1, done.stderr
    assert cases_of(junit.read_bytes()) == {
        "fine [<b>]": "passed",
        "allowed": "skipped",
        "broken": "failure",
        "never": "skipped",
        "verdict": "failure",
        "cleanup": "passed",
    }
    output = ElementTree.parse(junit).find(".//testcase[@name='broken']/system-out").text
    assert AWKWARD.replace("\x1b", r"\x1b").replace("\x08", r"\x08") in output
    page = report.read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "fine [&lt;b&gt;]" in page
    assert "Cleanup verified" in page
    assert not [each for each in ("<script", "<b>", "src=", "href=", "\x1b") if each in page]


def test_an_interrupted_run_still_has_its_files(pullcord, namespace, tmp_path):
    files = ["--junit", tmp_path / "junit.xml", "--report", tmp_path / "report.html"]
    command = pullcord.start("run", pullcord.file(workflow(suspend("main"))), "-n", namespace, *files)
    command.wait_for_output("main: Running")

    command.popen.send_signal(signal.SIGTERM)

    assert command.wait().code == 3
    assert cases_of(files[1].read_bytes()) == {"main": "skipped", "verdict": "error", "cleanup": "passed"}
    assert "Aborted by" in files[3].read_text()


def test_an_unfinished_run_is_neither_a_pass_nor_a_baseline(server, namespace):
    run = server.submit(workflow(suspend("main")), namespace)
    body = {"source": json.dumps(workflow(suspend("main"))), "namespace": namespace, "baseline": run.id}

    assert cases_of(server.http.get(f"runs/{run.id}/junit.xml").content)["verdict"] == "error"
    assert "had not finished" in server.http.get(f"runs/{run.id}/report.html").text
    assert server.http.post("runs", json=body).status_code == 409
    run.abort()


def test_a_run_is_gated_by_an_earlier_one_and_compared_with_it(server, namespace, tmp_path):
    def gated(milliseconds):
        body = {
            "source": json.dumps(MEASURING),
            "parameters": {"ms": milliseconds},
            "baseline": first.id[:13],
        }
        return Run(server, server.http.post("runs", json={**body, "namespace": namespace}).json()["id"])

    first = server.submit(MEASURING, namespace, ms=100).ends("Succeeded")
    within, slower = gated(110).ends("Succeeded"), gated(150).ends("Failed", "Regression")

    ids = [first.id, within.id, slower.id]
    compared = server.http.get("comparison", params={"runs": ",".join(ids)}).json()
    latency, duration = compared["series"]
    assert [run["id"] for run in compared["runs"]] == ids
    assert (latency["step"], latency["metric"], duration["metric"]) == ("load [a]", "latency", None)
    assert [cell["judgement"] for cell in latency["values"]] == [None, "worse", "regression"]
    assert cases_of(server.http.get(f"runs/{slower.id}/junit.xml").content)["load [a]: latency"] == "failure"
    assert "+50.0%" in server.http.get(f"runs/{slower.id}/report.html").text

    (saved := tmp_path / "first.json").write_text(json.dumps({**first.get(), "nodes": first.all("nodes")}))
    assert server.http.delete(f"runs/{first.id}").status_code == 204
    assert "150 ms (+50.0%, REGRESSION)" in server.cli("compare", saved, slower.id[:13]).stdout
    Run(server, slower.post("rerun").json()["id"]).ends("Failed", "Regression")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--junit", "no/such/folder.xml"], "no/such/folder.xml cannot be written: No such file"),
        (["--junit", "new.xml", "--report", "."], ". cannot be written: Is a directory"),
        (["--junit", "new.xml", "--report", "./new.xml"], "a file each"),
        (["--junit", "error.json", "--report", ""], "cannot be written"),
        (["--baseline", "missing.json"], "missing.json is not a run's id, and cannot be read"),
        (["--baseline", "error.json"], "error.json does not hold a run"),
        (["--baseline", "empty.json"], "empty.json does not hold a run"),
        (["--baseline", "list.json"], "list.json does not hold a run"),
    ],
)
def test_a_bad_path_is_refused_before_anything_starts(tmp_path, monkeypatch, arguments, words):
    files = {"run.json": json.dumps(workflow(suspend("main"))), "error.json": '{"error": "no"}'}
    files |= {"empty.json": "", "list.json": "[1]"}
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    with pytest.raises(CommandFailed, match=words) as refusal:
        CliRunner().invoke(app, ["run", "run.json", *arguments], catch_exceptions=False)

    assert refusal.value.code == 2
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files

"""Whole explorations of applications whose weaknesses are known. `make test-explore` runs it."""

import json
import secrets
from contextlib import contextmanager
from datetime import datetime

import pytest

from tests.conftest import BORROWED_HOME
from tests.explore import applications
from tests.explore.test_command import PATIENT, edges_of
from tests.support.kube import Kubectl
from tests.support.shop import await_workloads
from workflows_app.sandbox.control import Sandbox
from workflows_app.sandbox.real.stand_ins import load_stand_ins

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif("not config.getoption('--explorations')", reason="make test-explore"),
]
EACH = pytest.mark.parametrize("shape", ["chain", "fan_out", "queue"])


@pytest.fixture(scope="module")
def sandbox(pytestconfig, tmp_path_factory):
    with Sandbox(pytestconfig.stash[BORROWED_HOME] or tmp_path_factory.mktemp("home")).session(
        "real", 2
    ) as running:
        load_stand_ins(running, ["grafana/k6", "redis"])
        yield running


def explore(pullcord, application, wrong, *more):
    """Its findings. What is wrong is collected, so that one mistake does not hide the rest."""
    arguments = ["-f", application.file(pullcord.folder), "--url", application.url, "--rate=10", *more]
    done = pullcord.start("explore", *arguments, "-o", "json", **PATIENT).wait(3600)
    exploration = done.json()
    began, ended = (datetime.fromisoformat(exploration[name]) for name in ("createdAt", "finishedAt"))
    print(f"\n{done.stderr}It took {ended - began}.", flush=True)
    found = {each["id"]: each for each in exploration["findings"] if each["severity"] != "note"}
    checks = {
        "edges": edges_of(exploration) ^ application.edges,
        "guessed": any(edge["callsPerSecond"] is None for edge in exploration["graph"]["edges"]),
        "false": found.keys() - application.weaknesses,
        "exit": done.code != (1 if application.weaknesses else 0)
        and f"{done.code}: {exploration['message']}",
    }
    wrong |= {(exploration["id"], name): what for name, what in checks.items() if what}
    return found


@contextmanager
def deployed(sandbox, application):
    kubectl = Kubectl(sandbox, namespace := f"test-{secrets.token_hex(4)}")
    kubectl("create", "namespace", namespace)
    try:
        kubectl("apply", "-f-", input=application.manifests)
        await_workloads(kubectl)
        yield kubectl, namespace
    finally:
        kubectl("delete", "namespace", namespace, "--wait=false")


def replay(pullcord, finding, namespace):
    """Its reason. A pod without a readiness probe may not listen yet, which is no answer either way."""
    for _ in range(3):
        run = pullcord.start(
            "run", pullcord.file(finding["replay"]), "-n", namespace, "-o", "json", **PATIENT
        )
        if (reason := run.wait(600).json()["reason"]) != "BaselineUnhealthy":
            break
    return reason


def patch_with_kubectl(kubectl, finding):
    patch = finding["fix"]["patch"]
    kubectl("patch", patch["kind"], patch["metadata"]["name"], "--patch", json.dumps(patch))
    for each in finding["fix"]["objects"]:
        kubectl("apply", "-f-", input=each)
    kubectl("rollout", "status", "deployment", finding["workload"])


_FAILS_AS = {
    "no-recovery": {"NotRecovered"},
    "node-loss": {"SloViolated", "DrainBlocked"},
    "missing-timeout": {"SloViolated", "ExpectationFailed"},
    "retry-storm": {"ExpectationFailed"},
    "cascading-restart": {"FailureConditionMet"},
}


@EACH
def test_what_is_planted_is_found_replayed_and_fixed(sandbox, pullcord, pytestconfig, shape):
    weak, twin = getattr(applications, shape)(weak=True), getattr(applications, shape)(weak=False)

    wrong = {}
    rounds = [
        explore(pullcord, weak, wrong, *["--fix"] * (at == 0))
        for at in range(pytestconfig.getoption("--explorations"))
    ]

    missed = [name for found in rounds for name in weak.weaknesses - found.keys()]
    print(f"Missed {len(missed)} of {len(rounds) * len(weak.weaknesses)}: {missed}", flush=True)
    with deployed(sandbox, twin) as (_, hardened):
        for name, finding in rounds[0].items():
            with deployed(sandbox, weak) as (_, namespace):
                if (reason := replay(pullcord, finding, namespace)) not in _FAILS_AS.get(
                    finding["kind"], {"SloViolated"}
                ):
                    wrong[name, "weak"] = reason
            if (reason := replay(pullcord, finding, hardened)) != "Completed":
                wrong[name, "twin"] = reason
            if finding["fix"]["proven"]:
                with deployed(sandbox, weak) as (kubectl, namespace):
                    patch_with_kubectl(kubectl, finding)
                    if (reason := replay(pullcord, finding, namespace)) != "Completed":
                        wrong[name, "fixed"] = reason
            elif finding["fix"]["patch"]:
                wrong[name, "fix"] = "not proven"
    assert wrong == {}
    assert len(missed) <= 0.1 * len(rounds) * len(weak.weaknesses), missed


@EACH
def test_a_hardened_twin_comes_out_clean(sandbox, pullcord, pytestconfig, shape):
    twin, wrong = getattr(applications, shape)(weak=False), {}

    for _ in range(pytestconfig.getoption("--explorations")):
        explore(pullcord, twin, wrong)

    assert wrong == {}

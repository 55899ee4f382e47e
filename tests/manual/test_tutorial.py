"""The tutorial, but for what installs or waits for a person: the tests of installations cover that."""

import re

import pytest

from tests.manual.pages import ROOT, blocks
from tests.support.kube import leftovers
from workflows_app.sandbox.real.stand_ins import load_stand_ins

PAGE = ROOT / "docs/tutorial.md"


@pytest.fixture
def follow(shell, pullcord, namespace):
    """Runs the one script that has these words, with the test's cluster and namespace."""
    ((_, source),) = blocks(PAGE, "yaml")
    (pullcord.folder / "outage.yaml").write_text(source)

    def run(words, ending=""):
        (script,) = (script for _, script in blocks(PAGE, "sh") if words in script)
        script = re.sub(r"kubectl create namespace shop\n| --sandbox --node simulated", "", script)
        return shell(script.replace("-n shop", f"-n {namespace}").rstrip() + ending, timeout=900)

    return run


@pytest.mark.simulated
def test_its_way_without_real_nodes(follow, kubectl):
    printed = follow("pod-loss.yaml")

    assert re.search(r"(?s)Succeeded.*Aborted", printed), printed
    assert leftovers(kubectl) == []


@pytest.mark.real
@pytest.mark.long
def test_its_way_to_a_finding_a_fix_and_a_first_workflow(follow, sandbox, pullcord, kubectl):
    load_stand_ins(sandbox, ["nginx", "redis", "postgres", "grafana/k6"])

    explored = follow("--budget", ending="  # fails")
    assert "Give payments a second replica and a disruption budget. Proven on the copy." in explored

    for words in ("create namespace", "payments.yaml -n shop    # fails", "--patch-file", "pullcord plan"):
        follow(words)
    follow("outage.yaml -n shop     # passes")
    follow("page=checkout")

    assert "SloViolated" in (pullcord.folder / "report.html").read_text()
    assert kubectl.json("get", "deployment", "payments")["spec"]["replicas"] == 2
    assert kubectl("get", "pods", "--selector=pullcord.dev/run", "--output=name") == ""

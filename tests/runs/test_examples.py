import pytest

from tests.support.kube import leftovers
from tests.support.product import ROOT, Run


def submit(server, namespace, name, *arguments):
    started = server.cli("run", ROOT / "examples" / name, "--detach", "-n", namespace, *arguments)
    assert started.code == 0, started.stderr
    return Run(server, started.stdout.strip())


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("hello.yaml", ["-p", "who=tests"]),
        ("web.yaml", []),
        ("web-and-client.yaml", []),
        ("self-healing.yaml", []),
        ("soak.yaml", ["-p", "duration=1s"]),
        ("matrix.yaml", []),
        pytest.param("scale-down.yaml", [], marks=pytest.mark.real),
    ],
)
def test_the_example_succeeds_and_leaves_nothing(server, kubectl, namespace, name, arguments):
    run = submit(server, namespace, name, *arguments).ends("Succeeded")

    assert leftovers(kubectl) == []
    assert run["namespace"] not in kubectl("get", "namespaces", "--selector=pullcord.dev/run")


def test_the_release_gate_waits_for_a_person(server, namespace):
    run = submit(server, namespace, "release-gate.yaml")
    run.until("sign-off", reason="AwaitingApproval")

    assert server.cli("approve", run.id[:8], "--comment", "looks fine").code == 0

    assert run.ends("Succeeded").node("sign-off")["message"] == "Approved by tester: looks fine"


@pytest.mark.real
def test_the_clients_real_output_is_in_the_logs(pullcord, kubectl, namespace):
    command = pullcord("run", "examples/web-and-client.yaml", "-n", namespace, "-o", "json")

    assert (command.code, command.json()["simulated"]) == (0, False)
    assert pullcord("logs", command.json()["id"], "client").stdout.count("served by web-") == 3
    assert leftovers(kubectl) == []

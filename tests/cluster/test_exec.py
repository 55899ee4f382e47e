import time

import pytest

from tests.support.kube import pod
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.errors import CommandInterrupted, Forbidden, Invalid, NotFound
from workflows_app.cluster.exec import CommandResult, run_command
from workflows_app.cluster.write import create


@pytest.fixture
def run(cluster, kubectl, namespace):
    create(cluster, pod(namespace, "host", "trap exit TERM; sleep 600 & wait", {"run-for": "10m"}))
    kubectl("wait", "--for=condition=Ready", "pod/host")

    def run(*command, via=cluster, name="host", container=None, timeout=20, cancelled=lambda: False):
        return run_command(
            via, namespace, name, container, command, timeout=timeout, limit_bytes=100, cancelled=cancelled
        )

    return run


@pytest.mark.real
def test_output_and_exit_code(run):
    assert run("sh", "-c", "echo 'a&b'; echo oops >&2; exit 3") == CommandResult(3, b"a&b\n", b"oops\n")
    flood = run("seq", "200000")
    assert (flood.exit_code, flood.stdout[:4], flood.stdout[-7:]) == (0, b"1\n2\n", b"200000\n")
    assert len(flood.stdout) < 200
    with pytest.raises(Invalid, match="not found"):
        run("no-such-program")


@pytest.mark.real
def test_timeout_cancel_and_a_lost_connection_interrupt(run, api_proxy):
    with pytest.raises(CommandInterrupted, match="did not finish in 1 s"):
        run("yes", timeout=1)
    began = time.monotonic()
    with pytest.raises(CommandInterrupted, match="cancelled"):
        run("sleep", "60", cancelled=lambda: time.monotonic() > began + 0.5)
    assert time.monotonic() < began + 5

    proxied = Cluster(str(api_proxy.kubeconfig))
    proxied.login()
    api_proxy.rotate_token()
    assert run("true", via=proxied, container="main").exit_code == 0
    api_proxy.requests.clear()
    with pytest.raises(CommandInterrupted, match="connection was lost"):
        run(
            "sleep",
            "60",
            via=proxied,
            container="main",
            cancelled=lambda: api_proxy.requests and api_proxy.cut(),
        )


def test_refusals_are_not_interruptions(run, outsider):
    with pytest.raises(NotFound, match="absent"):
        run("true", name="absent", container="main")
    with pytest.raises(Invalid, match="container other is not valid"):
        run("true", container="other")
    with pytest.raises(Forbidden):
        run("true", via=outsider, container="main")


@pytest.mark.simulated
def test_the_simulated_node_says_that_it_runs_nothing(run):
    with pytest.raises(Invalid, match="needs the real node"):
        run("true")

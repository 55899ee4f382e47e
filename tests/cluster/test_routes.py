"""The way to the API server: through a SOCKS proxy, and over a connection that stays quiet."""

import json
import socket
import subprocess
import threading
from contextlib import closing

import pytest

from tests.support.kube import pod
from tests.support.stores import free_port, program
from tests.support.waiting import wait_for
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.discovery import identity
from workflows_app.cluster.errors import NotFound, Unavailable
from workflows_app.cluster.exec import run_command
from workflows_app.cluster.watch import Watch
from workflows_app.cluster.write import create
from workflows_app.config.engine import ENGINE


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def through_socks(sandbox, tmp_path):
    """Gives a function from a password to the cluster, and one that counts the tunnels asked for by name."""
    port, log = free_port(), tmp_path / "socks.log"

    def connect(password):
        document = json.loads(sandbox.kubeconfig.with_name("internal.kubeconfig").read_text())
        settings = document["clusters"][0]["cluster"]
        settings["server"] = settings["server"].replace("127.0.0.1", "localhost")
        settings["tls-server-name"] = "kubernetes.default"
        settings["proxy-url"] = f"socks5://sre:{password}@127.0.0.1:{port}"
        (tmp_path / "config").write_text(json.dumps(document))
        return Cluster(str(tmp_path / "config"))

    command = [program("microsocks"), "-i", "127.0.0.1", "-p", str(port), "-u", "sre", "-P", "p@ss"]
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as proxy:
        wait_for(lambda: is_listening(port))
        yield connect, lambda: log.read_text().count("connected to localhost:")
        proxy.kill()


def execute(cluster, namespace):
    command = ["echo", "hello"]
    return run_command(cluster, namespace, "host", None, command, timeout=20, limit_bytes=99, cancelled=bool)


@pytest.mark.also_real
def test_requests_and_commands_go_through_a_socks_proxy(through_socks, sandbox, cluster, kubectl, namespace):
    connect, tunnels = through_socks
    proxied = connect("p%40ss")
    assert identity(proxied) == identity(cluster)
    assert tunnels() == 1
    with pytest.raises(NotFound):
        execute(proxied, namespace)
    if sandbox.node == "real":
        create(cluster, pod(namespace, "host", "trap exit TERM; sleep 600 & wait"))
        kubectl("wait", "--for=condition=Ready", "pod/host")
        assert execute(proxied, namespace).stdout == b"hello\n"
        assert tunnels() > 1


def test_a_proxy_that_refuses_is_named(through_socks, namespace):
    refused = through_socks[0]("wrong")
    with pytest.raises(Unavailable, match="SOCKS5 authentication failed"):
        identity(refused)
    with pytest.raises(Unavailable, match="SOCKS5 authentication failed"):
        execute(refused, namespace)


@pytest.mark.long
def test_a_quiet_watch_lasts_until_its_bookmark(api_proxy, namespace):
    heard = []

    class Overheard(Watch):
        def _receive(self, line):
            heard.append(json.loads(line)["type"])
            super()._receive(line)

    cluster = Cluster(str(api_proxy.kubeconfig))
    with closing(Overheard(cluster, "v1", "Pod", namespace, silence=ENGINE.WATCH_SILENCE)) as watch:
        threading.Thread(target=lambda: list(watch.events()), daemon=True).start()
        wait_for(lambda: heard, timeout=100, what="a bookmark")
        assert heard == ["BOOKMARK"]
        assert sum("watch=true" in request for request in api_proxy.requests) == 1


def test_the_kernel_probes_a_quiet_connection(cluster):
    with cluster.stream("/api/v1/namespaces", {"watch": "true"}, silence=30) as response:
        assert response.connection.sock.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)

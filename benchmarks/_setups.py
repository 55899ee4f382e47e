"""The two ways to run pullcord, and a clean place to run it in."""

import os
import secrets
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from tests.support.product import Pullcord, Server
from tests.support.stores import production_stores
from tests.support.waiting import wait_for
from tests.support.workflows import task, workflow
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.discovery import is_simulated
from workflows_app.cluster.read import get
from workflows_app.cluster.write import create
from workflows_app.core.kube.objects import ObjectRef

MIB = 2**20


@dataclass
class Setup:
    server: Server
    roles: list[psutil.Process]
    stores: list[psutil.Process]

    def cpu_seconds(self):
        """Of pullcord, and of its PostgreSQL and Redis."""
        seconds, sessions = 0, [child for store in self.stores for child in store.children()]
        for session in sessions:
            with suppress(psutil.NoSuchProcess):  # then its parent's times include it
                seconds += sum(session.cpu_times()[:4])
        return seconds + sum(sum(process.cpu_times()[:4]) for process in [*self.roles, *self.stores])

    def largest_mib(self):
        return max(process.memory_info().rss for process in self.roles) / MIB


@contextmanager
def installation(**settings):
    with (
        tempfile.TemporaryDirectory(prefix="pullcord-bench-") as folder,
        Pullcord(Path(folder), os.environ["KUBECONFIG"], **settings) as pullcord,
    ):
        yield pullcord


def _warmed_up(server, roles, stores=()):
    # The first run of a process also pays for imports and discovery.
    server.submit(workflow(task("main")), "default").ends("Succeeded")
    return Setup(
        server,
        [psutil.Process(role.popen.pid) for role in [server.process, *roles]],
        [psutil.Process(store.process.pid) for store in stores],
    )


@contextmanager
def embedded(**settings):
    with installation(**settings) as pullcord:
        yield _warmed_up(pullcord.serve(), [])


@contextmanager
def production(**settings):
    with installation(**settings) as pullcord, production_stores(pullcord) as stores:
        roles = [pullcord.start("worker"), pullcord.start("watcher")]
        server = pullcord.serve(command="web")
        for role in roles:
            role.wait_for_output("is running")
        yield _warmed_up(server, roles, stores)


def modes():
    """Those that BENCH_MODE names, or both."""
    chosen = os.environ.get("BENCH_MODE")
    return {mode.__name__: mode for mode in (embedded, production) if chosen in (None, mode.__name__)}


def cluster_with(node):
    """Ends the benchmark unless the sandbox has that node."""
    cluster = Cluster()
    if is_simulated(cluster) != (node == "simulated"):
        print(f"Skipped: it needs NODE={node}.")
        raise SystemExit(0)
    return cluster


@contextmanager
def fresh_namespace(cluster):
    name = f"bench-{secrets.token_hex(4)}"
    create(cluster, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    try:
        wait_for(partial(get, cluster, ObjectRef("v1", "ServiceAccount", name, "default")))
        wait_for(partial(get, cluster, ObjectRef("v1", "ConfigMap", name, "kube-root-ca.crt")))
        yield name
    finally:
        for kind in ("pods", "events"):
            cluster.request("DELETE", f"/api/v1/namespaces/{name}/{kind}")
        # Its deletion must not weigh on the next measurement.
        cluster.request("DELETE", f"/api/v1/namespaces/{name}")
        wait_for(lambda: not get(cluster, ObjectRef("v1", "Namespace", "", name)), 300, f"{name} to go")

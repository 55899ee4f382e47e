"""Keeps a database written by this release, for `test_releases.py` to open with every later one.

Run it once for each release, and never again for one that is out: python -m tests.operations.record_release
It uses the sandbox in PULLCORD_TEST_SANDBOX, or starts one.
"""

import json
import os
import secrets
import signal
import socket
import sqlite3
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from tests.faults.scene import pod_fault
from tests.support.environment import Environment, kept
from tests.support.kube import Kubectl
from tests.support.product import ROOT, Pullcord
from tests.support.workflows import apply, config_map, deployment, serial, step, suspend, task, workflow
from workflows_app.cluster import discovery
from workflows_app.cluster.connection import Cluster
from workflows_app.sandbox.control import Sandbox

RELEASES = Path(__file__).with_name("releases")
SECRET_KEY = "only for tests: the key of the recorded databases"
USER = {"name": "reader", "password": "only for tests: a password"}
PARAMETER = "only for tests: a secret parameter"


def start_runs(server, namespace):
    """Gives those that have finished, and one that waits for an approval."""
    measured = task("work", stdout="measured: 42")
    breaking = (
        serial("main", "deploy", "break", "work"),
        apply("deploy", deployment("web")),
        pod_fault("pod-failure", "web", name="break", background=True),
    )
    succeeded = server.submit(workflow(*breaking, measured, name="succeeds"), namespace).ends("Succeeded")
    failed = server.submit(workflow(task("main", exit_code=3), name="fails"), namespace).ends("Failed")
    holding = serial("main", "make", "hold"), apply("make", config_map("scratch"))
    aborted = server.submit(workflow(*holding, suspend("hold"), name="is-aborted"), namespace)
    aborted.until("hold", phase="Running")
    aborted.abort(reason="no longer needed").ends("Aborted")
    gated = workflow(
        serial("main", "make", "gate", "work"),
        apply("make", config_map("pending")),
        step("gate", "Approval"),
        {**measured, "expect": [f"size(params.word) == {len(PARAMETER)}"]},
        name="is-active",
        parameters=[{"name": "word", "secret": True}],
    )
    active = server.submit(gated, namespace, word=PARAMETER)
    active.until("gate", reason="AwaitingApproval")
    return [succeeded, failed, aborted], active


def fill(server, namespace):
    """Gives the routes that show it all, and the active run."""
    shop = Environment(server, namespace, kubectl=None)
    deployed = [
        shop.deploy(
            kept("settings", config_map("settings", version=version)),
            kept("data", config_map("data"), keep="workflow"),
        )
        for version in "12"
    ]
    finished, active = start_runs(server, namespace)
    for response in (
        server.http.post("users", json={**USER, "roles": {namespace: "viewer"}}),
        server.http.post("tokens", json={"name": "pipeline", "roles": {namespace: "operator"}}),
        server.http.put("queues/batch", json={"quota": {"cpu": "4"}, "preemption": True}),
    ):
        response.raise_for_status()
    parts = ("", "/nodes", "/jobs", "/resources", "/events", "/logs", "/receipt")
    return [
        # A shared cluster may have workflows of Chaos Mesh, which every server lists.
        *(f"{each}?namespace={namespace}" for each in ("runs", "workflows")),
        *("users", "tokens", "queues", "audit"),
        *(f"{shop.route}{part}" for part in ("", "/revisions", "/revisions/1", "/trackers", "/diff?from=1")),
        *(f"runs/{run.id}{part}" for run in (*deployed, *finished, active) for part in parts),
    ], active


def record(sandbox, folder):
    namespace = f"release-{secrets.token_hex(4)}"
    kubectl = Kubectl(sandbox, namespace)
    kubectl("create", "namespace", namespace)
    kubectl("wait", "--for=create", "serviceaccount/default")
    with Pullcord(folder, sandbox.kubeconfig, PULLCORD_SECRET_KEY=SECRET_KEY, LOGNAME="admin") as pullcord:
        server = pullcord.serve()
        routes, active = fill(server, namespace)
        replies = {route: server.http.get(route).raise_for_status().json() for route in routes}
        server.process.popen.send_signal(signal.SIGTERM)
        server.process.wait()
    with closing(sqlite3.connect(pullcord.home / "pullcord.sqlite3")) as database:
        dump = "\n".join(database.iterdump()) + "\n"
    dump = dump.replace(discovery.identity(Cluster(str(sandbox.kubeconfig))), "the-recorded-cluster")
    kubectl("delete", "namespace", namespace)
    facts = {"namespace": namespace, "token": server.token, "active": active.id, "replies": replies}
    return {
        ".sql": dump,
        ".json": json.dumps(facts, separators=(",", ":")).replace(',"runs/', ',\n"runs/') + "\n",
    }


def main():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    for name in ("DATABASE_URL", "REDIS_URL", "PULLCORD_URL"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(os.environ.get("PULLCORD_TEST_SANDBOX") or Path(folder, "sandbox"))
        with Sandbox(home).session("simulated") as sandbox:
            files = record(sandbox, Path(folder))
    for text in files.values():
        for private in (folder, str(ROOT), str(home), socket.gethostname(), PARAMETER):
            assert private not in text, f"{private} would be in the fixture"
    RELEASES.mkdir(exist_ok=True)
    for suffix, text in files.items():
        (RELEASES / f"{version}{suffix}").write_text(text)


if __name__ == "__main__":
    main()

"""Each route is sent as the API reference fills it in."""

import json
from pathlib import Path

import pytest
import yaml

from tests.artifacts.steps import shell
from tests.support.access import Caller, inside
from tests.support.product import Run
from tests.support.waiting import wait_for
from tests.support.workflows import apply, config_map, step, suspend, workflow
from workflows_app.sandbox.real.stand_ins import load_stand_ins

NEED_CONTAINERS = {"POST explorations", "GET runs/{id}/artifacts/{number}"}


class Reference:
    """Of a server whose default namespace is the test's own."""

    def __init__(self, pullcord, namespace):
        config = yaml.safe_load(Path(pullcord.settings["KUBECONFIG"]).read_text())
        config["contexts"][0]["context"]["namespace"] = namespace
        pullcord.settings["KUBECONFIG"] = str(pullcord.file(config))
        self.server, self.namespace = pullcord.serve(), namespace
        self.unsent = {
            f"{method.upper()} {path.removeprefix('/api/v1/')}": operation
            for path, methods in self.server.http.get("openapi.json").json()["paths"].items()
            for method, operation in methods.items()
        }

    def _here(self, example):
        return json.loads(json.dumps(example).replace('"default"', f'"{self.namespace}"'))

    def send(self, route, id=None, caller=None):
        """An id is all that a reader has to bring."""
        (method, path), operation = route.split(), self.unsent.pop(route)
        values = {"path": {}, "query": {}}
        for each in operation.get("parameters", []):
            if each.get("required"):
                value = id if each["name"] in ("id", "runs") else self._here(each["example"])
                values[each["in"]][each["name"]] = value
            elif "default" in each["schema"]:
                values["query"][each["name"]] = each["schema"]["default"]
        for kind, body in operation.get("requestBody", {}).get("content", {"": {"example": ""}}).items():
            reply = (caller or self.server.http).request(
                method,
                path.format(**values["path"]),
                params=values["query"],
                content=json.dumps(self._here(body["example"])) if "json" in kind else body["example"],
                headers={"Content-Type": kind} if kind else {},
            )
            assert str(reply.status_code) in operation["responses"], (route, kind, reply.text)
        return reply


@pytest.fixture
def reference(pullcord, namespace):
    return Reference(pullcord, namespace)


def test_every_example_works(reference, namespace, kubectl):
    server, send = reference.server, reference.send
    assert send("POST validate").json()["valid"]
    assert send("POST plan").json()["runnable"]
    assert send("POST convert").json()["workflows"][0]["valid"]
    assert send("POST explorations/plan").json()["experiments"]
    run = Run(server, send("POST runs").json()["id"])
    for route in ("POST workflows", "POST tokens", "POST users", "PUT queues/{name}", "POST charts/lookup"):
        send(route)
    user = Caller(server)
    user.allow_writes()
    for route in ("POST login", "PUT session/password", "DELETE session"):
        send(route, caller=user)
        user.allow_writes()

    for answer in ("approve", "reject"):
        asking = server.submit(workflow(step("main", "Approval")), namespace)
        asking.until("main", reason="AwaitingApproval")
        send(f"POST runs/{{id}}/nodes/{{node}}/{answer}", asking.id)
    waiting = server.submit(workflow(suspend("main")), namespace)
    for order in ("pause", "resume", "abort"):
        send(f"POST runs/{{id}}/{order}", waiting.id)
    stubborn = config_map("settings")
    stubborn["metadata"]["finalizers"] = ["example.com/hold"]
    blocked = server.submit(workflow(apply("main", stubborn)), namespace)
    wait_for(lambda: blocked["cleanup"]["state"] == "blocked")
    send("POST runs/{id}/cleanup/retry", blocked.id)
    wait_for(lambda: blocked["cleanup"]["state"] == "blocked")
    send("POST runs/{id}/cleanup/abandon", blocked.id)
    kubectl("patch", "configmap/settings", "--type=merge", "--patch", '{"metadata": {"finalizers": null}}')

    (exploration,) = inside(server.pullcord.settings, "-m", "tests.explore.stored", namespace, "1")
    send("POST runs/{id}/rerun", run.id)
    send("POST workflows/{namespace}/{name}/rollback")
    send("POST halt")
    wait_for(lambda: not server.http.get("runs?active=true").json()["results"], what="all runs to end")
    send("DELETE halt")
    for route in sorted(
        reference.unsent.keys() - NEED_CONTAINERS, key=lambda each: each.startswith("DELETE")
    ):
        send(route, exploration if "explorations/" in route else run.id)


@pytest.mark.real
@pytest.mark.long
def test_the_examples_that_need_containers_work(sandbox, reference, namespace):
    load_stand_ins(sandbox, ["grafana/k6"])
    server = reference.server
    run = server.submit(workflow(shell("main", "echo 1 > /out/one", {"out": "/out"})), namespace)

    assert reference.send("GET runs/{id}/artifacts/{number}", run.ends("Succeeded").id).text == "1\n"

    route = reference.send("POST explorations").headers["Location"].removeprefix("/api/v1/")
    wait_for(lambda: server.http.get(route).json()["findings"], 400, what="a finding")
    server.http.post(f"{route}/abort").raise_for_status()
    wait_for(lambda: server.http.get(route).json()["finishedAt"], 120, what="its end")

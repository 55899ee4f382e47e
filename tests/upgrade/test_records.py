"""What a release has stored reads the same after an upgrade, and its credentials still work."""

import httpx
import pytest

from tests.faults.scene import pod_fault
from tests.support.environment import Environment, kept
from tests.support.product import HTTP_OPTIONS
from tests.support.workflows import apply, config_map, deployment, serial, step, suspend, task, workflow
from tests.upgrade.installation import DATABASES, installed

USER = {"name": "reader", "password": "only for tests: a password"}
PARAMETER = "only for tests: a secret parameter"


def differences(then, now, path):
    """Later releases may add fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then:
            yield from differences(then[key], now.get(key, "(absent)"), f"{path}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif then != now:
        yield f"{path} was {then!r} and is {now!r}"


def start_runs(server, namespace):
    """Gives those that have finished, and one that waits for an approval."""
    measured = task("work", stdout="measured: 42")
    breaking = (
        serial("main", "deploy", "break", "work"),
        apply("deploy", deployment("web")),
        pod_fault("pod-failure", "web", name="break", background=True),
    )
    succeeded = server.submit(workflow(*breaking, measured, name="succeeds"), namespace)
    failed = server.submit(workflow(task("main", exit_code=3), name="fails"), namespace)
    holding = serial("main", "make", "hold"), apply("make", config_map("scratch"))
    aborted = server.submit(workflow(*holding, suspend("hold"), name="is-aborted"), namespace)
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
    aborted.until("hold", phase="Running")
    aborted.abort(reason="no longer needed")
    return [succeeded.ends("Succeeded"), failed.ends("Failed"), aborted.ends("Aborted")], active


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


def sign_in(server):
    """Gives the cookies."""
    with httpx.Client(base_url=server.http.base_url, **HTTP_OPTIONS) as browser:
        csrf = {"X-CSRFToken": browser.get("login").cookies["pullcord_csrf"]}
        assert browser.post("login", json=USER, headers=csrf).is_success
        return browser.cookies


@pytest.mark.parametrize("database", DATABASES)
def test_replies_token_password_and_session_outlast_it(release, database, sandbox, namespace, tmp_path):
    with installed(release, database, tmp_path, sandbox.kubeconfig) as server:
        routes, active = fill(server, namespace)
        earlier_session = sign_in(server)
        replies = {route: server.http.get(route).raise_for_status().json() for route in routes}

        server.kill()
        server.upgrade()

        for route, then in replies.items():
            assert list(differences(then, server.http.get(route).json(), route)) == []
        failed = server.http.get("runs", params={"namespace": namespace, "name": "fails"}).json()["results"]
        assert [run["cause"]["step"] for run in failed] == ["main"]
        assert active.approve("gate").ends("Succeeded").node("work")["phase"] == "Succeeded"
        for cookies in (earlier_session, sign_in(server)):
            with httpx.Client(base_url=server.http.base_url, cookies=cookies, **HTTP_OPTIONS) as browser:
                assert browser.get(f"runs/{active.id}").raise_for_status().json()["phase"] == "Succeeded"
        assert "Traceback" not in server.log, server.log

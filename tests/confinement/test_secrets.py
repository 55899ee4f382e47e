"""A workflow does all it can to show its secrets, on a shared server that logs all it can."""

import base64
import re
import secrets
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.access import Caller, inside
from tests.support.environment import kept
from tests.support.jobs import group, pod_job
from tests.support.product import Pullcord
from tests.support.site import Site
from tests.support.stores import free_port, postgresql, program
from tests.support.waiting import wait_for
from tests.support.workflows import (
    FOREVER,
    apply,
    config_map,
    http_check,
    parallel,
    serial,
    step,
    target,
    task,
    workflow,
)

STORED, PATCHED, GIVEN = (f"marker-{secrets.token_hex(12)}" for _ in range(3))
PASSWORD = "${{ params.password }}"
BOTH = f"{STORED} {PASSWORD}"
PARAMETERS = [{"name": "password", "secret": True}]


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def secret(name, **fields):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, **fields}


def indiscreet(url):
    login = secret("login", data={"key": encoded(STORED)}, stringData={"password": PASSWORD})
    request = {"url": f"{url}/?{PASSWORD}", "headers": {"Authorization": BOTH}}
    setup = [
        kept("deploy", login, config_map("settings", text=BOTH)),
        step("rotate", "Patch", patch={"target": target(login), "merge": {"stringData": {"new": PATCHED}}}),
    ]
    attempts = [
        task("echo", stdout=f"{BOTH} {PATCHED} {encoded(STORED)}", outputs={"all": "stdout"}),
        task("fail", exit_code=1, stdout=BOTH),
        task("expect", stdout=BOTH, expect=["stdout == params.password"]),
        task("measure", stdout=BOTH, metrics={"length": {"value": "int(stdout)"}}),
        group("group", 1, pod_job(0, 1, BOTH), forEach=[BOTH]),
        apply("not-base64", secret("bad", data={"key": STORED})),
        apply("not-text", secret("bad-too", stringData={"key": [STORED, PASSWORD]})),
        apply("not-a-label", {**config_map("bad"), "metadata": {"name": "bad", "labels": {"a": BOTH}}}),
        step("read", "Wait", wait={"target": target(login), "successWhen": "int(object.data.key) > 0"}),
        step("call", "Call", call={"http": request}, outputs={"reply": "body"}, expect=["body == ''"]),
        http_check(
            "probe",
            check={"http": {**request, "criteria": {"expression": "body == ''"}}, "failureThreshold": 1},
        ),
    ]
    others = [
        serial("main", "deploy", "rotate", "linger", "attempts", "ask"),
        task("linger", FOREVER, stdout=BOTH, background=True),
        parallel("attempts", *(each["name"] for each in attempts), continueOnFailure=True, allowFailure=True),
        step("ask", "Approval", approval={"message": BOTH}),
    ]
    return workflow(*others, *setup, *attempts, parameters=PARAMETERS), [each["name"] for each in attempts]


@pytest.fixture(scope="module")
def site():
    with Site() as running:
        yield running


@pytest.fixture(scope="module")
def shared(request, sandbox, site, tmp_path_factory):
    with ExitStack() as stack:
        database = (
            {"DATABASE_URL": stack.enter_context(postgresql())} if request.param == "postgresql" else {}
        )
        port, hook = free_port(), f"http://localhost:{site.server_port}/hook"
        settings = {
            "PULLCORD_PUBLIC_URL": f"http://127.0.0.1:{port}",
            "PULLCORD_ALLOWED_ADDRESSES": "localhost",
            "PULLCORD_LOG_LEVEL": "debug",
            "PULLCORD_WEBHOOK_URL": hook,
            "PULLCORD_WEBHOOK_SECRET": "only for this test",
            "PULLCORD_WEBHOOK_CHAT_URL": hook,
            "PULLCORD_WEBHOOK_CHAT_FORMAT": "slack",
        }
        folder = tmp_path_factory.mktemp("shared")
        pullcord = stack.enter_context(Pullcord(folder, sandbox.kubeconfig, **database, **settings))
        yield pullcord.serve("--port", port)


def every_reply(run, namespace):
    """To each GET route of the OpenAPI document, for each step where it is about one."""
    server, nodes = run.server, run.all("nodes")
    fixed = {"id": run.id, "namespace": namespace, "name": "test", "number": 1, "from": 1, "runs": run.id}
    (exploration,) = inside(server.pullcord.settings, "-m", "tests.explore.stored", namespace, "1")
    for route, methods in server.http.get("openapi.json").json()["paths"].items():
        # A kept file is given as its container wrote it, and this run keeps none.
        if "get" not in methods or route.endswith("/artifacts/{number}"):
            continue
        values = fixed | {"name": {"queues": "default", "users": "test"}.get(route.split("/")[3], "test")}
        values |= {"id": exploration} if "/explorations/" in route else {}
        asked = [each for each in methods["get"].get("parameters", []) if each["in"] == "query"]
        query = {each["name"]: values[each["name"]] for each in asked if each.get("required")}
        paths = {route.format(**values, node=node["id"]) for node in nodes}
        replies = [server.http.get(server.url + path, params=query) for path in paths]
        for reply in replies:
            if reply.headers["content-type"] == "application/json" and (rest := reply.json().get("next")):
                replies.append(server.http.get(rest))
        assert any(reply.is_success for reply in replies), (route, replies[0].text)
        yield route, " ".join(reply.text for reply in replies)


def until_the_end(socket, run):
    frames = [socket.recv(60)]
    while not (run.id in frames[-1] and run["finishedAt"] in frames[-1]):
        frames.append(socket.recv(60))
    return " ".join(frames)


def what_is_stored(pullcord):
    if url := pullcord.settings.get("DATABASE_URL"):
        yield "the dump", subprocess.run([program("pg_dump"), url], capture_output=True, check=True).stdout
    # With the server's log, and SQLite's free pages and write-ahead log.
    for path in pullcord.folder.rglob("*"):
        if path.is_file():
            yield path.name, path.read_bytes()


def leaks(found):
    starts = [marker[:18] for marker in (STORED, PATCHED, GIVEN)]
    spellings = "|".join(form for start in starts for form in (start, encoded(start), start.encode().hex()))
    matches = {place: re.search(spellings, text) for place, text in found.items()}
    return {place: found[place][max(0, at.start() - 150) : at.end()] for place, at in matches.items() if at}


@pytest.mark.parametrize("shared", ["sqlite", "postgresql"], indirect=True)
def test_no_secret_is_shown_sent_logged_or_stored_in_the_clear(shared, site, namespace, kubectl):
    document, attempts = indiscreet(f"http://localhost:{site.server_port}")
    site.bodies[f"/?{GIVEN}"] = f"{STORED} {GIVEN}"
    query, found = {"namespace": namespace, "p": f"password={GIVEN}"}, {}
    shared.http.post(
        "users", json={"name": "test", "password": secrets.token_hex(), "roles": {"*": "viewer"}}
    )
    refused = workflow(step("main", "Suspend", deadline=PASSWORD), parameters=PARAMETERS)
    for number, each in enumerate(
        [document, refused, {**refused, "spec": {**refused["spec"], "timeout": PASSWORD}}]
    ):
        for route in ("validate", "plan", "workflows", *(["runs"] if number else [])):
            found[f"POST {route} {number}"] = shared.http.post(route, json=each, params=query).text

    with Caller(shared, shared.token).listen("runs") as summaries:
        run = shared.submit(document, namespace, password=GIVEN)
        asking = run.until("ask", phase="Running")
        kubectl("patch", "configmap", "settings", "--patch", '{"data": {"text": "drifted"}}')
        wait_for(lambda: run.all("events", type="drift"), what="the repair")
        found |= {f"{route}, under way": text for route, text in every_reply(run, namespace)}
        found["rejection"] = run.post(f"nodes/{asking['id']}/reject").text
        run.ends("Failed")
        found["summaries"] = until_the_end(summaries, run)
    with Caller(shared, shared.token).listen(f"runs/{run.id}") as events:
        found["events"] = until_the_end(events, run)
    found |= dict(every_reply(run, namespace))
    found["history"] = kubectl("get", "controllerrevisions", "--output=json")

    def deliveries():
        return [
            each["body"] for each in site.requests if each["path"] == "/hook" and run.id[:8] in each["body"]
        ]

    wait_for(lambda: len(deliveries()) >= 4, what="both webhooks, for the approval and for the end")
    found["webhooks"] = " ".join(deliveries())
    found |= {place: content.decode("latin-1") for place, content in what_is_stored(shared.pullcord)}

    assert leaks(found) == {}
    assert leaks({"where it belongs": kubectl("get", "secret", "login", "--output=json")})
    assert [name for name in attempts if run.node(name)["phase"] != "Failed"] == ["echo"]
    assert run.node("echo")["outputs"] == {"all": "*** *** *** ***"}
    assert kubectl.json("get", "secret", "login")["data"] == {
        "key": encoded(STORED),
        "password": encoded(GIVEN),
    }
    assert shared.http.delete(f"workflows/{namespace}/test").status_code == 202


@pytest.mark.parametrize("shared", ["sqlite"], indirect=True)
def test_a_shared_server_holds_even_an_admin_to_its_allow_list(shared, namespace):
    with Site() as site:
        listed, other = f"http://localhost:{site.server_port}", site.url
        site.statuses["/moved"], site.locations["/moved"] = 307, f"{other}/behind"
        calls = {
            "listed": {"http": {"url": f"{listed}/listed"}},
            "other": {"http": {"url": f"{other}/other"}},
            "moved": {"http": {"url": f"{listed}/moved"}},
            "no-way-back": {"http": {"url": f"{listed}/do"}, "undo": {"http": {"url": f"{other}/undo"}}},
        }
        steps = [step(name, "Call", call=call) for name, call in calls.items()]
        main = parallel("main", *calls, continueOnFailure=True)

        run = shared.submit(workflow(main, *steps, name="calls"), namespace).ends("Failed")

        assert sorted(site.paths) == ["/listed", "/moved"]
    assert [run.node(name)["reason"] for name in ("other", "no-way-back")] == ["NotAllowed"] * 2
    assert "PULLCORD_ALLOWED_ADDRESSES" in run.node("other")["message"]
    assert "status 307" in run.node("moved")["message"]

import json
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.product import ROOT, Run
from tests.support.workflows import (
    apply,
    config_map,
    deployment,
    serial,
    step,
    suspend,
    target,
    task,
    workflow,
)

BRIEF = workflow(suspend("main", "10ms"))


def test_the_link_signs_one_browser_in_and_writes_need_the_csrf_token(pullcord, namespace):
    server = pullcord.serve()
    with httpx.Client(base_url=server.url, timeout=90, trust_env=False) as browser:
        assert browser.get(server.link).headers["Location"] == "/"
        csrf = {"X-CSRFToken": browser.cookies["pullcord_csrf"]}

        assert browser.post(f"/api/v1/runs?namespace={namespace}", json=BRIEF).status_code == 403
        assert (
            browser.post(f"/api/v1/runs?namespace={namespace}", json=BRIEF, headers=csrf).status_code == 201
        )
        assert browser.delete("/api/v1/session", headers=csrf).status_code == 204
        assert browser.get(server.link).headers["Location"] == "/?link=used"
        assert browser.get("/api/v1/runs").status_code == 401


def test_the_body_may_be_the_file_itself(server, namespace):
    query = {"namespace": namespace, "p": "who=you & me"}
    headers = {"Content-Type": "application/yaml"}
    source = (ROOT / "examples/hello.yaml").read_text().encode("utf-16")

    created = server.http.post("runs", content=source, params=query, headers=headers)

    assert (created.status_code, created.json()["parameters"]) == (201, {"who": "you & me"})
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", created.json()["createdAt"])
    Run(server, created.json()["id"]).ends("Succeeded")


def test_a_bad_file_is_a_problem_with_places(server):
    source = json.dumps(workflow(serial("main", "absent")), indent=1)

    refusal = server.http.post("runs", content=source)

    assert (refusal.status_code, refusal.headers["Content-Type"]) == (400, "application/problem+json")
    (error,) = refusal.json()["errors"]
    assert error["path"] == "spec.templates[0].children[0]"
    assert source.splitlines()[error["line"] - 1][error["column"] - 1 :] == '"absent"'
    assert server.http.post("validate", content=source).json()["errors"] == [error]


def test_the_server_never_reads_its_own_disk(server):
    refusal = server.http.post(
        "runs", content=(ROOT / "examples/soak.yaml").read_text().replace("web.yaml", "examples/web.yaml")
    )

    assert refusal.status_code == 400
    assert "files" in refusal.json()["errors"][0]["path"]


@pytest.mark.parametrize(
    ("method", "route", "body", "status", "words"),
    [
        ("GET", "runs/ffffffffffff", None, 404, "no run"),
        ("GET", "runs/", None, 404, "trailing slash"),
        ("GET", "runs?phase=Odd", None, 400, "phase"),
        ("GET", "runs?cursor=x", None, 400, "cursor"),
        ("GET", "runs?search=%00", None, 400, "NUL"),
        ("PUT", "runs", None, 405, "PUT"),
        ("POST", "runs", b"", 400, "no workflow"),
        ("POST", "runs", b"#" * (6 << 20), 400, "PULLCORD_MAX_FILE_BYTES"),
        ("POST", "runs?p=x", json.dumps(BRIEF), 400, "name=value"),
        ("POST", "runs?namespace=../x", json.dumps(BRIEF), 400, "cannot be a namespace"),
        ("POST", "tokens", b"{", 400, "JSON"),
        ("POST", "tokens", b'{"froce": true}', 400, "froce"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_requests_name_their_cause(server, method, route, body, status, words):
    refusal = server.http.request(method, route, content=body)

    assert (refusal.status_code, refusal.json()["status"]) == (status, status)
    assert words in refusal.json()["detail"]


@pytest.mark.parametrize("field", ["workflow", "namespace"])
def test_a_name_that_is_not_unicode_is_refused(server, field):
    body = json.dumps({"workflow": "test", field: "\ud800"})

    refusal = server.http.post("runs", content=body, headers={"Content-Type": "application/json"})

    assert (refusal.status_code, refusal.json()["detail"].partition(":")[0]) == (400, field)


def test_abort_is_accepted_again_until_the_run_has_ended(server, namespace):
    run = server.submit(workflow(suspend("main"), suspend("exit"), onExit="exit"), namespace)

    first, second = run.post("abort", reason="one"), run.post("abort", reason="two")

    assert (first.status_code, second.status_code, second.json()["abort"]["reason"]) == (202, 202, "one")
    assert run.get(wait="100ms")["finishedAt"] is None
    assert run.abort(force=True).ends("Aborted").post("abort").status_code == 409


def test_one_idempotency_key_makes_one_run(server, namespace):
    def post(_):
        return server.http.post(
            f"runs?namespace={namespace}", json=BRIEF, headers={"Idempotency-Key": namespace}
        )

    with ThreadPoolExecutor(20) as pool:
        answered = {reply.json()["id"] for reply in pool.map(post, range(20))}

    (made,) = server.http.get("runs", params={"namespace": namespace}).json()["results"]
    assert answered == {made["id"]}


def test_a_key_that_comes_with_another_request_gives_the_first_run_and_says_so(server, namespace):
    def post(source=BRIEF, **query):
        key = {"Idempotency-Key": namespace}
        reply = server.http.post("runs", json=source, params={"namespace": namespace, **query}, headers=key)
        assert reply.status_code == 201, reply.text
        return reply.json()["id"], reply.headers.get("Idempotency-Mismatch"), "notice" in reply.json()

    first, *flags = post()

    assert flags == [None, False]
    assert post(workflow(suspend("main", "20ms"))) == post(strict=True) == (first, "true", True)
    assert post() == (first, None, False)


@pytest.mark.real
def test_one_idempotency_key_makes_one_exploration(server, namespace):
    # It waits at the gate, before anything is deployed.
    gated = workflow(serial("main", "gate", "web"), step("gate", "Approval"), apply("web", deployment("web")))
    body = {"manifests": json.dumps(gated), "namespace": namespace, "urls": ["http://web/"]}

    def post(rate):
        return server.http.post("explorations", json={**body, "rate": rate}, headers={"Idempotency-Key": "a"})

    with ThreadPoolExecutor(3) as pool:
        replies = [*pool.map(post, [5, 5, 5]), post(6)]

    (made,) = {reply.raise_for_status().json()["id"] for reply in replies}
    assert [reply.headers.get("Idempotency-Mismatch") for reply in replies] == [None, None, None, "true"]
    server.http.post(f"explorations/{made}/abort").raise_for_status()


def test_validation_gives_parameters_as_text_and_no_secret(server, namespace):
    parameters = [
        {"name": "big", "type": "integer", "default": 2**60 + 1},
        {"name": "on", "type": "boolean"},
        {"name": "password", "secret": True, "default": "hunter2", "enum": ["hunter2"]},
    ]
    body = {"source": json.dumps(workflow(suspend("main"), parameters=parameters)), "namespace": namespace}

    read = server.http.post("validate", json=body).json()["parameters"]

    assert [(each["required"], each["default"], each["choices"]) for each in read] == [
        (False, "1152921504606846977", None),
        (True, None, ["true", "false"]),
        (False, None, None),
    ]
    server.http.post("workflows", json={**body, "parameters": {"on": "true"}}).raise_for_status()
    stored = server.http.post("validate", json={"workflow": "test", "namespace": namespace})
    assert stored.json() == {"valid": True, "errors": []}


def test_lists_page_without_gaps_and_revisions_follow_content(server, namespace):
    other = workflow(suspend("main", "20ms"))
    runs = [server.submit(source, namespace).ends("Succeeded") for source in (BRIEF, other, BRIEF)]

    first = server.http.get("runs", params={"namespace": namespace, "limit": 2}).json()
    second = server.http.get(first["next"]).json()

    listed = [(run["id"], run["revision"]) for run in first["results"] + second["results"]]
    assert (listed, second["next"]) == ([(runs[2].id, 1), (runs[1].id, 2), (runs[0].id, 1)], None)
    assert runs[0].all("events", limit=2) == runs[0].all("events")


def test_an_overview_begins_each_list_and_leads_on_to_its_route(server, namespace):
    settings = config_map("settings")
    check = {"type": "Resource", "resource": {"target": target(settings)}}
    source = workflow(
        serial("main", "settings", "check", "check", "work", "work"),
        apply("settings", settings),
        step("check", "StatusCheck", statusCheck=check),
        task("work"),
    )
    run = server.submit(source, namespace).ends("Succeeded")

    overview = server.http.get(f"runs/{run.id[:8]}/overview?limit=1").json()

    assert overview.pop("run") == run.get()
    assert overview == {route: run.get(route, limit=1) for route in ("nodes", "jobs", "probes")}
    assert all(page["results"] and page["next"] for page in overview.values())

from tests.access.test_table import TABLE
from tests.support.access import PASSWORD, Caller, unique
from tests.support.product import Run
from tests.support.workflows import suspend, workflow
from workflows_app.core.base.moments import parse_moment
from workflows_app.services.access.summaries import SUMMARIES


def entries(server, **filters):
    return server.http.get("audit", params=filters).json()["results"]


def test_changes_and_refusals_are_recorded_and_reads_are_not(server, namespace):
    operator, viewer = (Caller.with_roles(server, {namespace: role}) for role in ("operator", "viewer"))
    source = workflow(suspend("main"), parameters=[{"name": "key", "secret": True}])
    query = {"namespace": namespace, "p": "key=the marker"}

    operator.post("validate", params=query, json=source)
    run = Run(server, operator.post("runs", params=query, json=source).json()["id"])
    viewer.get(f"runs/{run.id}")
    viewer.post(f"runs/{run.id}/abort")
    operator.delete(f"runs/{run.id[:8]}")
    operator.post(f"runs/{run.id[:8]}/abort")

    found = entries(server, namespace=namespace)
    assert [(each["actor"], each["action"], each["outcome"], each["status"]) for each in found] == [
        (operator.name, "POST runs/{id}/abort", "done", 202),
        (operator.name, "DELETE runs/{id}", "failed", 409),
        (viewer.name, "POST runs/{id}/abort", "denied", 403),
        (operator.name, "POST runs", "done", 201),
    ]
    assert {(each["target"], each["via"], each["address"]) for each in found} == {
        (run.id, "token", "127.0.0.1")
    }
    assert "needs the role operator" in found[2]["detail"]
    assert "marker" not in str(found)

    assert entries(server, target=run.id[:8], action="abort", outcome="done") == found[:1]
    assert entries(server, search=f"START {namespace} {operator.name}") == found[3:]
    assert entries(server, actor=viewer.name, since="2020-01-01T00:00:00Z") == found[2:3]
    assert entries(server, actor=viewer.name, until="2020-01-01T00:00:00Z") == []
    assert entries(server, actor=viewer.name, since="2200-01-01T00:00:00Z") == []
    printed = server.cli("audit", "-n", namespace, "--since", "1d", "--limit", "3").stdout.splitlines()
    assert [line.split()[1] for line in printed] == ["ACTOR", operator.name, operator.name, viewer.name]


def test_sign_ins_are_recorded_but_not_a_name_that_may_be_a_password(server):
    name, mistyped, browser = unique("user"), unique("password"), Caller(server)
    browser.headers["X-Forwarded-For"] = "127.0.0.6"
    server.http.post("users", json={"name": name, "password": PASSWORD, "roles": {}})

    for given, password in ((mistyped, name), (name, "wrong"), (name, PASSWORD)):
        browser.sign_in(name=given, password=password)

    found = [each for each in entries(server, action="login") if each["address"] == "127.0.0.6"]
    assert [(each["actor"], each["via"], each["target"], each["outcome"]) for each in found] == [
        (name, "password", name, "done"),
        ("", "anonymous", name, "denied"),
        ("", "anonymous", "", "denied"),
    ]


def test_a_stranger_cannot_fill_the_log(server):
    stranger, name = Caller(server), unique("flood")
    stranger.headers["X-Forwarded-For"] = "127.0.0.7"

    for _ in range(80):
        stranger.delete(f"users/{name}")

    moments = sorted(parse_moment(each["at"]) for each in entries(server, target=name))
    assert len(moments) >= 60
    assert all(later - earlier > 59 for earlier, later in zip(moments, moments[60:], strict=False))


def test_every_action_has_words_to_find_it_by():
    only_checks = ("POST validate", "POST plan", "POST convert", "POST explorations/plan")
    changing = {route for route in TABLE if route.split()[0] in ("POST", "PUT", "PATCH", "DELETE")}

    assert changing - {*only_checks, *SUMMARIES} == set()

"""Every route and socket, as each kind of caller."""

import json
import re

import pytest
from websockets.exceptions import InvalidStatus

from tests.convert.files import engine
from tests.support.access import Caller, inside, unique
from tests.support.product import ROOT
from tests.support.workflows import suspend, workflow

CALLERS = ("anonymous", "wrong token", "viewer", "operator", "outsider", "admin")
YES = "the route's own status"
# What each of the callers gets. The outsider is an operator of another namespace.
PUBLIC = (YES, YES, YES, YES, YES, YES)
SIGNED_IN = (401, 401, YES, YES, YES, YES)
READS_RUN = (401, 401, YES, YES, 404, YES)
STEERS_RUN = (401, 401, 403, YES, 404, YES)
READS_NAMESPACE = (401, 401, YES, YES, 403, YES)
OPERATES = (401, 401, 403, YES, 403, YES)
ADMIN = (401, 401, 403, 403, 403, YES)

FILE = workflow(suspend("main", "10ms"), name="table")
SUBMISSION = {"source": json.dumps(FILE), "namespace": "{namespace}"}
# Who may, the status that they get, and the body or query. The run has ended, and nothing has the name.
TABLE = {
    "GET /": (PUBLIC, 200),
    "GET /healthz": (PUBLIC, 200),
    "GET /readyz": (PUBLIC, 200),
    "GET /metrics": (PUBLIC, 200),
    "GET /signin": (PUBLIC, 302),
    "GET /signin/oidc": (PUBLIC, 404),
    "GET /signin/oidc/callback": (PUBLIC, 404),
    "GET openapi.json": (PUBLIC, 200),
    "GET schema/workflow.json": (PUBLIC, 200),
    "GET docs": (PUBLIC, 200),
    "GET docs/{name}": (PUBLIC, 404),
    "GET login": (PUBLIC, 200),
    "POST login": (PUBLIC, 204, {"token": "{token}"}),
    "GET session": (SIGNED_IN, 200),
    "DELETE session": (SIGNED_IN, 204),
    "PUT session/password": (SIGNED_IN, 409, {"current": "old", "new": "new"}),
    "GET step-types": (SIGNED_IN, 200),
    "GET faults": (SIGNED_IN, 200),
    "GET status": (SIGNED_IN, 200),
    "GET runs": (SIGNED_IN, 200, {"limit": 1}),
    "POST runs": (OPERATES, 201, SUBMISSION),
    "POST validate": (OPERATES, 200, SUBMISSION),
    "POST convert": ((401, 401, 403, YES, YES, YES), 200, {"source": json.dumps(engine("pod-delete"))}),
    "POST plan": (OPERATES, 200, SUBMISSION),
    "GET comparison": (READS_RUN, 200, {"runs": "{id}"}),
    "GET runs/{id}": (READS_RUN, 200),
    "DELETE runs/{id}": (STEERS_RUN, 204),
    **{
        f"GET runs/{{id}}/{part}": (READS_RUN, 200)
        for part in ("nodes", "jobs", "probes", "loads", "resources", "events", "logs", "receipt")
    },
    "GET runs/{id}/overview": (READS_RUN, 200),
    "GET runs/{id}/artifacts": (READS_RUN, 200),
    "GET runs/{id}/artifacts.tar": (READS_RUN, 200),
    "GET runs/{id}/artifacts/{number}": (READS_RUN, 404),
    "GET runs/{id}/logs/tail": (READS_RUN, 200),
    "GET runs/{id}/nodes/{node}/manifest": (READS_RUN, 200),
    "GET runs/{id}/nodes/{node}/cluster-events": (READS_RUN, 200),
    "GET runs/{id}/junit.xml": (READS_RUN, 200),
    "GET runs/{id}/report.html": (READS_RUN, 200),
    "POST runs/{id}/abort": (STEERS_RUN, 409),
    "POST runs/{id}/pause": (STEERS_RUN, 409),
    "POST runs/{id}/resume": (STEERS_RUN, 409),
    "POST runs/{id}/rerun": (STEERS_RUN, 201),
    "POST runs/{id}/nodes/{node}/approve": (STEERS_RUN, 409),
    "POST runs/{id}/nodes/{node}/reject": (STEERS_RUN, 409),
    "POST runs/{id}/cleanup/retry": (STEERS_RUN, 409),
    "POST runs/{id}/cleanup/abandon": (STEERS_RUN, 409, {"kind": "Pod", "name": "absent"}),
    "GET explorations": (SIGNED_IN, 200, {"limit": 1}),
    "POST explorations": (OPERATES, 400, {"namespace": "{namespace}"}),
    "POST explorations/plan": (OPERATES, 200, {"namespace": "{namespace}", "urls": ["http://web/"]}),
    **{f"GET explorations/{{id}}{part}": (READS_RUN, 200) for part in ("", "/junit.xml", "/report.html")},
    "POST explorations/{id}/abort": (STEERS_RUN, 202),
    "DELETE explorations/{id}": (STEERS_RUN, 204),
    "GET workflows": (SIGNED_IN, 200, {"limit": 1}),
    "POST workflows": (OPERATES, 200, SUBMISSION),
    "GET workflows/{namespace}/{name}": (READS_NAMESPACE, 200),
    "DELETE workflows/{namespace}/{name}": (OPERATES, 202),
    "GET workflows/{namespace}/{name}/revisions": (READS_NAMESPACE, 200),
    "GET workflows/{namespace}/{name}/revisions/{number}": (READS_NAMESPACE, 200),
    "GET workflows/{namespace}/{name}/diff": (READS_NAMESPACE, 200, {"from": 1}),
    "GET workflows/{namespace}/{name}/trackers": (READS_NAMESPACE, 200),
    "GET workflows/{namespace}/{name}/drift": (READS_NAMESPACE, 200),
    "POST workflows/{namespace}/{name}/rollback": (OPERATES, 201, {"revision": 1}),
    "GET charts/{namespace}/{name}": (READS_NAMESPACE, 200),
    "POST charts/lookup": (OPERATES, 200, {"apiVersion": "v1", "kind": "Secret", "namespace": "{namespace}"}),
    "GET queues": (SIGNED_IN, 200),
    "GET queues/{name}": (SIGNED_IN, 404),
    "PUT queues/{name}": (ADMIN, 400, {"quota": {"cpus": 1}}),
    "DELETE queues/{name}": (ADMIN, 404),
    "GET halt": (SIGNED_IN, 200),
    "POST halt": (ADMIN, 400, {"reason": ["other tests need this server"]}),
    "DELETE halt": (ADMIN, 200),
    "POST gc": (ADMIN, 400, {"dryRun": "perhaps"}),
    "GET tokens": (ADMIN, 200),
    "POST tokens": (ADMIN, 201, {"name": "table-made", "roles": {"*": "admin"}}),
    "DELETE tokens/{name}": (ADMIN, 404),
    "GET users": (ADMIN, 200),
    "POST users": (ADMIN, 400, {"name": "table", "password": "short", "roles": {}}),
    "GET users/{name}": (ADMIN, 404),
    "PATCH users/{name}": (ADMIN, 404),
    "DELETE users/{name}": (ADMIN, 404),
    "GET webhooks/deliveries": (ADMIN, 200),
    "GET audit": (ADMIN, 200),
    "SOCKET /ws/v1/runs": ((403, 403, YES, YES, YES, YES), 101),
    "SOCKET /ws/v1/runs/{id}": ((403, 403, YES, YES, 403, YES), 101),
    "SOCKET /ws/v1/explorations/{id}": ((403, 403, YES, YES, 403, YES), 101),
}


@pytest.fixture(scope="module")
def routes(server):
    return inside(server.pullcord.settings, "-m", "tests.access.routes")


def test_the_table_has_every_route(routes):
    assert sorted(routes) == sorted(TABLE)


def test_the_manual_has_every_route_of_the_api(routes):
    manual = (ROOT / "docs/api.md").read_text()

    assert [route for route in routes if f"`{route.removeprefix('SOCKET ')}`" not in manual] == []


def status_of(caller, route, values, fields=None):
    def filled(text):
        return re.sub(r"{(\w+)}", lambda match: values[match[1]], text)

    method, path = filled(route).split()
    if method == "SOCKET":
        try:
            with caller.listen(path.removeprefix("/ws/v1/")):
                return 101
        except InvalidStatus as refusal:
            return refusal.response.status_code
    if path == "login":
        caller.allow_writes()
    given = {"params" if method == "GET" else "json": json.loads(filled(json.dumps(fields)))}
    reply = caller.request(method, caller.server.url + path if path.startswith("/") else path, **given)
    caller.cookies.clear()
    return reply.status_code


def test_each_caller_gets_what_the_table_says(server, namespace):
    callers = [
        Caller(server),
        Caller(server, "pc_wrong"),
        Caller.with_roles(server, {namespace: "viewer"}),
        Caller.with_roles(server, {namespace: "operator"}),
        Caller.with_roles(server, {f"{namespace}-other": "operator"}),
        Caller.with_roles(server, {"*": "admin"}),
    ]

    for caller in callers:  # the audit log takes only so many refusals of strangers from one address
        caller.headers["X-Forwarded-For"] = "127.0.0.5"

    def scene(name):
        run = server.submit({**FILE, "metadata": {"name": name}}, namespace).ends("Succeeded")
        same = {"namespace": namespace, "node": "1", "number": "1", "token": server.token}
        return {**same, "id": run.id, "name": name}

    lasting, got, wanted = scene("table"), {}, {}
    explorations = inside(server.pullcord.settings, "-m", "tests.explore.stored", namespace, "3")
    for route, (answers, status, *fields) in TABLE.items():
        for who, caller, answer in zip(CALLERS, callers, answers, strict=True):
            uses_it_up = answer is YES and route.startswith(("DELETE runs", "DELETE workflows"))
            values = scene(unique("t")) if uses_it_up else lasting
            if "explorations/" in route:
                is_deleted = answer is YES and route.startswith("DELETE")
                values = {**values, "id": explorations.pop() if is_deleted else explorations[0]}
            got[route, who] = status_of(caller, route, values, *fields)
            wanted[route, who] = status if answer is YES else answer

    assert {case: (got[case], wanted[case]) for case in got if got[case] != wanted[case]} == {}

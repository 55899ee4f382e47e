import json

import pytest

from tests.support.access import Caller, unique
from tests.support.jobs import pod_set, queue_job
from tests.support.waiting import wait_for
from tests.support.workflows import FOREVER, suspend, workflow
from workflows_app.core.access.principal import Principal, Role, parse_group_roles

BRIEF = workflow(suspend("main", "10ms"))


@pytest.fixture
def outsider(server):
    return Caller.with_roles(server, {unique("elsewhere"): "operator"})


@pytest.mark.parametrize(
    ("roles", "role", "namespace", "may"),
    [
        ({}, "viewer", "shop", False),
        ({"shop": "viewer"}, "operator", "shop", False),
        ({"shop": "operator"}, "viewer", "shop", True),
        ({"shop": "operator"}, "viewer", "shop-2", False),
        ({"shop": "admin"}, "admin", "*", False),
        ({"*": "operator", "shop": "viewer"}, "operator", "shop", True),
    ],
)
def test_a_role_includes_the_lesser_ones_and_holds_only_where_it_was_given(roles, role, namespace, may):
    assert Principal(name="someone", roles=roles).may(Role(role), namespace) is may


def test_a_group_gets_its_strongest_role_in_each_namespace():
    entries = ["dev=operator:shop", "dev=viewer:shop", "dev = viewer", "cn=sre=admin"]

    assert parse_group_roles(entries) == {
        "dev": {"*": "viewer", "shop": "operator"},
        "cn=sre": {"*": "admin"},
    }


@pytest.mark.parametrize("entry", ["admin", "=admin", "dev=root", "dev=admin:", "dev=viewer:Shop"])
def test_a_bad_mapping_is_named(entry):
    with pytest.raises(ValueError, match=entry):
        parse_group_roles([entry])


def test_to_an_outsider_a_run_is_like_one_that_does_not_exist(server, namespace, outsider):
    runs = {}
    while (run := server.submit(BRIEF, namespace)).id[0] not in runs:
        runs[run.id[0]] = run
    prefix = run.id[0]
    assert "Several runs" in server.http.get(f"runs/{prefix}").text

    hidden = [outsider.get(route) for route in (f"runs/{prefix}", f"comparison?runs={prefix}")]
    hidden.append(outsider.post(f"runs/{prefix}/abort"))
    lists = [outsider.get(route).json()["results"] for route in ("runs", "workflows")]
    lists.append(outsider.get("runs", params={"namespace": namespace}).json()["results"])

    assert {(reply.status_code, reply.json()["detail"]) for reply in hidden} == {
        (404, f"There is no run whose id starts with '{prefix}'.")
    }
    assert lists == [[], [], []]


def test_a_prefix_need_only_be_unique_among_the_runs_in_sight(server, namespace):
    own = server.submit(BRIEF, namespace)
    viewer = Caller.with_roles(server, {namespace: "viewer"})

    assert viewer.get(f"runs/{own.id[0]}").json()["id"] == own.id
    assert [run["id"] for run in viewer.get("runs").json()["results"]] == [own.id]
    assert [each["namespace"] for each in viewer.get("workflows").json()["results"]] == [namespace]


def test_a_run_in_a_namespace_of_its_own_belongs_to_the_one_it_was_submitted_to(server, namespace):
    operator = Caller.with_roles(server, {namespace: "operator"})

    run = operator.post(
        f"runs?namespace={namespace}", json=workflow(suspend("main"), ephemeralNamespace=True)
    )

    assert run.json()["namespace"] != namespace
    assert operator.post(f"runs/{run.json()['id']}/abort").status_code == 202


def test_no_way_of_naming_a_namespace_gets_an_outsider_in(server, namespace, outsider):
    server.submit(BRIEF, namespace)
    own = next(iter(outsider.get("session").json()["roles"]))
    in_the_file = {**BRIEF, "metadata": {"name": "test", "namespace": namespace}}
    attempts = [
        ("", in_the_file),
        ("", BRIEF),
        (f"?namespace={namespace}", {"source": json.dumps(BRIEF), "namespace": own}),
        ("", {"workflow": "test", "namespace": namespace}),
        ("", {"workflow": "absent", "namespace": namespace}),
        ("", {"workflow": "absent"}),
    ]

    for route in ("runs", "validate", "plan", "workflows"):
        replies = [outsider.post(route + query, json=body) for query, body in attempts]
        assert [reply.status_code for reply in replies] == [403] * len(attempts), route
    assert replies[0].json()["detail"] == (
        f"This needs the role operator in the namespace '{namespace}'; {outsider.name} has operator:{own}."
    )


def test_an_idempotency_key_or_a_baseline_gives_no_run_of_another_namespace(server, namespace):
    key = {"Idempotency-Key": namespace}
    theirs = server.http.post("runs?namespace=default", json=BRIEF, headers=key).json()["id"]
    namesake = Caller.with_roles(server, {namespace: "operator"}, name="tester")

    own = namesake.post(f"runs?namespace={namespace}", json=BRIEF, headers=key)
    compared = namesake.post(f"runs?namespace={namespace}&baseline={theirs}", json=BRIEF)

    assert (own.json()["namespace"], compared.status_code) == (namespace, 404)


def test_a_queue_counts_every_job_but_names_only_those_in_sight(server, namespace, outsider):
    queue = f"queues/{namespace}"
    server.http.put(queue, json={})
    run = server.submit(workflow(queue_job(pod_set(1, FOREVER), queue=namespace)), namespace)
    viewer = Caller.with_roles(server, {namespace: "viewer"})

    (job,) = wait_for(lambda: viewer.get(queue).json()["jobs"], what="the job in its queue")
    seen, listed = outsider.get(queue).json(), outsider.get("queues").json()["results"]

    assert (job["run"], seen["jobs"], seen["demand"]["jobs"]) == (run.id, [], 1)
    assert not any(each["jobs"] for each in listed)
    run.abort().ends("Aborted")
    server.http.delete(queue)


def test_the_socket_of_runs_tells_only_of_those_in_sight_also_when_they_are_deleted(server, namespace):
    with Caller.with_roles(server, {namespace: "viewer"}).listen("runs") as socket:
        other, own = (server.submit(BRIEF, where).ends("Succeeded") for where in ("default", namespace))
        frames = [json.loads(socket.recv(30))]
        for run in (other, own):
            assert server.http.delete(f"runs/{run.id}").status_code == 204
        while frames[-1]["type"] != "deleted":
            frames.append(json.loads(socket.recv(30)))

    assert {(frame["type"], frame["data"]["id"]) for frame in frames} == {
        ("run", own.id),
        ("deleted", own.id),
    }

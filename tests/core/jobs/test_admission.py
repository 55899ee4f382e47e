from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workflows_app.core.access.principal import Principal
from workflows_app.core.queues.admission import Entry, Policy, admit
from workflows_app.core.queues.eligibility import constraints_of, may_run_on
from workflows_app.core.queues.preemption import fewest
from workflows_app.core.queues.room import POD_SET, TICKET, Room, Shape

_arrivals = count()


def job(name, cpu, replicas=1, queue="q", on=None, **fields):
    constraints = {"nodeName": on}
    shape = Shape(name="pods", replicas=replicas, request={"cpu": cpu * 1000}, constraints=constraints)
    return Entry(ticket=name, shapes=[shape], queue=queue, queued_at=next(_arrivals), **fields)


def held(name, cpu, **fields):
    return job(name, cpu, state="admitted", **fields)


def node(name, cpu=4, ready="True", labels=None, **spec):
    status = {"allocatable": {"cpu": cpu, "pods": 9}, "conditions": [{"type": "Ready", "status": ready}]}
    return {"metadata": {"name": name, "labels": labels}, "spec": spec, "status": status}


def pod(on, cpu, ticket=None, phase="Running"):
    return {
        "metadata": {"labels": {TICKET: ticket, POD_SET: "pods"} if ticket else {}},
        "spec": {"nodeName": on, "containers": [{"resources": {"requests": {"cpu": cpu}}}]},
        "status": {"phase": phase},
    }


def decided(entries, quota=None, room=None, **settings):
    policy = Policy({"cpu": quota * 1000} if quota else {}, **settings)
    after = admit(entries, {"q": policy, "other": Policy()}, room)
    return {entry.ticket: entry.reason or entry.state.value for entry in after}


def test_higher_priority_goes_first_and_then_the_oldest():
    after = decided([job("old", 2), job("new", 2), job("urgent", 2, priority=1)], quota=4)

    assert after == {"old": "admitted", "new": "WaitingForQuota", "urgent": "admitted"}


@pytest.mark.parametrize(("home", "fate"), [("shop", "Preempted"), ("bank", "admitted")])
def test_an_operators_job_preempts_only_in_their_own_namespaces(home, fate):
    urgent = job("urgent", 4, priority=1, submitter=Principal(name="olga", roles={"shop": "operator"}))

    assert decided([held("lesser", 4, home=home), urgent], quota=4, preemption=True)["lesser"] == fate


def test_a_job_beyond_the_quota_is_refused_and_holds_nobody_back():
    after = decided([job("huge", 1, replicas=5), job("fits", 4)], quota=4, max_overtakes=0)

    assert after == {"huge": "NeverFits", "fits": "admitted"}


@pytest.mark.parametrize("overtakes", [0, 1, 3])
def test_a_blocked_job_is_overtaken_only_so_often(overtakes):
    entries = [held("a", 1), job("large", 10), *(job(f"small-{n}", 1) for n in range(5))]

    after = list(decided(entries, quota=10, max_overtakes=overtakes).values())[2:]

    assert after == ["admitted"] * overtakes + ["WaitingForTurn"] * (5 - overtakes)


def test_a_job_short_of_room_holds_back_other_queues_only_on_its_own_nodes():
    room = Room([node("a"), node("b")], [pod("a", 1, "first")])
    entries = [held("first", 1), job("large", 4, on="a")]
    entries += [job(f"on-{name}", 1, queue="other", on=name) for name in "ab"]

    after = decided(entries, room=room, max_overtakes=0)

    assert list(after.values()) == ["admitted", "WaitingForRoom", "WaitingForTurn", "admitted"]


@pytest.mark.parametrize(
    ("pods", "holders", "fits"),
    [
        ([], [], True),
        ([pod("a", 2), pod("b", 1)], [], False),
        ([pod("a", 2, phase="Succeeded"), pod(None, 4)], [], True),
        ([], [held("not-yet-bound", 2)], False),
        ([pod("a", 1, "bound"), pod("b", 1, "bound")], [held("bound", 1, replicas=2)], True),
        ([pod("a", 4, "done", "Succeeded")], [held("done", 4)], True),
    ],
)
def test_each_pod_must_fit_one_node_beside_what_runs_or_is_reserved(pods, holders, fits):
    room = Room([node("a"), node("b"), node("down", 64, ready="Unknown")], pods)

    after = decided([*holders, job("new", 3, replicas=2)], room=room)

    assert after["new"] == ("admitted" if fits else "WaitingForRoom")


@pytest.mark.parametrize(
    ("holders", "needs", "victims"),
    [
        ([held("a", 1), held("b", 1), held("c", 4)], 2, ["c"]),
        ([held("old", 3), held("new", 3)], 2, ["new"]),
        ([held("lowest", 3, priority=-1), held("new", 3)], 2, ["lowest"]),
        ([held("a", 2), held("b", 2), held("c", 2)], 3, ["b", "c"]),
        ([held("equal", 4, priority=5), held("low", 2)], 3, []),
        ([job("going", 3, state="leaving"), held("low", 3)], 3, []),
    ],
)
def test_the_fewest_are_preempted_and_only_if_that_makes_room(holders, needs, victims):
    entries = [*holders, job("urgent", needs, priority=5)]

    after = decided(entries, quota=6, preemption=True)

    assert [name for name, reason in after.items() if reason == "Preempted"] == victims
    assert "Preempted" not in decided(entries, quota=6).values()


def test_preemption_frees_the_node_that_is_needed_and_keeps_it_for_the_preemptor():
    room = Room([node("a"), node("b")], [pod("a", 2, "here"), pod("b", 2, "there")])
    entries = [held("here", 2), held("there", 2), job("urgent", 4, on="a", priority=1), job("small", 1)]

    after = decided(entries, room=room, preemption=True)

    assert list(after.values()) == ["Preempted", "admitted", "MakingRoom", "WaitingForTurn"]


@given(st.lists(st.integers(1, 9), max_size=10), st.integers(0, 50))
def test_no_smaller_set_of_victims_would_do(sizes, wanted):
    largest = sorted(sizes, reverse=True)
    least = next((number for number in range(len(sizes) + 1) if sum(largest[:number]) >= wanted), None)

    victims = fewest(sizes, lambda chosen: sum(chosen) >= wanted)

    assert (victims if victims is None else len(victims)) == least


@given(
    st.lists(st.tuples(st.integers(1, 4), st.integers(1, 2), st.integers(0, 2)), max_size=15), st.randoms()
)
def test_the_quota_is_never_exceeded_and_every_job_gets_its_turn(jobs, random):
    arriving = [job(str(n), cpu, replicas, priority=level) for n, (cpu, replicas, level) in enumerate(jobs)]
    policies, entries = {"q": Policy({"cpu": 8000}, preemption=True, max_overtakes=2)}, []
    while arriving or entries:
        entries = admit(entries + [arriving.pop(0) for _ in arriving[:2]], policies, None)
        holders = [entry for entry in entries if entry.state.holds_quota]
        assert 0 < sum(entry.demand["cpu"] for entry in holders) <= 8000
        assert all(entry.overtaken <= 2 for entry in entries)
        entries.remove(ended := random.choice(holders))
        if ended.state == "preempted":
            entries.append(Entry(**ended.model_dump(exclude={"state"})))


def requiring(*terms):
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": list(terms)}}
    return {"affinity": {"nodeAffinity": required}}


def expression(key, operator, *values, field="matchExpressions"):
    return {field: [{"key": key, "operator": operator, "values": list(values)}]}


TAINT = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}


@pytest.mark.parametrize(
    ("spec", "node_spec", "allowed"),
    [
        ({"nodeSelector": {"cores": "8"}}, {}, True),
        ({"nodeSelector": {"cores": "4"}}, {}, False),
        (requiring(expression("cores", "Gt", "7")), {}, True),
        (requiring(expression("cores", "Lt", "8")), {}, False),
        (requiring(expression("zone", "NotIn", "a")), {}, True),
        (requiring(expression("zone", "Exists"), expression("cores", "In", "8")), {}, True),
        (requiring(expression("cores", "DoesNotExist")), {}, False),
        (requiring(expression("metadata.name", "In", "b", field="matchFields")), {}, False),
        (requiring({}), {}, False),
        ({}, {"unschedulable": True}, False),
        ({}, {"taints": [TAINT]}, False),
        ({}, {"taints": [TAINT | {"effect": "PreferNoSchedule"}]}, True),
        ({"nodeName": "a"}, {"taints": [TAINT]}, True),
        ({"tolerations": [{"key": "gpu", "value": "yes"}]}, {"taints": [TAINT]}, True),
        ({"tolerations": [{"key": "gpu", "value": "no"}]}, {"taints": [TAINT]}, False),
        ({"tolerations": [{"operator": "Exists"}]}, {"taints": [TAINT], "unschedulable": True}, True),
        ({"tolerations": [{"operator": "Exists", "effect": "NoExecute"}]}, {"taints": [TAINT]}, False),
    ],
)
def test_selectors_and_taints(spec, node_spec, allowed):
    assert may_run_on(constraints_of(spec), node("a", labels={"cores": "8"}, **node_spec)) is allowed

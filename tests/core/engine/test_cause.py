"""The step that is named as the cause of a run's ending."""

import pytest

from tests.support.simulation import Simulation
from tests.support.workflows import dag, http_check, parallel, serial, suspend, task, workflow
from workflows_app.core.results import cause

ABORTING = {"check": {"mode": "Continuous"}, "abortWithStatusCheck": True, "background": True}


def failing(name, seconds=1, **fields):
    return task(name, seconds, exit_code=1, **fields)


def named(*templates, probes=lambda elapsed: 200, **spec):
    """The node, and its name."""
    ended = Simulation(workflow(*templates, **spec), probes).finish()
    run, nodes = ended.run, ended.store.nodes
    shown = [{**vars(node), "id": node.number, "onExit": node.on_exit} for node in nodes.values()]
    for node in shown:
        node["finishedAt"] = f"{node['finished_at']:.3f}"
    if run.abort:
        found = cause.of_abort(run.abort.model_dump(), shown)
    else:
        found = cause.of_failure(run.reason, run.message, shown)
    assert run.phase != "Succeeded"
    return found and (nodes[found["node"]], found["step"])


@pytest.mark.parametrize(
    ("templates", "spec", "name"),
    [
        ([failing("main")], {}, "main"),
        ([serial("main", "a"), failing("a"), failing("bye")], {"onExit": "bye"}, "a"),
        ([task("main"), serial("bye", "b"), failing("b")], {"onExit": "bye"}, "b"),
        (
            [
                parallel("main", "early", "a", "late", "later", continueOnFailure=True),
                failing("early", 1, allowFailure=True),
                failing("a", 2),
                failing("late", 3, allowFailure=True),
                failing("later", 4),
            ],
            {},
            "a",
        ),
        ([dag("main", True, a=[], b=["a"], c=[]), failing("a"), task("b"), failing("c", 3)], {}, "a"),
        ([serial("main", "a"), failing("a", forEach=["x"])], {}, "a [x]"),
        ([serial("main", "a", expect=["false"]), failing("a", allowFailure=True)], {}, "main"),
        ([serial("main", "a", timeout="5s"), suspend("a")], {}, "main"),
        ([serial("main", "a", "b"), failing("a", allowFailure=True), suspend("b")], {"timeout": "9s"}, None),
        ([serial("main", "a", "b"), task("a", 1, system=True), suspend("b")], {}, "a"),
    ],
)
def test_the_step_to_blame(templates, spec, name):
    found = named(*templates, **spec)

    assert (found and found[1]) == name


def test_of_one_template_that_failed_three_times_it_is_the_failure_that_counted():
    templates = serial("main", "try", "real"), serial("try", "a", allowFailure=True), serial("real", "a")

    node, _ = named(*templates, failing("a"), onExit="a")

    assert node.path == "1/3/5/"


def test_of_attempts_it_is_the_last():
    node, _ = named(serial("main", "a"), failing("a", retry={"limit": 2}))

    assert (node.type, node.attempt) == ("Task", 3)


def test_of_a_check_that_ran_twice_it_is_the_one_that_aborted():
    templates = (
        serial("main", "first", "second"),
        serial("first", "check", "short"),
        serial("second", "check", "long"),
    )
    steps = http_check("check", **ABORTING), suspend("short", "30s"), suspend("long")

    node, _ = named(*templates, *steps, probes=lambda elapsed: 200 if elapsed < 100 else 500)

    assert (node.template, node.phase) == ("check", "Failed")

import pytest

from tests.support.simulation import Simulation
from tests.support.workflows import serial, suspend, task, workflow


def run(*templates, **spec):
    return Simulation(workflow(*templates, **spec)).finish()


def seen(result, template):
    return [node.outputs["seen"] for node in result.nodes(template) if node.outputs]


def test_a_step_sees_its_own_iteration_and_the_outside_sees_them_all():
    result = run(
        serial("main", "loop", "after"),
        serial("loop", "make", "use", forEach=["a", "b", "c"], forEachParallelism=3),
        task("make", stdout="${{ item }}"),
        suspend("use", "1s", outputs={"seen": "steps['make'].stdout"}),
        suspend("after", "1s", outputs={"seen": "steps['make'].instances.map(each, each.stdout)"}),
    )

    assert seen(result, "use") == ["a", "b", "c"]
    assert seen(result, "after") == [["a", "b", "c"]]


def test_a_step_never_sees_another_iteration():
    result = run(
        serial("main", "use", "make", forEach=[1, 2]),
        suspend("use", "1s", when="item == 2", outputs={"seen": "steps['make'].exitCode"}),
        task("make"),
    )

    assert result.run.reason == "ExpressionError"
    assert "steps['make'].exitCode" in result.run.message


def test_the_latest_instance_and_the_last_attempt_count():
    result = run(
        serial("main", "flaky", "use"),
        task("flaky", exit_code="1,0", retry={"limit": 1}),
        suspend("use", "1s", outputs={"seen": "steps['flaky'].instances.map(each, each.exitCode)"}),
    )

    assert seen(result, "use") == [[0]]


def test_values_keep_their_type_and_add_no_structure():
    hostile = '"], "x": ["${{ 1 }}'
    parameters = [{"name": "seconds", "type": "integer", "default": 3}, {"name": "text"}]
    main = task(
        "main", 99, stdout="${{ params.text }}", deadline="${{ params.seconds }}", outputs={"seen": "stdout"}
    )

    result = Simulation(workflow(main, parameters=parameters), text=hostile).finish()

    assert (result.span("main"), seen(result, "main")) == ((0, 3), [hostile])


def test_metrics_from_output_and_from_times():
    metrics = {
        "p95": {"value": "outputs.report.p95", "unit": "ms", "better": "lower"},
        "took": {"value": "finishedAt - startedAt"},
    }

    node = run(task("main", 4, stdout='{"p95": 12.5}', outputs={"report": "json(stdout)"}, metrics=metrics))[
        "main"
    ]

    assert node.metrics["p95"] == {"value": 12.5, "unit": "ms", "better": "lower"}
    assert round(node.metrics["took"]["value"]) == 4


@pytest.mark.parametrize(
    ("fields", "reason", "words"),
    [
        ({"expect": ["int(stdout) < 5"]}, "ExpectationFailed", 'int(stdout) < 5 (stdout = "7")'),
        ({"outputs": {"x": "json(stdout).absent"}}, "ExpressionError", "json(stdout).absent"),
        ({"metrics": {"x": {"regex": "rate=(.*)"}}}, "MetricMissing", "rate=(.*)"),
        ({"metrics": {"x": {"value": "'NaN'"}}}, "MetricInvalid", "not a finite number"),
        ({"when": "1 / 0 == 1"}, "ExpressionError", "1 / 0"),
        ({"forEach": "run.name"}, "ExpressionError", "must give a list"),
        ({"timeout": "${{ run.name }}"}, "InvalidTemplate", "timeout"),
    ],
)
def test_what_cannot_be_evaluated_or_does_not_hold_fails_the_node(fields, reason, words):
    result = run(task("main", stdout="7", **fields))

    assert (result.run.phase, result.run.reason) == ("Failed", reason)
    assert words in result.run.message

import pytest

from tests.support.workflows import apply, config_map, serial, step, target, task, workflow


@pytest.fixture
def varied_run(namespace):
    """Runs, on a server, a workflow that leaves something in most lists."""
    settings = config_map("settings", size="large")
    check = {"type": "Resource", "resource": {"target": target(settings)}}
    source = workflow(
        serial("main", "settings", "check", "work"),
        apply("settings", settings),
        step("check", "StatusCheck", statusCheck=check),
        task("work", stdout="7", metrics={"rate": {"value": "7", "better": "higher"}}),
    )
    return lambda server: server.submit(source, namespace).ends("Succeeded")

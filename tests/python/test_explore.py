import signal

import pytest

from tests.explore.applications import tiny
from tests.explore.conftest import k6  # noqa: F401
from tests.python.test_manual import EXPLORES
from tests.python.user import through
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.long, pytest.mark.real, pytest.mark.usefixtures("k6")]


@pytest.fixture
def example(user):
    (folder := user.folder / "k8s").mkdir()
    tiny().file(folder)
    (source,) = EXPLORES
    return source


def test_the_manuals_example_finds_the_planted_weakness(user, example):
    only_kills = example.replace('"drain", "slow"', '"drain", "slow", "roll", "away", "cut", "refuse"')

    program = user.script(only_kills).wait(900)

    assert "high single-point-of-failure stock Give stock" in program.stdout, program.stderr
    assert "AssertionError" in program.stderr
    assert "single-point-of-failure: stock" in program.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
def test_an_exploration_ends_with_its_caller(user, example, server, kubectl, namespace, ending):
    def own():
        return [
            each
            for each in server.http.get("explorations").json()["results"]
            if each["namespace"] == namespace
        ]

    def copies():
        runs = server.http.get("runs", params={"namespace": namespace}).json()["results"]
        return [name for run in runs if (name := run["namespace"]) in kubectl("get", "namespaces")]

    program = user.script(example.replace("url=", f"namespace={namespace!r}, url="), **through(server))
    wait_for(lambda: program.popen.poll() is not None or (own() and copies()), 120)

    program.signal_its_group(ending)
    program.wait(300)

    wait_for(lambda: ending != signal.SIGKILL or own()[0]["finishedAt"], 300)
    assert ([each["phase"] for each in own()], copies()) == (["Aborted"], []), program.stderr

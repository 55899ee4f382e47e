from xml.etree import ElementTree

import pytest

from tests.python.user import PYTEST, User, through
from tests.support.kube import leftovers
from tests.support.workflows import IMAGE

TESTS = """
from tests.support.workflows import apply, config_map, serial, suspend, workflow

def test_fails(chaos):
    with chaos.pod_failure("app=web"):
        assert "the shop" == "up"

def test_forgets_a_run(chaos):
    held = workflow(serial("main", "sign", "nap"), apply("sign", config_map("sign")), suspend("nap"))
    assert any(event.data.get("reason") == "Suspended" for event in chaos.start(held).events())

def test_finds_it_gone(chaos):
    assert chaos.request("GET", "runs", namespace=chaos.namespace, active=True)["results"] == []
"""


def test_a_failure_has_the_runs_explanation_and_no_run_outlives_its_test(user, scene, server, namespace):
    scene.start("web")
    options = [user.write("test_shop.py", TESTS), "--pullcord-namespace", namespace, "--junitxml=junit.xml"]

    tests = user.python(*PYTEST, *options, **through(server)).wait()

    assert "1 failed, 2 passed" in tests.stdout, tests.stdout + tests.stderr
    failure = ElementTree.parse(user.folder / "junit.xml").find(".//failure").text
    for text in (tests.stdout, failure):
        assert "(fault-pod-failure-app-web): Aborted" in text
        assert "Cleanup verified" in text
    assert (scene.image("web"), leftovers(scene.kubectl)) == (IMAGE, ["pod/web"])


def test_unused_it_starts_nothing_and_leaves_a_fixture_of_the_same_name_alone(tmp_path):
    source = """
        import sys, psutil, pytest

        @pytest.fixture
        def chaos():
            return "theirs"

        def test_nothing_is_there():
            assert not psutil.Process().children() and "pullcord" not in sys.modules

        def test_fails(chaos):
            assert not chaos
    """
    with User(tmp_path, "none") as user:
        tests = user.python(*PYTEST, user.write("test_other.py", source)).wait()

    assert "1 failed, 1 passed" in tests.stdout, tests.stdout + tests.stderr
    assert not user.home.exists()


@pytest.mark.long
def test_the_context_option(user, scene):
    scene.start("web")
    file = user.write("test_kill.py", "def test_kill(chaos):\n    with chaos.pod_kill('app=web'): pass")

    tests = user.python(*PYTEST, file, "--pullcord-context", "elsewhere").wait()

    assert "Unreachable" in tests.stdout
    assert "elsewhere" in tests.stdout
    assert list(scene.pods()) == ["web"]


@pytest.mark.long
def test_xdists_workers_share_a_sandbox_that_ends_with_them(own_sandbox, tmp_path):
    source = """
        import pytest
        from tests.support.workflows import task, workflow

        @pytest.mark.parametrize("number", range(2))
        def test_runs(chaos, number):
            run = chaos.run(workflow(task("main")))
            assert run.succeeded and run.document["sandboxed"], run.explain()
    """
    settings = {"PULLCORD_HOME": str(own_sandbox.home), "PULLCORD_SANDBOX_NODE": "simulated"}
    with User(tmp_path / "project", "none", **settings) as user:
        file = user.write("test_runs.py", source)
        user.python(*PYTEST, "-p", "xdist.plugin", "-n", 2, file, "--pullcord-sandbox").succeeds()

    assert not own_sandbox.is_up()

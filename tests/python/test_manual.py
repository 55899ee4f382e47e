"""The examples of docs/python.md. test_wheel.py and test_explore.py run those that need an application."""

import pytest

from tests.python.user import PYTEST, User, examples_in
from tests.support.product import ROOT

EXAMPLES = examples_in("python.md")
NEED_THE_SHOP = [each for each in EXAMPLES if "SHOP_URL" in each or "http://shop/" in each]
EXPLORES = [each for each in EXAMPLES if "pullcord.explore" in each]
SCRIPTS = [each for each in EXAMPLES if "def test_" not in each and each not in EXPLORES]
TESTS = [each for each in EXAMPLES if each not in SCRIPTS + EXPLORES + NEED_THE_SHOP]


@pytest.fixture
def reader(user):
    (user.folder / "examples").symlink_to(ROOT / "examples")
    return user


def test_its_scripts(reader):
    printed = reader.script("\n".join(SCRIPTS)).succeeds().stdout

    assert "greet Succeeded 0\n" in printed
    assert printed.endswith("web has no pods now\n")


@pytest.mark.long
def test_its_tests(reader):
    files = [reader.write(f"test_{number}.py", source) for number, source in enumerate(TESTS)]

    tests = reader.python(*PYTEST, *files, PULLCORD_RECOVERY_TIMEOUT="60s").succeeds()

    assert f"{len(TESTS)} passed" in tests.stdout


def test_its_scripts_pass_strict_mypy_and_a_mistake_does_not(tmp_path):
    mistakes = """
        import pullcord
        pullcord.Client().delay("app=web", latency="1s", too="app=db")
        pullcord.run("a.yaml").step("users").phase + 1
    """
    with User(tmp_path, "none", MYPYPATH=str(ROOT)) as user:
        files = [
            user.write(f"script_{number}.py", source) for number, source in enumerate(SCRIPTS + EXPLORES)
        ]
        checked = user.python("-m", "mypy", "--strict", *files, user.write("wrong.py", mistakes)).wait(240)

    places = {line.partition(": error")[0] for line in checked.stdout.splitlines() if ": error" in line}
    assert places == {"wrong.py:3", "wrong.py:4"}, checked.stdout + checked.stderr

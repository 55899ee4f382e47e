"""A user's tests of the demo shop, with pullcord from a wheel, far from the checkout."""

import re
import secrets
import signal
import subprocess
import sys

import pytest

from tests.faults.scene import Scene
from tests.python.test_manual import EXAMPLES, NEED_THE_SHOP
from tests.python.user import User, through
from tests.support.kube import Kubectl, leftovers
from tests.support.product import ROOT
from tests.support.shop import Shop
from tests.support.waiting import wait_for
from tests.support.wheel import UV, from_a_wheel, run
from workflows_app.sandbox.real.stand_ins import load_stand_ins

pytestmark = [pytest.mark.long, pytest.mark.real]
TESTS = """
import os, pathlib, time, urllib.request

import pullcord

def seconds():
    began = time.monotonic()
    urllib.request.urlopen(os.environ["SHOP_URL"] + "/checkout", timeout=60).close()
    return time.monotonic() - began

def slow_payments(chaos):
    assert "site-packages" in pullcord.__file__
    return chaos.delay("app=orders", to="app=payments", latency="500ms", pods="all")

def test_passes(chaos):
    with slow_payments(chaos) as fault:
        assert seconds() > 0.5
    assert fault.evidence.packets > 0

def test_fails(chaos):
    with slow_payments(chaos):
        assert seconds() < 0.5

def test_is_interrupted(chaos):
    with slow_payments(chaos):
        assert seconds() > 0.5
        pathlib.Path("inside").touch()
        time.sleep(600)
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    from_a_wheel(python := folder / "venv/bin/python", folder)
    tools = ["pytest", "pytest-xdist", "mypy"]
    run(*UV, "pip", "install", "--python", python, "--constraints", "requirements-dev.txt", *tools)
    return python


class Store(Scene):
    def is_as_it_was(self):
        assert (self.traces(), leftovers(self.kubectl)) == ([], self.objects)
        for name in self.pods():
            assert not name.startswith("orders") or self.rules(name) == []
        return self.shop.request("GET", "/checkout").status == 200


@pytest.fixture(scope="module")
def store(sandbox, tmp_path_factory):
    namespace = f"test-{secrets.token_hex(4)}"
    kubectl = Kubectl(sandbox, namespace)
    kubectl("create", "namespace", namespace)
    wait_for(lambda: kubectl("get", "serviceaccount", "default", "--ignore-not-found"))
    store = Store(None, kubectl, namespace)
    store.shop = Shop.deploy(sandbox, kubectl)
    store.objects = leftovers(kubectl)
    log = tmp_path_factory.mktemp("forward") / "log"
    forward = [sandbox.kubectl, "-n", namespace, "port-forward", "--address=127.0.0.1", "service/shop", ":80"]
    with (
        log.open("w") as output,
        subprocess.Popen(forward, env=sandbox.kubectl_environment, stdout=output) as own,
    ):
        try:
            store.url = "http://" + wait_for(lambda: re.search(r"from (\S+) ", log.read_text()))[1]
            yield store
        finally:
            own.kill()
            kubectl("delete", "namespace", namespace, "--wait=false")


@pytest.fixture
def customer(python, sandbox, tmp_path):
    with User(tmp_path, sandbox.kubeconfig, PYTHONPATH="", PYTEST_DISABLE_PLUGIN_AUTOLOAD="") as user:
        user.interpreter = python
        yield user


@pytest.fixture(params=["here", "server"])
def start_tests(request, customer, store):
    settings = through(request.getfixturevalue("server")) if request.param == "server" else {}
    command = ["-m", "pytest", customer.write("test_shop.py", TESTS), "--pullcord-namespace", store.namespace]
    return lambda *options: customer.python(*command, *options, SHOP_URL=store.url, **settings)


@pytest.mark.parametrize("workers", [0, 2])
def test_one_that_passes_and_one_that_fails(start_tests, store, workers):
    tests = start_tests("-k", "not interrupted", "-n", workers).wait(300)

    assert "1 failed, 1 passed" in tests.stdout, tests.stdout + tests.stderr
    assert "FAILED test_shop.py::test_fails - assert " in tests.stdout
    assert "(fault-delay-app-orders): Aborted" in tests.stdout
    assert store.is_as_it_was()


@pytest.mark.parametrize("workers", [0, 1])
def test_one_that_is_interrupted(start_tests, customer, store, workers):
    tests = start_tests("-k", "interrupted", "-n", workers)
    wait_for(lambda: (customer.folder / "inside").exists() or tests.popen.poll() is not None, 180)
    assert store.traces(), tests.stdout + tests.stderr

    tests.signal_its_group(signal.SIGINT)

    assert tests.wait().code == pytest.ExitCode.INTERRUPTED, tests.stdout + tests.stderr
    if workers:  # xdist kills a worker that takes its time, and does not wait for that one's children
        wait_for(lambda: not store.traces(), 120)
    assert store.is_as_it_was()


def test_the_manuals_examples_with_the_shop(customer, store, sandbox):
    load_stand_ins(sandbox, ["grafana/k6"])
    files = [customer.write(f"test_{number}.py", source) for number, source in enumerate(NEED_THE_SHOP)]
    options = ["--pullcord-namespace", store.namespace]

    tests = customer.python("-m", "pytest", *files, *options, SHOP_URL=store.url).succeeds(400)

    assert "2 passed" in tests.stdout
    store.objects = leftovers(store.kubectl)  # a pod has been replaced
    assert [name for name in store.objects if "load" in name] == []


def test_the_manuals_examples_and_the_example_plugin_pass_strict_mypy(customer):
    files = [customer.write(f"example_{number}.py", source) for number, source in enumerate(EXAMPLES)]
    plugin = customer.write("plugin.py", (ROOT / "examples/plugin/pullcord_example.py").read_text())

    customer.python("-m", "mypy", "--strict", *files, plugin).succeeds(600)

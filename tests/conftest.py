"""Options and fixtures for all tests. The product is imported late, so that pure tests start fast."""

from __future__ import annotations

import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from tests.support.forks import Fork
from tests.support.product import Process, Pullcord, Server
from tests.support.site import Site

if TYPE_CHECKING:
    from tests.support.kube import Kubectl
    from tests.support.proxy import ApiProxy
    from workflows_app.cluster.connection import Cluster
    from workflows_app.sandbox.control import Sandbox

NODE = pytest.StashKey[str]()
BORROWED_HOME = pytest.StashKey[Path | None]()
_PERSONAL_SETTINGS = ("PULLCORD_", "KUBERNETES_SERVICE_", "DATABASE_URL", "REDIS_URL")
_SKIP_REASONS = {
    "real": "needs containers that really run: make test-real",
    "simulated": "needs the simulated node's scripted pods: make test",
}

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")
# It would also draw constants from the modules that happen to be loaded, which depends on the tests before.
providers.is_local_module_file = lambda path: False


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--node", choices=list(_SKIP_REASONS), default="simulated", help="the sandbox's node")
    parser.addoption("--kubernetes", help="the sandbox's Kubernetes release, or `oldest`")
    parser.addoption("--long", action="store_true", help="also runs the tests marked long")
    parser.addoption("--torture-runs", type=int, default=18, help="how many runs the torture test makes")
    parser.addoption("--torture-seed", type=int, default=1, help="chooses its runs, troubles and moments")
    parser.addoption("--verdict-runs", type=int, default=0, help="how often the pod-loss example is run")
    parser.addoption(
        "--explorations", type=int, default=0, help="how often each test application is explored"
    )
    parser.addoption("--build-images", action="store_true", help="builds the Dockerfiles and runs the chart")
    parser.addoption("--boot-vm", action="store_true", help="runs the faults' scripts in a virtual machine")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[NODE], config.stash[BORROWED_HOME] = config.getoption("--node"), None
    if home := os.environ.get("PULLCORD_TEST_SANDBOX"):
        from workflows_app.sandbox.control import Sandbox

        if node := Sandbox(Path(home)).node:
            config.stash[NODE], config.stash[BORROWED_HOME] = node, Path(home)
    _hide_personal_settings(config)
    Process.launch = Fork


def _hide_personal_settings(config: pytest.Config) -> None:
    """Done before collection, so that it also covers imports and fixtures of every scope."""
    environment, folder = pytest.MonkeyPatch(), tempfile.TemporaryDirectory(prefix="pullcord-tests-")
    config.add_cleanup(folder.cleanup)
    config.add_cleanup(environment.undo)
    for name in [name for name in os.environ if name.startswith(_PERSONAL_SETTINGS)]:
        if name != "PULLCORD_TEST_SANDBOX":  # parallel workers read it too
            environment.delenv(name)
    environment.setenv("KUBECONFIG", f"{folder.name}/no-kubeconfig")
    environment.setenv("PULLCORD_HOME", f"{folder.name}/home")
    # Sandboxes pull nothing from outside this machine, and see nobody's logins.
    environment.setenv("PULLCORD_SANDBOX_REGISTRIES", "loopback")
    environment.setenv("DOCKER_CONFIG", f"{folder.name}/docker")
    Path(folder.name, "no-logins.json").write_text("{}")
    environment.setenv("REGISTRY_AUTH_FILE", f"{folder.name}/no-logins.json")
    if release := config.getoption("--kubernetes"):
        from workflows_app.sandbox.programs import OLDEST_KUBERNETES

        environment.setenv("PULLCORD_SANDBOX_KUBERNETES", release.replace("oldest", OLDEST_KUBERNETES))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    for item in items:
        fixtures = getattr(item, "fixturenames", ())
        if "own_sandbox" in fixtures:
            item.add_marker(pytest.mark.own_sandbox)
        elif item.get_closest_marker("alone"):
            item.add_marker(pytest.mark.xdist_group("alone"))
        elif "sandbox" not in fixtures:
            item.add_marker(pytest.mark.undisturbed)
        if item.get_closest_marker("long") and not config.getoption("--long"):
            item.add_marker(pytest.mark.skip(reason="takes long: make test-long"))
        for node, reason in _SKIP_REASONS.items():
            if node != config.stash[NODE] and item.get_closest_marker(node):
                item.add_marker(pytest.mark.skip(reason=reason))
    # A small machine has room for one sandbox, so tests that start their own go before the shared one.
    # Then come the longest, so that no worker is left with one at the end.
    items.sort(key=lambda item: (not item.get_closest_marker("own_sandbox"), "torture" not in item.nodeid))


@pytest.fixture(scope="session")
def node(pytestconfig: pytest.Config) -> str:
    return pytestconfig.stash[NODE]


@pytest.fixture(scope="session")
def sandbox(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory, node: str
) -> Iterator[Sandbox]:
    from workflows_app.sandbox.control import Sandbox

    folder = tmp_path_factory.getbasetemp()
    # Parallel workers have their folders side by side, and share one sandbox.
    shared = folder.parent if hasattr(pytestconfig, "workerinput") else folder
    home = pytestconfig.stash[BORROWED_HOME] or shared / "sandbox-home"
    with Sandbox(home).session(node) as running:
        yield running


@pytest.fixture
def own_sandbox(pytestconfig: pytest.Config, tmp_path: Path) -> Iterator[Sandbox]:
    """A sandbox that is still down, in a home too long for a socket's path."""
    from workflows_app.sandbox.control import Sandbox

    if pytestconfig.stash[BORROWED_HOME]:
        pytest.skip("starts a sandbox of its own: unset PULLCORD_TEST_SANDBOX")
    own = Sandbox(tmp_path / ("a long home " * 10).strip())
    yield own
    own.down()


@pytest.fixture(scope="session")
def cluster(sandbox: Sandbox) -> Cluster:
    from workflows_app.cluster.connection import Cluster

    return Cluster(str(sandbox.kubeconfig))


@pytest.fixture
def namespace(cluster: Cluster) -> Iterator[str]:
    from tests.support.waiting import wait_for
    from workflows_app.cluster.read import get
    from workflows_app.cluster.write import create
    from workflows_app.core.kube.objects import ObjectRef

    name = f"test-{secrets.token_hex(4)}"
    create(cluster, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    wait_for(lambda: get(cluster, ObjectRef("v1", "ServiceAccount", name, "default")), what="its account")
    wait_for(lambda: get(cluster, ObjectRef("v1", "ConfigMap", name, "kube-root-ca.crt")), what="its CA")
    yield name
    cluster.send("DELETE", f"/api/v1/namespaces/{name}")


@pytest.fixture
def kubectl(sandbox: Sandbox, namespace: str) -> Kubectl:
    from tests.support.kube import Kubectl

    return Kubectl(sandbox, namespace)


@pytest.fixture
def site() -> Iterator[Site]:
    with Site() as running:
        yield running


@pytest.fixture
def api_proxy(sandbox: Sandbox, tmp_path: Path) -> Iterator[ApiProxy]:
    from tests.support.proxy import ApiProxy

    with ApiProxy(sandbox.kubeconfig.with_name("internal.kubeconfig"), tmp_path) as proxy:
        yield proxy


@pytest.fixture
def pullcord(sandbox: Sandbox, tmp_path: Path) -> Iterator[Pullcord]:
    """An installation of the test's own, on the sandbox."""
    with Pullcord(tmp_path / "pullcord", sandbox.kubeconfig) as installation:
        yield installation


@pytest.fixture(scope="session")
def server(sandbox: Sandbox, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """`pullcord serve`, shared by the tests that leave the server itself alone."""
    with Pullcord(tmp_path_factory.mktemp("pullcord"), sandbox.kubeconfig) as installation:
        shared = installation.serve()
        yield shared
        assert "Traceback" not in shared.process.stderr, shared.process.stderr

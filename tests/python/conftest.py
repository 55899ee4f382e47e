import pytest

import pullcord
from tests.faults.scene import Scene
from tests.python.user import User


@pytest.fixture(scope="session")
def shared_client(sandbox, tmp_path_factory):
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("PULLCORD_HOME", str(tmp_path_factory.mktemp("python")))
        client = pullcord.Client(kubeconfig=sandbox.kubeconfig)
    with client:
        yield client


@pytest.fixture
def client(shared_client, namespace):
    with shared_client.within(namespace) as part:
        yield part


@pytest.fixture
def scene(kubectl, namespace):
    return Scene(None, kubectl, namespace)


@pytest.fixture
def user(sandbox, namespace, tmp_path):
    with User(tmp_path / "project", sandbox.kubeconfig, PULLCORD_DEFAULT_NAMESPACE=namespace) as someone:
        yield someone

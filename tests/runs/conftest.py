import pytest

from tests.support.site import Site
from tests.support.workflows import workflow


@pytest.fixture
def start(server, namespace):
    return lambda *templates, **spec: server.submit(workflow(*templates, **spec), namespace)


@pytest.fixture
def site():
    with Site() as running:
        yield running

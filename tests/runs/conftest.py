import pytest

from tests.support.workflows import workflow


@pytest.fixture
def start(server, namespace):
    return lambda *templates, **spec: server.submit(workflow(*templates, **spec), namespace)

import pytest

from tests.support.environment import Environment


@pytest.fixture
def environment(server, namespace, kubectl):
    made = Environment(server, namespace, kubectl)
    yield made
    made.discard()

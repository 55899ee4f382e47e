import pytest

from tests.support.site import Site


@pytest.fixture
def site():
    with Site() as running:
        yield running

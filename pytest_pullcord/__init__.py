"""The fixtures `chaos`, `pullcord_client` and `pullcord_namespace`.

Every pytest run loads this, so it is apart from `pullcord`, and imports that only when a fixture is used.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pullcord import Client, Handle

_CLIENT = "_pullcord_client"  # on the item of a test that uses `chaos`


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("pullcord")
    group.addoption("--pullcord-context", metavar="NAME", help="the kubeconfig context to use")
    group.addoption("--pullcord-namespace", metavar="NAME", help="the namespace of faults, loads and runs")
    group.addoption("--pullcord-sandbox", action="store_true", help="use pullcord's built-in Kubernetes")


@pytest.fixture(scope="session")
def pullcord_client(pytestconfig: pytest.Config) -> Iterator[Client]:
    """A `pullcord.Client` for the whole session, as the options and the environment describe it."""
    from pullcord import Client

    context, namespace, sandbox = (
        pytestconfig.getoption(f"--pullcord-{name}") for name in ("context", "namespace", "sandbox")
    )
    with Client(context=context, namespace=namespace, sandbox=sandbox) as client:
        yield client


@pytest.fixture(scope="session")
def pullcord_namespace(pullcord_client: Client) -> str | None:
    """The namespace of `chaos`. Override it to give each worker or test its own."""
    return pullcord_client.namespace


@pytest.fixture
def chaos(
    request: pytest.FixtureRequest, pullcord_client: Client, pullcord_namespace: str | None
) -> Iterator[Client]:
    """A `pullcord.Client` whose runs end with the test, and are explained if it fails."""
    with pullcord_client.within(pullcord_namespace) as client:
        setattr(request.node, _CLIENT, client)
        yield client


def _explanation(handle: Handle) -> str:
    from pullcord import Error

    try:
        return handle.get().explain()
    except Error as error:
        return f"Run {handle.id} cannot be read: {error}"


# In the old style, since this module is loaded by whatever pytest the user has.
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    client = getattr(item, _CLIENT, None)
    if report.failed and client and hasattr(report.longrepr, "addsection"):
        for explanation in map(_explanation, client._handles):
            report.longrepr.addsection("pullcord", explanation)

import copy
import secrets

import httpx
import pytest

from tests.support.product import HTTP_OPTIONS
from workflows_app.cluster.write import create


@pytest.fixture
def operator_of(server):
    """Gives the same server as an operator of one namespace has it."""

    def sign_in(namespace):
        wanted = {"name": f"operator-{secrets.token_hex(4)}", "roles": {namespace: "operator"}}
        seen = copy.copy(server)
        seen.token = server.http.post("tokens", json=wanted).json()["token"]
        seen.http = httpx.Client(
            base_url=server.http.base_url,
            headers={"Authorization": f"Bearer {seen.token}"},
            **HTTP_OPTIONS,
        )
        return seen

    return sign_in


@pytest.fixture
def operator(operator_of, namespace):
    return operator_of(namespace)


@pytest.fixture
def elsewhere(cluster):
    """A namespace of someone else's. Its name is what `plan` calls the ephemeral one of its first part."""
    name = f"other-{secrets.token_hex(4)}-new"
    create(cluster, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    yield name
    cluster.send("DELETE", f"/api/v1/namespaces/{name}")

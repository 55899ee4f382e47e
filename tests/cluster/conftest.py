import json

import pytest

from tests.support.kube import custom_resource_definition
from workflows_app.cluster.connection import Cluster


@pytest.fixture
def outsider(sandbox, kubectl, tmp_path):
    """The cluster as seen by an account that was granted nothing."""
    document = json.loads(sandbox.kubeconfig.with_name("internal.kubeconfig").read_text())
    document["users"][0]["user"]["token"] = kubectl("create", "token", "default").strip()
    (tmp_path / "outsider").write_text(json.dumps(document))
    return Cluster(str(tmp_path / "outsider"))


@pytest.fixture
def widget(kubectl, namespace):
    """The manifest of an object whose kind is defined for this test alone."""
    group = f"{namespace}.example.com"
    kubectl("create", "-f-", input=custom_resource_definition(group))
    kubectl("wait", "--for=jsonpath={.status.acceptedNames.kind}=Widget", f"crd/widgets.{group}")
    kubectl("wait", "--for=condition=Established", f"crd/widgets.{group}")
    yield {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"namespace": namespace, "name": "w"}}
    kubectl("delete", "--ignore-not-found", "--wait=false", f"crd/widgets.{group}")

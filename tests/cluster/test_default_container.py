import pytest

from tests.support.kube import pod
from workflows_app.cluster.errors import Invalid
from workflows_app.cluster.exec import run_command
from workflows_app.cluster.write import create


def test_an_annotation_that_names_none_of_the_containers_is_passed_over(cluster, namespace):
    """An operator's command is checked against the first container then, so it must go there too."""
    manifest = pod(namespace, "host", nodeSelector={"example.com/absent": "true"})
    manifest["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"] = "other"
    create(cluster, manifest)

    # The API server looks for the node only after it has accepted the container's name.
    with pytest.raises(Invalid, match="does not have a host assigned"):
        run_command(
            cluster, namespace, "host", None, ["true"], timeout=20, limit_bytes=100, cancelled=lambda: False
        )

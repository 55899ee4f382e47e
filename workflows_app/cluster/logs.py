"""Reads a container's log."""

from workflows_app.cluster.connection import CHUNK, REQUEST_TIMEOUT, Cluster, pod_path
from workflows_app.cluster.excerpt import Excerpt


def read_log(
    cluster: Cluster, namespace: str, pod: str, container: str, *, limit_bytes: int, previous: bool = False
) -> bytes:
    """The log so far. Past `limit_bytes`, its head and tail with a marker line between them."""
    query = {"container": container, "previous": str(previous).lower()}
    log = Excerpt(limit_bytes)
    with cluster.stream(f"{pod_path(namespace, pod)}/log", query, silence=REQUEST_TIMEOUT) as response:
        for chunk in response.stream(CHUNK):
            log.add(chunk)
    return bytes(log)

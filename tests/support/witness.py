"""What happened to pods, according to kubectl's own watch."""

import json
import os
import subprocess
from collections import Counter
from contextlib import contextmanager

from tests.support.waiting import wait_for


@contextmanager
def pod_creations(sandbox, kubectl, namespace, folder):
    """Gives a function that counts, by name, the distinct pods that have existed since."""
    version = kubectl("get", "--raw", f"/api/v1/namespaces/{namespace}/pods?limit=1")
    version = json.loads(version)["metadata"]["resourceVersion"]
    route = f"/api/v1/namespaces/{namespace}/pods?watch=true&resourceVersion={version}"
    record = folder / "pods.watch"

    def events():
        return [
            json.loads(line) for line in record.read_text().splitlines(keepends=True) if line.endswith("\n")
        ]

    def count():
        def all_gone():
            kinds = Counter(event["type"] for event in events())
            return kinds["ADDED"] and kinds["ADDED"] == kinds["DELETED"]

        wait_for(all_gone, what="the witness to see every pod go")
        return Counter(event["object"]["metadata"]["name"] for event in events() if event["type"] == "ADDED")

    environment = os.environ | sandbox.kubectl_environment
    with (
        record.open("w") as output,
        subprocess.Popen([sandbox.kubectl, "get", "--raw", route], stdout=output, env=environment) as watch,
    ):
        try:
            yield count
        finally:
            watch.kill()

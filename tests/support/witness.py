"""What happened in the cluster, according to kubectl's own watch."""

import json
import os
import subprocess
from collections import Counter
from contextlib import contextmanager

from tests.support.waiting import wait_for


@contextmanager
def watching(sandbox, kubectl, route, record):
    """Gives a function that lists the watch events of a collection since now."""
    version = json.loads(kubectl("get", "--raw", f"{route}?limit=1"))["metadata"]["resourceVersion"]
    command = [sandbox.kubectl, "get", "--raw", f"{route}?watch=true&resourceVersion={version}"]
    environment, seen = os.environ | sandbox.kubectl_environment, []
    with (
        record.open("wb") as output,
        record.open("rb") as written,
        subprocess.Popen(command, stdout=output, env=environment) as watch,
    ):

        def events():
            assert watch.poll() is None, "the witness has lost its watch"
            while (line := written.readline()).endswith(b"\n"):
                seen.append(json.loads(line))
            written.seek(-len(line), os.SEEK_CUR)
            return seen

        try:
            yield events
        finally:
            watch.kill()


@contextmanager
def pod_creations(sandbox, kubectl, namespace, folder):
    """Gives a function that counts, by name, the distinct pods that have existed since."""
    with watching(sandbox, kubectl, f"/api/v1/namespaces/{namespace}/pods", folder / "pods.watch") as events:

        def all_gone():
            kinds = Counter(event["type"] for event in events())
            return kinds["ADDED"] and kinds["ADDED"] == kinds["DELETED"]

        def count():
            wait_for(all_gone, what="the witness to see every pod go")
            added = [event for event in events() if event["type"] == "ADDED"]
            return Counter(event["object"]["metadata"]["name"] for event in added)

        yield count

import secrets
import threading
from contextlib import closing

import pytest

from tests.support.waiting import wait_for
from tests.support.workflows import workflow
from workflows_app.cluster.watch import Watch


@pytest.fixture
def start(server, namespace):
    return lambda *templates, **spec: server.submit(workflow(*templates, **spec), namespace)


class Queue:
    """`queue["admitted"]` and the rest always ask the server."""

    def __init__(self, server):
        self.server, self.name = server, f"q-{secrets.token_hex(4)}"

    def set(self, quota, **settings):
        response = self.server.http.put(f"queues/{self.name}", json={"quota": quota, **settings})
        assert response.status_code == 200, response.text
        return self.name

    def __getitem__(self, field):
        return self.server.http.get(f"queues/{self.name}").json()[field]


@pytest.fixture
def queue_on():
    return Queue


@pytest.fixture
def queue(server):
    return Queue(server)


class PodHistory:
    def __init__(self):
        self.events = []

    def moments(self):
        """After each change, the pods that hold resources. Waits until all have come and gone."""

        def all_gone():
            latest = {event.object["metadata"]["uid"]: event.deleted for event in list(self.events)}
            return latest and all(latest.values())

        wait_for(all_gone, what="the watch to see every pod go")
        alive = {}
        for event in self.events:
            pod = event.object
            if event.deleted or pod["status"].get("phase") in ("Succeeded", "Failed"):
                alive.pop(pod["metadata"]["uid"], None)
            else:
                alive[pod["metadata"]["uid"]] = pod
            yield list(alive.values())


@pytest.fixture
def history(cluster, namespace):
    seen = PodHistory()
    with closing(Watch(cluster, "v1", "Pod", namespace)) as watch:
        batches = watch.events()
        next(batches)

        def record():
            for batch in batches:
                seen.events += batch

        threading.Thread(target=record, daemon=True).start()
        yield seen

"""What happened in the cluster, according to kubectl's own watch."""

import json
import os
import subprocess
import threading
from collections import Counter
from contextlib import contextmanager

from tests.support.kube import pod
from tests.support.waiting import wait_for

# A busy API server ends a watch that lags. Brief ones make resuming the usual case, not an untested one.
WATCH_SECONDS = 5


class _Witness(threading.Thread):
    def __init__(self, sandbox, route, version):
        super().__init__(daemon=True)
        self._sandbox, self._route, self._version = sandbox, route, version
        self._seen, self._failure = [], None
        self._watch, self._dismissed, self._lock = None, False, threading.Lock()

    def run(self):
        while self._failure is None and (watch := self._resume()):
            with watch:
                for line in watch.stdout:
                    if line.endswith("\n"):
                        self._note(json.loads(line))
                if watch.wait():
                    self._failure = watch.stderr.read()

    def _resume(self):
        query = f"watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}"
        with self._lock:
            if self._dismissed:
                return None
            self._watch = subprocess.Popen(
                [
                    self._sandbox.kubectl,
                    "get",
                    "--raw",
                    f"{self._route}?{query}&resourceVersion={self._version}",
                ],
                env=os.environ | self._sandbox.kubectl_environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            return self._watch

    def _note(self, event):
        if event["type"] == "ERROR":
            self._failure = event["object"]["message"]
            return
        self._version = event["object"]["metadata"]["resourceVersion"]
        if event["type"] != "BOOKMARK":
            self._seen.append(event)

    def events(self):
        assert self.is_alive(), f"the witness has lost its watch: {self._failure}"
        return self._seen.copy()

    def dismiss(self):
        with self._lock:
            self._dismissed = True
            if self._watch:
                self._watch.kill()
        self.join()


@contextmanager
def watching(sandbox, kubectl, route):
    """Gives a function that lists the watch events of a collection since now."""
    version = json.loads(kubectl("get", "--raw", f"{route}?limit=1"))["metadata"]["resourceVersion"]
    witness = _Witness(sandbox, route, version)
    witness.start()
    try:
        yield witness.events
    finally:
        witness.dismiss()


@contextmanager
def pod_creations(sandbox, kubectl, namespace):
    """Gives a function that counts, by name, the distinct pods that have existed since."""
    marker = pod(namespace, "witness-marker", schedulingGates=[{"name": "pullcord.dev/never"}])
    with watching(sandbox, kubectl, f"/api/v1/namespaces/{namespace}/pods") as events:

        def names(change):
            return Counter(each["object"]["metadata"]["name"] for each in events() if each["type"] == change)

        def count(at_least=0):
            wait_for(lambda: names("ADDED").total() >= at_least, what=f"{at_least} pods to be created")
            # A watch is in order: once it shows this pod, it has shown all before it.
            kubectl("create", "-f", "-", input=marker)
            kubectl("delete", "-f", "-", "--wait=false", input=marker)
            wait_for(lambda: names("DELETED")["witness-marker"], what="the witness to catch up")
            wait_for(lambda: names("ADDED") == names("DELETED"), what="the witness to see every pod go")
            return names("ADDED") - Counter(["witness-marker"])

        yield count

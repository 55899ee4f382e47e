"""From submitting a network fault until every pod has confirmed it, on 1 pod and on 20."""

import os
import secrets
import time
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from benchmarks._figures import ratios, rounds, show
from benchmarks._setups import cluster_with, fresh_namespace, modes
from tests.faults.scene import Scene, network, server_pod, until_approved
from tests.support.kube import Kubectl
from workflows_app.cluster.concurrency import request_each
from workflows_app.cluster.read import list_objects
from workflows_app.core.faults.carriers import ephemeral_status
from workflows_app.core.kube.objects import ObjectRef
from workflows_app.core.kube.stock_images import NETSHOOT
from workflows_app.sandbox.control import Sandbox
from workflows_app.services.faults.injectors import containers

MANY = 20
FAULTS = {"partition": {}, "delay": {"delay": {"latency": "2s"}}}


def seconds_until_in_effect(scene, app, action):
    began = time.time()
    run = scene.server.submit(until_approved(network(action, app, **FAULTS[action])), scene.namespace)
    # Seldom, so as to leave the processor to what is measured.
    while not any(node["injectedAt"] for node in run.nodes("fault")):
        assert not run["finishedAt"], run.describe()
        time.sleep(0.5)
    node = run.node("fault")
    assert not scene.reaches("client", scene.address(node["targets"][-1].partition("/")[2]))
    run.abort().ends("Aborted")
    return datetime.fromisoformat(node["injectedAt"]).timestamp() - began


def seconds_for_empty_containers(cluster, namespace):
    """The node's own share: to start a container that does nothing in each pod, and one command in it."""
    name, began = f"empty-{secrets.token_hex(3)}", time.time()
    pods = list_objects(cluster, "v1", "Pod", namespace, labels="app=many").items
    empty = {"name": name, "image": NETSHOOT, "command": ["sleep", "20"]}
    request_each(lambda pod: containers.add(cluster, pod, empty), pods)
    while not all(
        "running" in ephemeral_status(pod, name)
        for pod in list_objects(cluster, "v1", "Pod", namespace, labels="app=many").items
    ):
        time.sleep(0.2)
    assert all(request_each(lambda pod: containers.tell(cluster, ObjectRef.of(pod), name, "true"), pods))
    return time.time() - began


def main():
    cluster, sandbox = cluster_with("real"), Sandbox(Path(os.environ["PULLCORD_TEST_SANDBOX"]))
    for name, mode in modes().items():
        seconds = defaultdict(list)
        with mode() as setup, fresh_namespace(cluster) as namespace:
            scene = Scene(setup.server, Kubectl(sandbox, namespace), namespace)
            scene.start("client", "one", *(server_pod(f"many-{n}", {"app": "many"}) for n in range(MANY)))
            for _ in rounds():
                for action in FAULTS:
                    for app in ("one", "many"):
                        seconds[action, app].append(seconds_until_in_effect(scene, app, action))
            empty = seconds_for_empty_containers(cluster, namespace)
        show(f"{name}: an empty container and one command in each of {MANY} pods", [empty], "s")
        for action in FAULTS:
            one, many = seconds[action, "one"], seconds[action, "many"]
            show(f"{name}: {action} in effect on 1 pod", one, "s", at_most=2)
            show(f"{name}: {action} in effect on {MANY} pods", many, "s")
            show(f"{name}: {action} on {MANY} pods / on 1", ratios(many, one), at_most=3)


if __name__ == "__main__":
    main()

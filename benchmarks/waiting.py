"""What 200 waiting runs cost, and what they do to the abort of another."""

import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks._figures import excess, p95, ratios, rounds, show
from benchmarks._pods import observing
from benchmarks._setups import cluster_with, fresh_namespace, modes
from tests.faults.scene import pod_fault, server_pod
from tests.support.waiting import wait_for
from tests.support.workflows import FOREVER, IMAGE, step, suspend, task, workflow
from workflows_app.cluster.write import create

RUNS, ABORTS = 200, 20
WINDOW_SECONDS = 32  # one poll of each Task
SETTLING_SECONDS = 20  # for polls to back off to their longest delay
WAITS = (suspend("main"), step("main", "Approval", approval={"message": "Go on?"}), task("main", FOREVER))


def pod_requests(cluster):
    """By verb, as the API server has counted them."""
    counted = Counter()
    for line in cluster.send("GET", "/metrics").data.decode().splitlines():
        if line.startswith("apiserver_request_total{") and 'resource="pods"' in line:
            counted[re.search(r'verb="(\w+)"', line)[1]] += float(line.rpartition(" ")[2])
    return counted


def share_of_a_core(setup, seconds=WINDOW_SECONDS):
    before = setup.cpu_seconds()
    time.sleep(seconds)
    return 100 * (setup.cpu_seconds() - before) / seconds


def abort_to_revert_ms(cluster, setup, namespace):
    """From sending the abort to seeing the pod's own image back."""
    images, delays = [], []

    def notice(pod, now):
        if pod["metadata"]["name"] == "victim":
            images.append((pod["spec"]["containers"][0]["image"], now))

    with observing(cluster, namespace, notice):
        for _ in range(ABORTS):
            run = setup.server.submit(workflow(pod_fault("pod-failure", "victim", deadline="1h")), namespace)
            run.until("fault", reason="Injected")
            images.clear()
            asked = time.perf_counter()
            run.abort()
            delays.append(
                wait_for(lambda: next((at for image, at in images if image == IMAGE), None)) - asked
            )
            run.ends("Aborted")
    return 1000 * p95(delays)


def measure(name, cluster, setup, namespace):
    victim = server_pod("victim")
    victim["metadata"]["namespace"] = namespace
    create(cluster, victim)
    idle = [share_of_a_core(setup, 5) for _ in rounds(2)]
    alone = [abort_to_revert_ms(cluster, setup, namespace) for _ in rounds()]

    runs = [setup.server.submit(workflow(WAITS[number % len(WAITS)]), namespace) for number in range(RUNS)]
    for run in runs:
        run.until("main", phase="Running")
    time.sleep(SETTLING_SECONDS)
    before = pod_requests(cluster)
    busy = [share_of_a_core(setup) for _ in rounds(2)]
    requests = pod_requests(cluster) - before
    crowded = [abort_to_revert_ms(cluster, setup, namespace) for _ in rounds()]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda run: run.abort().ends("Aborted"), runs))

    show(f"{name}: CPU with no runs", idle, "% of a core")
    show(f"{name}: more CPU with {RUNS} waiting runs", excess(busy, idle), "% of a core", at_most=5)
    print(f"{name}: requests for pods in {len(busy) * WINDOW_SECONDS} s of waiting: {dict(requests)}")
    show(f"{name}: abort to revert, p95, one run", alone, "ms")
    show(f"{name}: abort to revert, p95, {RUNS} runs", crowded, "ms", at_most=100)
    show(f"{name}: abort to revert, {RUNS} runs / one run", ratios(crowded, alone), at_most=2)


def main():
    cluster = cluster_with("simulated")
    for name, mode in modes().items():
        with fresh_namespace(cluster) as namespace, mode() as setup:
            measure(name, cluster, setup, namespace)


if __name__ == "__main__":
    main()

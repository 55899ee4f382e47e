"""A Group's pods created, finished and removed: 1,000 against a bare client, and 2,000 against 200."""

import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from benchmarks._figures import ratios, rounds, show, timed
from benchmarks._pods import has_ended, in_another_process, pod
from benchmarks._setups import cluster_with, embedded, fresh_namespace, modes
from tests.support.jobs import counts, group
from tests.support.workflows import workflow
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.logs import read_log
from workflows_app.cluster.read import get
from workflows_app.cluster.watch import Watch
from workflows_app.cluster.write import create, delete, patch
from workflows_app.core.kube.marks import holding_result
from workflows_app.core.kube.objects import ObjectRef

PODS, THREADS = 1000, 10
TARGETS = {"embedded": 1.15, "production": 1.25}
MOST_GROWTH = 12  # for ten times the pods


def bare_client(namespace, careful=False):
    """Gives its seconds. If `careful`, it makes the requests that pullcord makes. It stores nothing."""
    cluster, ended, gone = Cluster(), set(), 0

    def remove(live):
        ref = ObjectRef.of(live)
        if careful:
            live = get(cluster, ref)
            read_log(cluster, namespace, ref.name, live["spec"]["containers"][0]["name"], limit_bytes=2**20)
            patch(cluster, ref, [{"op": "remove", "path": "/metadata/finalizers/0"}], style="json")
        delete(cluster, ref, uid=live["metadata"]["uid"], propagation="Background")

    with closing(Watch(cluster, "v1", "Pod", namespace)) as watch, ThreadPoolExecutor(THREADS) as pool:
        batches = watch.events()
        next(batches)
        began = time.perf_counter()
        for number in range(PODS):
            manifest = pod(namespace, f"job-{number}")
            pool.submit(create, cluster, holding_result(manifest) if careful else manifest)
        while gone < PODS:
            for event in next(batches):
                uid = event.object["metadata"]["uid"]
                gone += event.deleted
                if has_ended(event.object) and uid not in ended:
                    ended.add(uid)
                    pool.submit(remove, event.object)
        return time.perf_counter() - began


def run_group(cluster, mode, pods):
    """Gives the seconds from submission to verified cleanup, and the peak memory."""
    seconds, peak = [], 0
    with fresh_namespace(cluster) as namespace, mode() as setup:
        with timed(seconds):
            run = setup.server.submit(workflow(group("main", pods)), namespace)
            while not run.get(wait="1s")["finishedAt"]:
                peak = max(peak, setup.largest_mib())
        assert run.ends("Succeeded")["jobs"] == counts(successful=pods)
        return seconds[0], max(peak, setup.largest_mib())


def against_a_bare_client(cluster):
    seconds = defaultdict(list)
    for _ in rounds(2):
        for name, careful in (("bare client", False), ("careful client", True)):
            with fresh_namespace(cluster) as namespace:
                seconds[name].append(in_another_process(bare_client, namespace, careful))
        for name, mode in modes().items():
            seconds[name].append(run_group(cluster, mode, PODS)[0])
    for name, values in seconds.items():
        show(f"{name}: {PODS:,} pods", values, "s")
        if name in modes():
            show(f"{name}: time / bare client's", ratios(values, seconds["bare client"]), at_most=1.3)
            slower = ratios(values, seconds["careful client"])
            show(f"{name}: time / careful client's", slower, at_most=TARGETS[name])


def grows_in_proportion(cluster):
    small, large = (run_group(cluster, embedded, pods) for pods in (200, 2000))
    verdicts = []
    for (what, unit), before, after in zip(
        (("time", "s"), ("peak memory", "MiB")), small, large, strict=True
    ):
        show(f"embedded: {what}, 200 pods", [before], unit)
        show(f"embedded: {what}, 2,000 pods", [after], unit)
        verdicts.append(show(f"embedded: {what}, 2,000 / 200", [after / before], at_most=MOST_GROWTH))
    return all(verdicts)


if __name__ == "__main__":
    simulated = cluster_with("simulated")
    against_a_bare_client(simulated)
    sys.exit(not grows_in_proportion(simulated))

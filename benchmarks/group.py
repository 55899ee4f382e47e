"""How a Group's time and memory grow from 200 pods to 2,000. Each size gets a server of its own."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.jobs import counts, group
from tests.support.product import Pullcord
from tests.support.workflows import workflow
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.discovery import is_simulated

MOST_GROWTH = 12  # for ten times the pods
MIB = 2**20


class Cost(NamedTuple):
    seconds: float  # from submission to the verified cleanup
    cpu_seconds: float
    peak_mib: float


def measure(pods: int, folder: Path) -> Cost:
    with Pullcord(folder, os.environ["KUBECONFIG"]) as pullcord:
        server = pullcord.serve()
        process = psutil.Process(server.process.popen.pid)
        # The first run of a process also pays for imports and discovery.
        server.submit(workflow(group("main", 1)), "default").ends("Succeeded")
        began, cpu_before, peak = time.monotonic(), sum(process.cpu_times()[:2]), 0
        run = server.submit(workflow(group("main", pods)), "default")
        while not run.get(wait="250ms")["finishedAt"]:
            peak = max(peak, process.memory_info().rss)
        cost = Cost(time.monotonic() - began, sum(process.cpu_times()[:2]) - cpu_before, peak / MIB)
        assert run.ends("Succeeded")["jobs"] == counts(successful=pods)
        return cost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=200, help="the smaller size")
    pods = parser.parse_args().pods
    if not is_simulated(Cluster()):
        print("Skipped: only the simulated nodes have room for this many pods.")
        return 0
    with tempfile.TemporaryDirectory(prefix="pullcord-bench-") as folder:
        small, large = (measure(size, Path(folder, str(size))) for size in (pods, pods * 10))
    growth = Cost(*(after / before for before, after in zip(small, large, strict=True)))
    print(f"{'pods':>8} {'seconds':>10} {'server CPU s':>14} {'peak MiB':>10}")
    for label, cost in ((pods, small), (pods * 10, large), ("ratio", growth)):
        print(f"{label:>8} {cost.seconds:>10.1f} {cost.cpu_seconds:>14.1f} {cost.peak_mib:>10.1f}")
    within = max(growth.seconds, growth.peak_mib) <= MOST_GROWTH
    print(f"Time and memory may grow at most {MOST_GROWTH} times: {'met' if within else 'NOT met'}.")
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())

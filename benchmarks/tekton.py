"""Tasks in a row and side by side, against Tekton. BENCH_TEKTON is the path of a checkout of it."""

import os
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

from benchmarks import _tekton
from benchmarks._figures import ratios, rounds, show, timed
from benchmarks._setups import cluster_with, fresh_namespace, modes
from benchmarks.serial import run_tasks
from tests.support.workflows import task

# The count, whether in a row, and the target.
CASES = {"50 in a row": (50, True, 3), "200 side by side": (200, False, 2.5)}


def run_tekton(cluster, namespace, count, in_a_row):
    _tekton.run_pipeline(cluster, namespace, task("step")["task"]["container"], count, in_a_row)


def main(checkout):
    cluster, seconds = cluster_with("simulated"), defaultdict(list)
    with ExitStack() as stack:
        stack.enter_context(_tekton.controller(cluster, checkout))
        drivers = {"Tekton": partial(run_tekton, cluster)}
        drivers |= {name: partial(run_tasks, stack.enter_context(mode())) for name, mode in modes().items()}
        for _ in rounds():
            for case, (count, in_a_row, _) in CASES.items():
                for name, drive in drivers.items():
                    with fresh_namespace(cluster) as namespace, timed(seconds[case, name]):
                        drive(namespace, count, in_a_row)
    for case, (_, _, target) in CASES.items():
        for name in drivers:
            show(f"{name}: {case}", seconds[case, name], "s")
        for name in modes():
            speed = ratios(seconds[case, "Tekton"], seconds[case, name])
            show(f"{name}: {case}, times as fast as Tekton", speed, at_least=target)


if __name__ == "__main__":
    if path := os.environ.get("BENCH_TEKTON"):
        main(path)
    else:
        print("Skipped: BENCH_TEKTON names no checkout of Tekton.")

"""200 Tasks in a row, against the least that any engine must do: watch, and create the next pod."""

import statistics
from collections import defaultdict
from contextlib import ExitStack, closing
from functools import partial

from benchmarks._figures import ratios, rounds, show
from benchmarks._pods import Relay, has_ended, in_another_process, observing, pod
from benchmarks._setups import cluster_with, fresh_namespace, modes
from tests.support.jobs import finished
from tests.support.workflows import parallel, serial, task, workflow
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.watch import Watch
from workflows_app.cluster.write import create

STEPS = 200
TARGETS = {"embedded": 1.5, "production": 2}


def watch_and_create(namespace):
    cluster = Cluster()
    with closing(Watch(cluster, "v1", "Pod", namespace)) as watch:
        batches = watch.events()
        next(batches)
        pods = (event.object for batch in batches for event in batch)
        for number in range(STEPS):
            uid = create(cluster, pod(namespace, f"step-{number}"))["metadata"]["uid"]
            next(seen for seen in pods if seen["metadata"]["uid"] == uid and has_ended(seen))


def run_tasks(setup, namespace, count=STEPS, in_a_row=True):
    source = workflow((serial if in_a_row else parallel)("main", *["step"] * count), task("step"))
    finished(setup.server.submit(source, namespace)).ends("Succeeded")


def main():
    cluster, seconds, handoffs = cluster_with("simulated"), defaultdict(list), defaultdict(list)
    with ExitStack() as stack:
        drivers = {"bare loop": partial(in_another_process, watch_and_create)}
        drivers |= {name: partial(run_tasks, stack.enter_context(mode())) for name, mode in modes().items()}
        for _ in rounds():
            for name, drive in drivers.items():
                relay = Relay()
                with fresh_namespace(cluster) as namespace, observing(cluster, namespace, relay.notice):
                    drive(namespace)
                    relay.await_pods(STEPS)
                seconds[name].append(relay.seconds)
                handoffs[name].append(statistics.median(relay.handoff_ms))
    for name in drivers:
        show(f"{name}: first pod created to last one ended", seconds[name], "s")
        show(f"{name}: median hand-off", handoffs[name], "ms")
        if name in modes():
            slower = ratios(seconds[name], seconds["bare loop"])
            show(f"{name}: time / bare loop's", slower, at_most=TARGETS[name])


if __name__ == "__main__":
    main()

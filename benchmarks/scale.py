"""Whether size shows: a hand-off in a run of 10,000 nodes, and the run list at 100,000 runs."""

import statistics

from benchmarks._figures import ratios, rounds, show, timed
from benchmarks._pods import Relay, observing
from benchmarks._setups import cluster_with, fresh_namespace, modes
from tests.support.jobs import finished
from tests.support.workflows import serial, task, workflow

HANDOFFS, REQUESTS = 60, 30
LISTS = ("runs", "runs?active=true", "runs?phase=Failed", "runs?namespace=elsewhere")


def handoff_ms(cluster, setup, namespace, nodes):
    relay = Relay()
    with observing(cluster, namespace, relay.notice):
        run = setup.server.submit(
            workflow(serial("main", *["step"] * (nodes - 1)), task("step", 0.05)), namespace
        )
        relay.await_pods(HANDOFFS + 1)
        median = statistics.median(relay.handoff_ms[:HANDOFFS])
    finished(run.abort()).ends("Aborted")
    return median


def request_ms(setup, route):
    seconds = []
    for _ in range(REQUESTS):
        with timed(seconds):
            setup.server.http.get(route).raise_for_status()
    return 1000 * statistics.median(seconds)


def list_ms(setup, runs):
    filled = setup.server.pullcord.start(runs, module="benchmarks._copy_runs").wait(600)
    assert filled.code == 0, filled.stderr
    return {route: [request_ms(setup, route) for _ in rounds()] for route in LISTS}


def main():
    cluster = cluster_with("simulated")
    for name, mode in modes().items():
        with fresh_namespace(cluster) as namespace, mode() as setup:
            pairs = [
                [handoff_ms(cluster, setup, namespace, nodes) for nodes in (100, 10_000)] for _ in rounds(2)
            ]
            small, large = zip(*pairs, strict=True)
            show(f"{name}: median hand-off among 10,000 nodes", large, "ms")
            show(f"{name}: hand-off, 10,000 nodes / 100", ratios(large, small), at_most=2)
            few, many = list_ms(setup, 1000), list_ms(setup, 100_000)
        for route in LISTS:
            show(f"{name}: GET {route} at 100,000 runs", many[route], "ms")
            show(f"{name}: GET {route}, 100,000 runs / 1,000", ratios(many[route], few[route]), at_most=2)


if __name__ == "__main__":
    main()

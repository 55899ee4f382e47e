"""The time from one step's container ending to the next step's pod being created.

A watch in this process sees both moments. Whatever creates the pods runs in other processes.
"""

import argparse
import multiprocessing
import os
import secrets
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path

from tests.support.product import Pullcord, Server
from tests.support.stores import postgresql, redis_server
from tests.support.waiting import wait_for
from tests.support.workflows import pod_template, serial, task, workflow
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.read import get
from workflows_app.cluster.watch import Watch
from workflows_app.cluster.write import create
from workflows_app.core.objects import Json, ObjectRef, dig

STEP_SECONDS = 0.1
PATIENCE_PER_STEP = 10

# Runs that many pods in the namespace, one after another, while its block lasts.
Driver = Callable[[str, int], AbstractContextManager[None]]


def has_ended(pod: Json) -> bool:
    return any("terminated" in status["state"] for status in dig(pod, "status", "containerStatuses") or [])


def watch_and_create(namespace: str, steps: int) -> None:
    """The least that any engine must do: no database, no queue and no cleanup."""
    cluster = Cluster()
    with closing(Watch(cluster, "v1", "Pod", namespace)) as watch:
        batches = watch.events()
        next(batches)
        pods = (event.object for batch in batches for event in batch)
        for number in range(steps):
            pod = {"apiVersion": "v1", "kind": "Pod", **pod_template(STEP_SECONDS)}
            pod["metadata"] |= {"namespace": namespace, "name": f"step-{number}"}
            uid = create(cluster, pod)["metadata"]["uid"]
            next(seen for seen in pods if seen["metadata"]["uid"] == uid and has_ended(seen))


@contextmanager
def bare_loop(namespace: str, steps: int) -> Iterator[None]:
    loop = multiprocessing.get_context("spawn").Process(target=watch_and_create, args=[namespace, steps])
    loop.start()
    try:
        yield
    finally:
        loop.kill()
        loop.join()


@contextmanager
def serial_tasks(server: Server, namespace: str, steps: int) -> Iterator[None]:
    run = server.submit(workflow(serial("main", *["step"] * steps), task("step", STEP_SECONDS)), namespace)
    yield
    run.ends("Succeeded")


@contextmanager
def installation(**settings: str) -> Iterator[Pullcord]:
    with (
        tempfile.TemporaryDirectory(prefix="pullcord-handoff-") as folder,
        Pullcord(Path(folder), os.environ["KUBECONFIG"], **settings) as pullcord,
    ):
        yield pullcord


@contextmanager
def embedded(namespace: str, steps: int, **settings: str) -> Iterator[None]:
    with installation(**settings) as pullcord, serial_tasks(pullcord.serve(), namespace, steps):
        yield


@contextmanager
def embedded_on_redis(namespace: str, steps: int) -> Iterator[None]:
    with redis_server() as (redis_url, _), embedded(namespace, steps, REDIS_URL=redis_url):
        yield


@contextmanager
def production(namespace: str, steps: int) -> Iterator[None]:
    with (
        postgresql() as database_url,
        redis_server() as (redis_url, _),
        installation(DATABASE_URL=database_url, REDIS_URL=redis_url) as pullcord,
    ):
        server = pullcord.serve(command="web")
        for role in [pullcord.start("worker"), pullcord.start("watcher")]:
            role.wait_for_output("is running")
        with serial_tasks(server, namespace, steps):
            yield


@contextmanager
def fresh_namespace(cluster: Cluster) -> Iterator[str]:
    name = f"handoff-{secrets.token_hex(4)}"
    create(cluster, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    try:
        wait_for(partial(get, cluster, ObjectRef("v1", "ServiceAccount", name, "default")))
        wait_for(partial(get, cluster, ObjectRef("v1", "ConfigMap", name, "kube-root-ca.crt")))
        yield name
    finally:
        cluster.request("DELETE", f"/api/v1/namespaces/{name}")
        # Its deletion must not weigh on the next measurement.
        wait_for(lambda: not get(cluster, ObjectRef("v1", "Namespace", "", name)), 120, f"{name} to go")


def handoffs(cluster: Cluster, driver: Driver, steps: int) -> list[float]:
    """In milliseconds."""
    created: dict[str, float] = {}
    ended: dict[str, float] = {}
    with fresh_namespace(cluster) as namespace, closing(Watch(cluster, "v1", "Pod", namespace)) as watch:
        batches = watch.events()
        next(batches)

        def observe() -> None:
            for batch in batches:
                now = time.perf_counter()
                for pod in (event.object for event in batch):
                    created.setdefault(pod["metadata"]["uid"], now)
                    if has_ended(pod):
                        ended.setdefault(pod["metadata"]["uid"], now)
                if len(ended) == steps:
                    return

        observer = threading.Thread(target=observe, daemon=True)
        observer.start()
        with driver(namespace, steps):
            observer.join(steps * PATIENCE_PER_STEP)
            if len(ended) != steps:
                raise SystemExit(f"Only {len(ended)} of {steps} pods ended.")
    return [1000 * (created[following] - ended[previous]) for previous, following in pairwise(created)]


DRIVERS: dict[str, Driver] = {
    "bare watch-and-create loop": bare_loop,
    "embedded: SQLite, in-process broker": embedded,
    "embedded: SQLite, Redis": embedded_on_redis,
    "web, worker, watcher: PostgreSQL, Redis": production,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.handoff", description=__doc__)
    parser.add_argument("--handoffs", type=int, default=60, choices=range(2, 1001), metavar="2..1000")
    count, cluster, floor = parser.parse_args().handoffs, Cluster(), 0.0
    print(f"{f'{count} handoffs':40} {'median':>10} {'p95':>10} {'median / bare':>14}")
    for name, driver in DRIVERS.items():
        times = handoffs(cluster, driver, count + 1)
        median, p95 = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]
        floor = floor or median
        print(f"{name:40} {median:7.1f} ms {p95:7.1f} ms {median / floor:13.1f}x", flush=True)


if __name__ == "__main__":
    main()

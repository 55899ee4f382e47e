"""Admission on PostgreSQL and Redis, with a web process, a watcher and several workers."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.jobs import counts, finished, pod_set, queue_job
from tests.support.kube import leftovers
from tests.support.stores import production_stores
from tests.support.waiting import wait_for
from tests.support.workflows import FOREVER, workflow

pytestmark = pytest.mark.alone
QUOTA = 12  # pods of 100m


@pytest.fixture
def web(pullcord):
    with production_stores(pullcord):
        server = pullcord.serve(command="web")
        pullcord.start("watcher").wait_for_output("is running")
        yield server


def start_workers(web, count, **settings):
    workers = [web.pullcord.start("worker", **settings) for _ in range(count)]
    for worker in workers:
        worker.wait_for_output("is running")
    return workers


@pytest.mark.simulated
def test_fifty_jobs_at_once_stay_within_the_quota_and_start_whole(web, queue_on, namespace, history):
    queue, sizes = queue_on(web), [2 + number % 4 for number in range(50)]
    name = queue.set({"cpu": f"{QUOTA * 100}m"})
    workers = start_workers(web, 3)

    def submit(size):
        return web.submit(workflow(queue_job(pod_set(size, 0.5), queue=name)), namespace)

    with ThreadPoolExecutor(10) as pool:
        runs = list(pool.map(submit, sizes))

    for run, size in zip(runs, sizes, strict=True):
        assert finished(run).ends("Succeeded")["jobs"] == counts(successful=size)
    size_of = {run.id: size for run, size in zip(runs, sizes, strict=True)}
    moments = [{pod["metadata"]["labels"]["pullcord.dev/run"] for pod in pods} for pods in history.moments()]
    # Had any job started without room for all its pods, whole jobs would add up to more than the quota.
    assert 5 < max(sum(size_of[run] for run in present) for present in moments) <= QUOTA
    assert queue["demand"]["jobs"] == 0
    assert [worker.stderr for worker in workers if "Traceback" in worker.stderr] == []


def test_neither_an_abort_nor_a_killed_worker_leaks_quota(web, queue_on, namespace, kubectl, history):
    queue = queue_on(web)
    name = queue.set({"pods": 2})
    (doomed,) = start_workers(web, 1, PULLCORD_LEASE="4s")

    def submit(seconds):
        return web.submit(workflow(queue_job(pod_set(2, seconds), queue=name)), namespace)

    holder = submit(FOREVER)
    holder.until("main", reason="AtLeastOneJobIsRunning")
    waiting = [submit(2) for _ in range(3)]
    wait_for(lambda: queue["waiting"]["jobs"] == 3)
    waiting.pop().abort()
    holder.abort()
    wait_for(lambda: queue["waiting"]["jobs"] < 2, what="the next job to be admitted")

    doomed.kill()
    start_workers(web, 2)

    holder.ends("Aborted")
    for run in [*waiting, submit(0)]:
        assert run.ends("Succeeded")["jobs"] == counts(successful=2)
    assert max(map(len, history.moments())) == 2
    assert (queue["demand"]["jobs"], leftovers(kubectl)) == (0, [])

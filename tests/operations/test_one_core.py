import os

import psutil
import pytest

from tests.support.waiting import wait_for
from tests.support.workflows import suspend, workflow

pytestmark = pytest.mark.skipif(
    not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2, reason="needs several cores"
)


def cores_of(server):
    return psutil.Process(server.process.popen.pid).cpu_affinity()


def keep_busy(server, namespace):
    steps = suspend("main", "1ms", forEach=list(range(5000)), forEachParallelism=5)
    return server.submit(workflow(steps), namespace)


def test_a_server_keeps_to_one_core_only_while_it_is_busy(pullcord, namespace):
    server = pullcord.serve()
    run = keep_busy(server, namespace)

    wait_for(lambda: len(cores_of(server)) == 1, what="one core")
    run.abort().ends("Aborted")

    wait_for(lambda: set(cores_of(server)) == os.sched_getaffinity(0), what="all cores")


def test_that_can_be_turned_off(pullcord, namespace):
    server = pullcord.serve(PULLCORD_ONE_CORE="false")
    run, seen = keep_busy(server, namespace), set()

    wait_for(lambda: seen.add(len(cores_of(server))) or run["seq"] > 1500, what="many steps")
    run.abort().ends("Aborted")

    assert seen == {len(os.sched_getaffinity(0))}

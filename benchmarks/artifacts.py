"""500 MB out of pods and down to a client, on each store: its time, and what memory it takes."""

import hashlib
import threading
from contextlib import contextmanager, nullcontext

from benchmarks._figures import rounds, show, timed
from benchmarks._setups import cluster_with, embedded, fresh_namespace
from tests.artifacts.buckets import seaweedfs
from tests.artifacts.steps import shell, shells
from tests.support.jobs import finished
from tests.support.waiting import wait_for
from tests.support.workflows import serial, workflow

KEEPS = {"large": "/out/large"}


def writing(megabytes):
    noise = f"dd if=/dev/urandom bs=1000000 count={megabytes} iflag=fullblock status=none"
    return f"{noise} > /out/large; sha256sum /out/large"


def mounted(megabytes):
    reader = shell("read", "sha256sum /in/large", mounts={"large": "/in"})
    return serial("main", "write", "read"), shell("write", writing(megabytes), KEEPS), reader


CASES = {
    "kept and mounted": ("Succeeded", mounted(500)),
    "a failed Task": ("Failed", [shell("main", f"{writing(500)}; exit 1", KEEPS)]),
    "an aborted Task": ("Aborted", [shell("main", f"{writing(500)}; exec sleep 100000", KEEPS)]),
    "50 jobs": ("Succeeded", [shells("main", 50, writing(10), KEEPS)]),
}


@contextmanager
def growth_in_mb(setup, growths):
    """Appends the most that the server held above what it began with."""
    before, samples, is_over = setup.largest_mib(), [], threading.Event()

    def sample():
        while not is_over.wait(0.02):
            samples.append(setup.largest_mib())

    threading.Thread(target=sample, daemon=True).start()
    yield
    is_over.set()
    growths.append((max(samples) - before) * 2**20 / 10**6)


def checksum_of(run, file):
    digest = hashlib.sha256()
    with run.server.http.stream("GET", f"runs/{run.id}/artifacts/{file['id']}") as reply:
        for chunk in reply.iter_bytes():
            digest.update(chunk)
    return digest.hexdigest()


def pass_through(server, namespace, phase, templates):
    """Gives the bytes that arrived. The pods, the record and the download must agree on each checksum."""
    run = server.submit(workflow(*templates), namespace)
    if phase == "Aborted":
        wait_for(lambda: any(log["text"] for log in run.all("logs")), 600, what="the file")
        run.abort()
    files = finished(run, 900).ends(phase).all("artifacts")
    printed = {log["text"].split()[0] for log in run.all("logs")}
    assert {checksum_of(run, file) for file in files} == {file["sha256"] for file in files} == printed
    server.http.delete(f"runs/{run.id}")
    return sum(file["size"] for file in files)


def main():
    cluster, met = cluster_with("real"), True
    for name, store in {"folder": nullcontext(({}, None)), "S3": seaweedfs()}.items():
        with store as (settings, _):
            for case in CASES:
                at_first, growths, seconds = [], [], []
                for _ in rounds(1):
                    with fresh_namespace(cluster) as namespace, embedded(**settings) as setup:
                        # The first use of a store also pays for its library.
                        with growth_in_mb(setup, at_first):
                            pass_through(setup.server, namespace, "Succeeded", mounted(1))
                        with growth_in_mb(setup, growths), timed(seconds):
                            assert pass_through(setup.server, namespace, *CASES[case]) == 500 * 10**6
                show(f"{name}: the server's memory grows with a first 1 MB by", at_first, "MB")
                met &= show(f"{name}, {case}: it then grows by", growths, "MB", at_most=50)
                show(f"{name}, {case}: written, kept and downloaded in", seconds, "s")
    return met


if __name__ == "__main__":
    raise SystemExit(not main())

"""A file of 500 MB out of a pod, into the next and down to a client: its time, and what memory it takes."""

import hashlib
import threading
import time
from contextlib import contextmanager, nullcontext

from benchmarks._figures import rounds, show, timed
from benchmarks._setups import cluster_with, embedded, fresh_namespace
from tests.artifacts.buckets import seaweedfs
from tests.artifacts.steps import shell
from tests.support.jobs import finished
from tests.support.workflows import serial, workflow

SIZE = 500_000_000


def handing_over(size):
    write = (
        f"cd /out; dd if=/dev/urandom of=large bs=1000000 count={size // 10**6} status=none; sha256sum large"
    )
    return workflow(
        serial("main", "write", "read"),
        shell("write", write, {"large": "/out/large"}),
        shell("read", "cd /in; sha256sum large", mounts={"large": "/in"}),
    )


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


def pass_through(setup, namespace, size, seconds):
    """Gives whether the two pods, the record and the download agree on its checksum."""
    began, server = time.perf_counter(), setup.server
    run = finished(server.submit(handing_over(size), namespace), 900).ends("Succeeded")
    seconds["the whole run"].append(time.perf_counter() - began)
    (file,), digest = run.all("artifacts"), hashlib.sha256()
    with (
        timed(seconds["its download"]),
        server.http.stream("GET", f"runs/{run.id}/artifacts/{file['id']}") as reply,
    ):
        for chunk in reply.iter_bytes():
            digest.update(chunk)
    sums = {file["sha256"], digest.hexdigest(), *(log["text"].split()[0] for log in run.all("logs"))}
    server.http.delete(f"runs/{run.id}")
    return file["size"] == size and len(sums) == 1


def main():
    cluster, met = cluster_with("real"), True
    for name, store in {"folder": nullcontext(({}, None)), "S3": seaweedfs()}.items():
        growths, seconds = [], {"the whole run": [], "its download": []}
        with store as (settings, _):
            for _ in rounds():
                with fresh_namespace(cluster) as namespace, embedded(**settings) as setup:
                    # The first use of a store also pays for its library.
                    assert pass_through(setup, namespace, 10**6, {label: [] for label in seconds})
                    with growth_in_mb(setup, growths):
                        assert pass_through(setup, namespace, SIZE, seconds), "the checksums differ"
        met &= show(f"{name}: the server's memory grows by", growths, "MB", at_most=50)
        for label, values in seconds.items():
            show(f"{name}: {label}", values, "s")
    return met


if __name__ == "__main__":
    raise SystemExit(not main())

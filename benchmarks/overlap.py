"""The most that preparing the next pod early could gain: 20 real pods in a row, with no pullcord.

A prepared pod has its sandbox, and lacks only an image that is on the node. Preparing is not timed.
"""

import statistics
from collections import defaultdict
from contextlib import closing
from itertools import pairwise
from time import perf_counter

from benchmarks._figures import ratios, rounds, show
from benchmarks._pods import has_ended, pod
from benchmarks._setups import cluster_with, fresh_namespace
from tests.support.workflows import IMAGE, with_missing_image
from workflows_app.cluster.watch import Watch
from workflows_app.cluster.write import create, patch
from workflows_app.core.kube.objects import ObjectRef, dig

NAMES = [f"step-{number}" for number in range(20)]


def in_a_row(cluster, namespace, prepared):
    """The moment of the start, and those at which each exit was reported."""
    with closing(Watch(cluster, "v1", "Pod", namespace)) as watch:
        batches = watch.events()
        next(batches)
        pods = (event.object for batch in batches for event in batch)
        for name in NAMES if prepared else ():
            create(cluster, with_missing_image(pod(namespace, name)))
        unprepared = set(NAMES if prepared else ())
        while unprepared:
            if dig(seen := next(pods), "status", "podIP"):
                unprepared.discard(seen["metadata"]["name"])
        moments = [perf_counter()]
        for name in NAMES:
            if prepared:
                image = {"op": "replace", "path": "/spec/containers/0/image", "value": IMAGE}
                patch(cluster, ObjectRef("v1", "Pod", namespace, name), [image], style="json")
            else:
                create(cluster, pod(namespace, name))
            next(seen for seen in pods if seen["metadata"]["name"] == name and has_ended(seen))
            moments.append(perf_counter())
    return moments


def main():
    cluster, seconds, gaps = cluster_with("real"), defaultdict(list), defaultdict(list)
    for _ in rounds(2):
        for name in ("created in turn", "prepared"):
            with fresh_namespace(cluster) as namespace:
                moments = in_a_row(cluster, namespace, name == "prepared")
            seconds[name].append(moments[-1] - moments[0])
            gaps[name].append(statistics.median(after - before for before, after in pairwise(moments)))
    for name, values in seconds.items():
        show(name, values, "s")
        show(f"{name}: median time from one exit's report to the next", gaps[name], "s")
    show("prepared: times as fast", ratios(seconds["created in turn"], seconds["prepared"]), at_least=1.5)


if __name__ == "__main__":
    main()

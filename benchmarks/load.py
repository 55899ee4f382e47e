"""The Load step: its top rate against bare k6's, and what the rate and the duration cost pullcord."""

import json
import os
import re
import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks._figures import ratios, rounds, show
from benchmarks._setups import cluster_with, embedded, fresh_namespace
from tests.load.stage import figures, load, nginx
from tests.support.workflows import serial, step, workflow
from workflows_app.core.kube.stock_images import K6
from workflows_app.sandbox.control import Sandbox
from workflows_app.sandbox.real.stand_ins import load_stand_ins

SECONDS = 15
# Each of its users sends as fast as it can, which is the most that k6 gets out of the cores.
_FLAT_OUT = f"""
import http from "k6/http";
export const options = {{ vus: 50, duration: "{SECONDS}s", discardResponseBodies: true }};
export default () => http.get("http://web/");
"""


def against_nginx(setup, cluster, subject):
    with fresh_namespace(cluster) as namespace:
        source = workflow(serial("main", "web", subject["name"]), nginx(), {**subject, "allowFailure": True})
        return setup.server.submit(source, namespace).ends("Succeeded", timeout=300)


def bare_rate(setup, cluster):
    command = ["sh", "-c", 'echo "$0" | k6 run --quiet --no-usage-report -', _FLAT_OUT]
    run = against_nginx(
        setup, cluster, step("k6", "Task", task={"container": {"image": K6, "command": command}})
    )
    return float(re.search(r"http_reqs\.+: \d+ +([\d.]+)/s", run.all("logs", step="k6")[0]["text"])[1])


def sustained(run):
    """Without the first seconds, in which it may still be catching up, and the last."""
    return statistics.mean(point["requests"] - point["errors"] for point in figures(run)["points"][3:-1])


def main():
    cluster, taken = cluster_with("real"), defaultdict(list)
    load_stand_ins(Sandbox(Path(os.environ["PULLCORD_TEST_SANDBOX"])), ["nginx", K6])
    for_a_while = {"deadline": f"{SECONDS + 3}s"}
    with embedded() as setup:
        for _ in rounds():
            taken["bare k6"].append(bare := bare_rate(setup, cluster))
            script = load(fields={"timeout": "5m"}, script="a.js", sources={"a.js": _FLAT_OUT})
            taken["script"].append(sustained(against_nginx(setup, cluster, script)))
            taken["url"].append(sustained(against_nginx(setup, cluster, load(fields=for_a_while, rate=bare))))
            for rate in (20, 1000):
                before = setup.cpu_seconds()
                run = against_nginx(setup, cluster, load(fields=for_a_while, rate=rate))
                taken["CPU", rate].append(setup.cpu_seconds() - before)
                stored = json.dumps([run.all("events"), run.all("loads"), run.all("logs", step="users")])
                taken["stored", rate].append(len(stored) / 1024)
    show("bare k6", taken["bare k6"], "requests/s")
    for name in ("url", "script"):
        show(f"{name}", taken[name], "requests/s")
        show(f"{name}: rate / bare k6's", ratios(taken[name], taken["bare k6"]), at_least=0.8)
    for name, unit in (("CPU", "s"), ("stored", "KiB")):
        show(f"pullcord, {name} at 20 requests/s", taken[name, 20], unit)
        show(f"pullcord, {name} at 1,000 requests/s / at 20", ratios(taken[name, 1000], taken[name, 20]))


if __name__ == "__main__":
    main()

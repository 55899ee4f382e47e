"""How soon the charts of an hour's load are drawn, against a minute's. Both are a short one, repeated."""

import os
from collections import defaultdict
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks._figures import ratios, rounds, show, timed
from benchmarks._setups import cluster_with, embedded
from benchmarks.load import against_nginx
from tests.browser.visitor import Visitor, launch_chromium
from tests.load.stage import load
from tests.support.access import inside
from workflows_app.core.kube.stock_images import K6
from workflows_app.sandbox.control import Sandbox
from workflows_app.sandbox.real.stand_ins import load_stand_ins


def main():
    cluster, runs, seconds = cluster_with("real"), {}, defaultdict(list)
    load_stand_ins(Sandbox(Path(os.environ["PULLCORD_TEST_SANDBOX"])), ["nginx", K6])
    with embedded() as setup, sync_playwright() as playwright:
        for length in (60, 3600):
            runs[length] = run = against_nginx(setup, cluster, load(fields={"deadline": "6s"}))
            inside(setup.server.pullcord.settings, "-m", "benchmarks._stretch_load", run.id, str(length))
        visitor = Visitor(launch_chromium(playwright, whole=True), setup.server).sign_in()
        page = visitor.open(runs[60])
        for _ in rounds(9):
            for length, run in runs.items():
                page.goto("about:blank")
                with timed(seconds[length]):
                    page.goto(f"/runs/{run.id}")
                    page.wait_for_selector('[aria-label*="Error rate"] path', state="attached")
    show("a minute's charts are drawn after", seconds[60], "s")
    show("an hour's / a minute's", ratios(seconds[3600], seconds[60]))


if __name__ == "__main__":
    main()

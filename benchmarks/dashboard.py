"""How soon the page of a very large run is usable, and whether it stays responsive through updates and an abort.

Each run is real and has all its jobs or steps from the start. It works through them 50 at a time while the page
is open, and is aborted from the page, which changes all that are left at once.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, Page, sync_playwright

from tests.browser.visitor import Visitor, launch_chromium
from tests.support.jobs import group, pod_job
from tests.support.product import Pullcord, Server
from tests.support.waiting import wait_for
from tests.support.workflows import suspend, workflow
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.discovery import is_simulated

JOBS, STEPS, AT_ONCE = 10_000, 5_000, 50
USABLE_WITHIN_MS, LONGEST_TASK_MS = 1500, 200
WATCHED_MS = 8000
ABORT = ".run-bar .button.danger"

# Only CSS selectors are used below: Playwright's search by role would itself be a long task on the page.
_RECORD_LONG_TASKS = """
    window.longTasks = [];
    new PerformanceObserver((list) => longTasks.push(...list.getEntries())).observe({type: "longtask"});
"""
_BLOCK_THE_PAGE = """(ms) => setTimeout(() => {
    for (const end = performance.now() + ms; performance.now() < end; );
})"""


class Case(NamedTuple):
    title: str
    workflow: dict[str, object]
    tab: str
    loaded: str  # a selector that matches once the page holds every job or step
    unfold: str = ""


class Figures(NamedTuple):
    usable_ms: float
    longest_loading_ms: float
    events: int
    longest_live_ms: float
    abort_seconds: float


CASES = [
    Case(
        f"{JOBS:,} jobs",
        workflow(group("main", JOBS, pod_job(1), {"parallelism": AT_ONCE})),
        "jobs",
        f'table[aria-rowcount="{JOBS + 1}"] tbody a',
    ),
    Case(
        f"{STEPS:,} steps",
        workflow(suspend("main", "1s", forEach=list(range(STEPS)), forEachParallelism=AT_ONCE)),
        "timeline",
        ".more-steps button",
        unfold=".more-steps button",
    ),
]


def _moment_of(page: Page, *selectors: str) -> float:
    """When a frame first has them all, in milliseconds since the page was asked for."""
    check = "(all) => all.every((each) => document.querySelector(each)) && performance.now()"
    return float(page.wait_for_function(check, arg=list(selectors), timeout=300_000).json_value())


def _longest_task(page: Page) -> float:
    """Since the last call. Chromium reports only those of 50 ms and more."""
    return float(page.evaluate("Math.max(0, ...longTasks.splice(0).map((task) => task.duration))"))


def measure(browser: Browser, server: Server, case: Case) -> Figures:
    run = server.submit(case.workflow, "default")
    wait_for(lambda: run["jobs"]["successful"] or run.get("nodes", phase="Succeeded", limit=1)["results"], 120)
    visitor = Visitor(browser, server).sign_in()
    page = visitor.page
    page.add_init_script(_RECORD_LONG_TASKS)

    page.goto(f"/runs/{run.id}?tab={case.tab}", wait_until="commit")
    usable = _moment_of(page, ABORT, case.loaded)
    longest_loading, first_event, shown = _longest_task(page), run["seq"], page.inner_text("main")

    if case.unfold:
        page.click(case.unfold)
    for _ in range(WATCHED_MS // 500):
        page.mouse.wheel(0, 2000)
        page.wait_for_timeout(500)
    page.keyboard.press("Home")
    assert page.inner_text("main") != shown, "The page did not change."
    page.click(ABORT)
    asked = _moment_of(page, "dialog[open]")
    page.click("dialog [type=submit]")
    aborted = _moment_of(page, '.run-bar .status[data-tone="stopped"]')
    longest_live = _longest_task(page)
    run.ends("Aborted")

    page.evaluate(_BLOCK_THE_PAGE, LONGEST_TASK_MS + 10)
    wait_for(lambda: _longest_task(page) > LONGEST_TASK_MS, what="proof that long tasks are noticed")
    assert not (errors := visitor.leave()), errors
    return Figures(usable, longest_loading, run["seq"] - first_event, longest_live, (aborted - asked) / 1000)


def main() -> int:
    if not is_simulated(Cluster()):
        print("Skipped: only the simulated nodes have room for this many pods.")
        return 0
    print(f"{'run':<12} {'usable ms':>10} {'longest task ms:':>18} {'loading':>8} {'live':>6} {'events':>8} {'abort s':>8}")
    within = True
    with (
        tempfile.TemporaryDirectory(prefix="pullcord-bench-") as folder,
        Pullcord(Path(folder), os.environ["KUBECONFIG"]) as pullcord,
        sync_playwright() as playwright,
    ):
        server, browser = pullcord.serve(), launch_chromium(playwright)
        for case in CASES:
            usable, loading, events, live, abort = measure(browser, server, case)
            tasks = [f"{task:.0f}" if task else "<50" for task in (loading, live)]
            print(f"{case.title:<12} {usable:>10.0f} {tasks[0]:>27} {tasks[1]:>6} {events:>8} {abort:>8.1f}")
            within &= usable <= USABLE_WITHIN_MS and live <= LONGEST_TASK_MS
    targets = f"Usable within {USABLE_WITHIN_MS} ms, and no live task above {LONGEST_TASK_MS} ms"
    print(f"{targets}: {'met' if within else 'NOT met'}.")
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())

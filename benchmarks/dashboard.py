"""How soon the page of a very large run is usable, and whether it stays responsive until after an abort.

Each run is real and has all its jobs or steps from the start. It works through them while the page is open,
and is aborted from the page, which changes all that are left at once. The browser's cache is empty.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks._figures import rounds, spread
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
QUIET_SECONDS = 0.5
ROW = "{:<24} {:>24} {:>11} {:>22} {:>8} {:>7} {:>7} {:>8}"
ABORT = ".run-bar .button.danger"

# Only CSS selectors are used below: Playwright's search by role would itself be a long task on the page.
_RECORD_LONG_TASKS = """
    window.longTasks = [];
    new PerformanceObserver((list) => longTasks.push(...list.getEntries())).observe({type: "longtask"});
"""
# Looking at every frame would itself make the browser draw sixty a second.
_MOMENT_OF = """(selectors) => new Promise((found) => {
    function look() {
        if (!selectors.every((each) => document.querySelector(each))) return;
        changes.disconnect();
        requestAnimationFrame(() => found(performance.now()));
    }
    const changes = new MutationObserver(look);
    changes.observe(document, {subtree: true, childList: true, attributes: true});
    setTimeout(found, 120_000);
    look();
})"""
_LIST_LENGTHS = """[...document.querySelectorAll("[aria-rowcount], [aria-setsize]")]
    .map((list) => Number(list.ariaRowCount ?? list.ariaSetSize))"""
_BLOCK_THE_PAGE = """(ms) => setTimeout(() => {
    for (const end = performance.now() + ms; performance.now() < end; );
})"""


class Case(NamedTuple):
    size: int
    title: str
    workflow: dict[str, object]
    tab: str
    first_rows: str  # this and those below are selectors
    unfold: str = ""


class Figures(NamedTuple):
    usable_ms: list[float]  # Abort, the counts and the first rows are there
    complete_ms: float  # every job or step has been loaded
    longest_loading_ms: float
    events: int
    longest_live_ms: float
    abort_seconds: float


CASES = [
    Case(
        JOBS,
        "jobs, 5 a second",
        workflow(group("main", JOBS, pod_job(1), {"interval": "200ms"})),
        "jobs",
        "tbody a",
    ),
    Case(
        STEPS,
        f"steps, {AT_ONCE} at once",
        workflow(suspend("main", "1s", forEach=list(range(STEPS)), forEachParallelism=AT_ONCE)),
        "timeline",
        ".timeline li a",
        unfold=".more-steps button",
    ),
    # This many pods keep a small machine's cores busy, and the browser has to share them.
    Case(
        JOBS,
        f"jobs, {AT_ONCE} at once",
        workflow(group("main", JOBS, pod_job(1), {"parallelism": AT_ONCE})),
        "jobs",
        "tbody a",
    ),
]


def _moment_of(page: Page, *selectors: str) -> float:
    """When a frame first has them all, in milliseconds since the page was asked for."""
    moment = page.evaluate(_MOMENT_OF, list(selectors))
    assert moment, f"The page never had {selectors}."
    return float(moment)


def _longest_task(page: Page) -> float:
    """Since the last call. Chromium reports only those of 50 ms and more."""
    return float(page.evaluate("Math.max(0, ...longTasks.splice(0).map((task) => task.duration))"))


def _is_quiet(browser: Browser) -> bool:
    session = browser.new_browser_cdp_session()

    def cpu_seconds() -> float:
        return sum(each["cpuTime"] for each in session.send("SystemInfo.getProcessInfo")["processInfo"])

    before = cpu_seconds()
    time.sleep(QUIET_SECONDS)
    used = cpu_seconds() - before
    session.detach()
    return 0 <= used < QUIET_SECONDS / 20


def _new_visitor(browser: Browser, server: Server) -> Visitor:
    """A new window spends most of a second of CPU on its own address bar, whatever the page."""
    visitor = Visitor(browser, server).sign_in()
    visitor.page.add_init_script(_RECORD_LONG_TASKS)
    wait_for(lambda: _is_quiet(browser), what="the window to have opened")
    return visitor


def measure(browser: Browser, server: Server, case: Case) -> Figures:
    run = server.submit(case.workflow, "default")
    wait_for(
        lambda: run["jobs"]["successful"] or run.get("nodes", phase="Succeeded", limit=1)["results"], 120
    )
    usable, openings = [], rounds(5)
    for opening in openings:
        visitor = _new_visitor(browser, server)
        page = visitor.page
        page.goto(f"/runs/{run.id}?tab={case.tab}", wait_until="commit")
        usable.append(_moment_of(page, ABORT, case.first_rows))
        if opening != openings[-1]:
            visitor.leave()
    complete = _moment_of(page, "main:not(:has(.still-loading))")
    longest_loading, first_event = _longest_task(page), run["seq"]
    page.inner_text("h1")
    # With its first selector, Playwright has loaded a large script of its own into the page.
    _longest_task(page)

    if case.unfold:
        page.keyboard.press("End")
        page.click(case.unfold)
    for _ in range(WATCHED_MS // 500):
        page.mouse.wheel(0, 2000)
        page.wait_for_timeout(500)
    assert max(page.evaluate(_LIST_LENGTHS)) > case.size, "The page does not list them all."
    page.click(ABORT)
    asked = _moment_of(page, "dialog[open]")
    page.click("dialog [type=submit]")
    aborted = _moment_of(page, '.run-bar .status[data-tone="stopped"]')
    longest_live = _longest_task(page)
    run.ends("Aborted")

    page.evaluate(_BLOCK_THE_PAGE, LONGEST_TASK_MS + 10)
    wait_for(lambda: _longest_task(page) > LONGEST_TASK_MS, what="proof that long tasks are noticed")
    assert not (errors := visitor.leave()), errors
    return Figures(
        usable, complete, longest_loading, run["seq"] - first_event, longest_live, (aborted - asked) / 1000
    )


def _warm_up(browser: Browser, server: Server) -> None:
    """The first page of a new browser and server also pays for starting them."""
    visitor = Visitor(browser, server).sign_in()
    visitor.open(server.submit(workflow(group("main", 1)), "default").ends("Succeeded"))
    visitor.leave()


def main() -> int:
    if not is_simulated(Cluster()):
        print("Skipped: only the simulated nodes have room for this many pods.")
        return 0
    print(
        ROW.format(
            "run", "usable", "all loaded", "longest task: loading", "live", "events", "abort", "targets"
        )
    )
    within = True
    with (
        tempfile.TemporaryDirectory(prefix="pullcord-bench-") as folder,
        Pullcord(Path(folder), os.environ["KUBECONFIG"]) as pullcord,
        sync_playwright() as playwright,
    ):
        server, browser = pullcord.serve(), launch_chromium(playwright, whole=True)
        _warm_up(browser, server)
        for case in CASES:
            usable, complete, loading, events, live, abort = measure(browser, server, case)
            times = [f"{ms:.0f} ms" if ms else "<50 ms" for ms in (complete, loading, live)]
            met = statistics.median(usable) <= USABLE_WITHIN_MS and live <= LONGEST_TASK_MS
            ending = (events, f"{abort:.1f} s", "met" if met else "NOT met")
            print(
                ROW.format(f"{case.size:,} {case.title}", f"{spread(usable)} ms", *times, *ending), flush=True
            )
            within &= met
    targets = f"Usable within {USABLE_WITHIN_MS} ms, and no live task above {LONGEST_TASK_MS} ms"
    print(f"{targets}: {'met' if within else 'NOT met'}.")
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())

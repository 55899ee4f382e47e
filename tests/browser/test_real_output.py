"""What containers that really run write and measure, as it reaches an open page."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.visitor import MARKUP
from tests.support.workflows import IMAGE, serial, step, workflow

pytestmark = pytest.mark.real
# Each line waits for a file, so the page can have it only from a container that is still running.
SCRIPT = """
after() { until [ -e /tmp/$1 ]; do sleep 0.1; done; }
echo "warming up on $(uname -s)"
after first; echo "$0" >&2
after second; echo "took $(cat /tmp/second)"
"""


def test_lines_and_metrics_arrive_while_the_run_goes_on(visitor, server, kubectl, namespace, tmp_path):
    container = {"name": "main", "image": IMAGE, "command": ["sh", "-c", SCRIPT, MARKUP]}
    metrics = {"latency": {"regex": r"took (\d+)", "unit": "ms"}}
    bench = step("bench", "Task", task={"container": container}, metrics=metrics)
    run = server.submit(workflow(serial("main", "bench", "gate"), bench, step("gate", "Approval")), namespace)
    page, panel = visitor.open(run), visitor.panel
    visitor.link("bench").click()
    lines, measured = panel.locator("[data-line]"), panel.get_by_role("region", name="Metrics")
    expect(lines).to_have_text(["warming up on Linux"], timeout=90_000)
    (pod,) = (each["metadata"]["name"] for each in kubectl.json("get", "pods")["items"])

    kubectl("exec", pod, "--", "touch", "/tmp/first")

    expect(lines).to_have_text(["warming up on Linux", MARKUP])
    expect(panel.get_by_text("2 lines, live")).to_be_visible()
    expect(measured).to_be_hidden()

    kubectl(
        "exec", pod, "--", "sh", "-c", "echo 42 > /tmp/new; (sleep 1; mv /tmp/new /tmp/second) >&- 2>&- &"
    )

    expect(measured).to_contain_text("42 ms")
    written = ["warming up on Linux", MARKUP, "took 42"]
    expect(lines).to_have_text(written)
    expect(visitor.phase).to_have_text("Running")
    page.screenshot(path=tmp_path / "live.png")

    run.approve("gate").ends("Succeeded")

    assert kubectl.json("get", "pods")["items"] == []
    expect(panel.get_by_text(re.compile("^3 lines$"))).to_be_visible()
    expect(lines).to_have_text(written)

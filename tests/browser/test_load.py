import pytest
from playwright.sync_api import expect

from tests.load.stage import Stage, around_a_fault, load, service, web_pod
from tests.support.product import Pullcord, Server
from tests.support.waiting import wait_for
from workflows_app.sandbox.real.stand_ins import load_stand_ins

pytestmark = [pytest.mark.real, pytest.mark.long]


def test_charts_and_windows_grow_while_a_load_runs_and_compare_overlays_them(
    visitor, sandbox, server, kubectl, namespace, tmp_path
):
    load_stand_ins(sandbox, ["grafana/k6"])
    stage = Stage(server, kubectl, namespace)
    stage.start(service("web"), web_pod(), "bystander")
    templates = around_a_fault(load(slo={"errorRate": 0.05, "p95": "5s"}, timeout="30s"))
    earlier = stage.run(*templates).approve("gate").ends("Succeeded")
    run = stage.run(*templates)
    page = visitor.open(run)
    rows = page.get_by_role("table", name="Windows of users").get_by_role("row")

    expect(rows.filter(has_text="fault")).to_contain_text("Under way", timeout=90_000)
    stage.behave("failing")
    expect(visitor.step("users")).to_contain_text("Error rate, at most 100%")
    stage.behave("well")
    run.approve("gate").ends("Failed")

    expect(rows.filter(has_text="fault")).to_contain_text("A limit was broken")
    expect(rows.filter(has_text="after")).to_contain_text("Passed")
    chart = page.get_by_role("img", name="Error rate")
    expect(chart.locator("rect")).to_have_count(1)
    assert chart.locator(".load-limit").get_attribute("d")
    page.screenshot(path=tmp_path / "run.png")
    page.goto(f"/compare?runs={earlier.id},{run.id}")
    expect(page.get_by_role("img", name="Latency, p95").locator("[data-line]")).to_have_count(2)
    expect(page.get_by_role("row").filter(has_text="errorRate")).to_contain_text("worse")
    page.screenshot(path=tmp_path / "compare.png")
    page.goto(f"/api/v1/runs/{run.id}/report.html")
    expect(page.get_by_role("img", name="Error rate")).to_be_visible()
    page.screenshot(path=tmp_path / "report.png", full_page=True)


def test_the_demo_finds_the_shops_single_pod_with_no_registry_in_reach(own_sandbox, tmp_path):
    with Pullcord(tmp_path / "demo", "", PULLCORD_HOME=str(own_sandbox.home)) as pullcord:
        process = pullcord.start("serve", "--port", "0", "--demo", "--node", "real")
        process.wait_for_output("stand-in images", timeout=300)
        server = Server(pullcord, process)
        route = f"explorations/{server.http.get('explorations').json()['results'][0]['id']}"

        def has_found_it():
            exploration = server.http.get(route).json()
            assert not exploration["finishedAt"], exploration["message"]
            return "single-point-of-failure.payments" in [each["id"] for each in exploration["findings"]]

        wait_for(has_found_it, 900)

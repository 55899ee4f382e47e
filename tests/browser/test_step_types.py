import re

from playwright.sync_api import expect

from tests.support.workflows import serial, step, suspend, workflow

ROUTE = "**/api/v1/step-types"


def test_built_in_types_present_themselves_after_one_request(visitor, server, namespace):
    templates = [
        serial("main", "gate", "each"),
        step("gate", "Approval"),
        suspend("each", "1ms", forEach=["a"]),
    ]
    server.submit(workflow(*templates), namespace).approve("gate").ends("Succeeded")
    approval, requests = server.http.get("step-types").json()["types"]["Approval"], []
    page, panel = visitor.page, visitor.panel
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"/?namespace={namespace}")

    visitor.link("test").click()
    expect(visitor.link("each a")).to_be_visible()
    visitor.link("gate").click()
    visitor.link("Graph").click()

    icon = panel.get_by_text(approval["summary"]).locator("path")
    expect(icon).to_have_attribute("d", approval["icon"])
    expect(panel.locator("dt:text-is('Answered by') + dd")).to_contain_text("tester")
    expect(page.locator(".graph-group > .graph-chain > li")).to_have_text(
        [re.compile("^gate"), re.compile("^each")]
    )
    assert sum(url.endswith("/step-types") for url in requests) == 1


def test_a_run_shows_and_aborts_without_the_step_types_which_come_later(visitor, server, namespace):
    run = server.submit(workflow(serial("main", "hold"), suspend("hold")), namespace)
    hold, summary = (
        run.until("hold", phase="Running"),
        server.http.get("step-types").json()["types"]["Suspend"]["summary"],
    )
    visitor.expect_error("step-types")
    visitor.page.route(ROUTE, lambda route: route.abort())
    page = visitor.open(run, f"?step={hold['id']}")
    expect(visitor.step("hold")).to_contain_text("Running")
    expect(visitor.panel.locator("header p:has(.lucide-square)")).to_have_text("Suspend")

    visitor.abort()

    expect(visitor.phase).to_have_text("Aborted")
    page.unroute(ROUTE)
    expect(visitor.panel).to_contain_text(summary)


def test_a_node_that_was_stored_without_details_shows(visitor, server, namespace):
    run = server.submit(workflow(step("gate", "Approval")), namespace).approve("gate").ends("Succeeded")

    def as_an_earlier_release_stored_it(route):
        overview = route.fetch().json()
        for node in overview["nodes"]["results"]:
            del node["details"]
        route.fulfill(json=overview)

    visitor.page.route("**/overview", as_an_earlier_release_stored_it)
    visitor.open(run, f"?step={run.node('gate')['id']}")

    expect(visitor.panel.locator("dt:text-is('Type') + dd")).to_have_text("Approval")
    expect(visitor.panel.locator("dt:text-is('Answered by')")).to_have_count(0)

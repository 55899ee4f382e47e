import re

from playwright.sync_api import expect

from tests.browser.network import Sockets
from tests.support.workflows import parallel, serial, step, suspend, task, workflow


def test_a_dropped_socket_catches_up_exactly(visitor, server, namespace):
    templates = [
        serial("main", "gate", "work", "hold"),
        step("gate", "Approval"),
        task("work", forEach=["a", "b", "c"], forEachParallelism=3),
        suspend("hold"),
    ]
    run = server.submit(workflow(*templates), namespace)
    gate = run.until("gate", reason="AwaitingApproval")
    sockets = Sockets(visitor.page)
    # With polling cut too, only the socket can bring what was missed.
    visitor.expect_error("ERR_FAILED")
    visitor.page.route("**/events?*", lambda request: request.abort())
    with visitor.page.expect_websocket():
        page = visitor.open(run)
    last_seen = run["seq"]

    sockets.cut()
    expect(page.get_by_text(re.compile("What you see is .* old"))).to_be_visible()
    run.post(f"nodes/{gate['id']}/approve")
    run.until("hold", phase="Running")
    expect(visitor.step("gate")).to_contain_text("Running")
    sockets.mend()

    phases = page.get_by_role("list", name="Steps").locator(".status")
    expect(phases).to_have_text(["Running", *["Succeeded"] * 5, "Running"])
    expect(visitor.step("main").get_by_role("img", name="Jobs: 3 successful")).to_be_visible()
    expect(page.get_by_text("Live updates are off")).to_be_hidden()
    assert f"after={last_seen}&" in sockets.urls[-1]
    run.abort()


def test_the_list_is_live_filters_by_its_url_and_holds_still_under_the_mouse(visitor, server, namespace):
    page = visitor.page
    page.goto(f"/?search={namespace}")
    expect(page.get_by_text("No run matches")).to_be_visible()
    names = page.get_by_role("table").get_by_role("link")

    first = server.submit(workflow(suspend("main"), name="first"), namespace)
    visitor.button("Abort first").hover()
    second = server.submit(workflow(suspend("main", "10ms"), name="second"), namespace)
    expect(visitor.button("1 more run")).to_be_visible()
    expect(names).to_have_text(["first"])
    page.mouse.move(0, 0)
    expect(names).to_have_text(["second", "first"])

    second.ends("Succeeded")
    third = server.submit(workflow(suspend("main", "10ms"), name="third"), namespace).ends("Succeeded")
    expect(names).to_have_text(["third", "second", "first"])
    server.http.delete(f"runs/{third.id}").raise_for_status()
    # Sooner than the poll that would also find it gone.
    expect(names).to_have_text(["second", "first"], timeout=20_000)

    page.get_by_label("Phase").select_option("Active")
    expect(names).to_have_text(["first"])
    page.reload()
    expect(names).to_have_text(["first"])
    first.abort()
    visitor.button("Clear filters").click()
    expect(page).to_have_url("/")

    page.get_by_label("Search runs").fill(second.id[:8].upper())
    expect(names).to_have_text(["second"])
    page.goto(f"/?search={second.id}")
    visitor.link("second").click()
    visitor.button("Delete").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(names).to_have_text(["second"])


def test_a_list_that_cannot_be_loaded_says_so_and_can_be_tried_again(visitor):
    page = visitor.page
    visitor.expect_error("ERR_FAILED")
    Sockets(page).cut()
    page.route("**/api/v1/runs?*", lambda request: request.abort())
    page.goto("/?search=nothing-has-this-name")
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached")

    page.unroute("**/api/v1/runs?*")

    expect(page.get_by_text("No run matches")).to_be_visible()


def test_views_opened_during_an_outage_recover_by_themselves(visitor, server, namespace):
    run = server.submit(workflow(suspend("main", "1ms"), name="earlier"), namespace).ends("Succeeded")
    page = visitor.page
    visitor.expect_error("ERR_FAILED|502|dynamically imported module|preload CSS")
    page.goto(f"/?search={run.id}")

    def opened_in_an_outage(link, answer):
        expect(visitor.link(link)).to_be_visible()
        page.route("**/*", answer)
        visitor.link(link).click()
        expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached")
        page.unroute("**/*")

    opened_in_an_outage("earlier", lambda request: request.fulfill(status=502))
    expect(visitor.phase).to_have_text("Succeeded")

    visitor.link("Runs").click()
    # Its code is fetched when it is first opened.
    opened_in_an_outage("New run", lambda request: request.abort())
    expect(page.get_by_label("Workflow file")).to_be_visible()


def test_a_long_run_is_folded_and_only_the_rows_in_view_are_mounted(visitor, server, namespace):
    # More than the first request brings.
    wide = suspend("wide", "1ms", forEach=list(range(520)), forEachParallelism=520)
    run = server.submit(workflow(parallel("main", "wide"), wide), namespace).ends("Succeeded")
    page = visitor.open(run)

    visitor.button("Show 512 more steps").click()
    expect(visitor.link("wide 12")).to_be_visible()
    page.keyboard.press("End")

    expect(visitor.link("wide 519")).to_be_in_viewport()
    assert page.get_by_role("list", name="Steps").get_by_role("listitem").count() < 60


def test_a_linked_run_needs_one_read_beside_the_script_and_one_to_come_back(visitor, server, namespace):
    run = server.submit(workflow(task("main")), namespace).ends("Succeeded")

    page = visitor.open(run, "?tab=jobs")

    expect(page.get_by_role("table", name="Jobs")).to_contain_text("successful")
    visitor.link("Runs").click()
    expect(visitor.link("New run")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("table", name="Jobs")).to_contain_text("successful")

    reads = page.evaluate("performance.getEntriesByType('resource').map(e => [e.name, e.initiatorType])")
    of_the_run = [(url.rpartition("/")[2], by) for url, by in reads if run.id in url]
    assert of_the_run == [("overview", "link"), ("overview", "fetch")]

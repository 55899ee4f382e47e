from playwright.sync_api import expect

from tests.support.waiting import wait_for
from tests.support.workflows import serial, step, suspend, workflow


def test_pause_approve_resume_reject_rerun_and_delete(visitor, new_visitor, server, namespace):
    templates = [
        serial("main", "first", "second"),
        step("first", "Approval", approval={"message": "Go on?"}),
        step("second", "Approval"),
    ]
    run = server.submit(workflow(*templates), namespace)
    page = visitor.open(run)
    expect(page.get_by_role("status").filter(has_text="first needs an answer")).to_contain_text("Go on?")

    visitor.button("Pause").click()
    expect(page.get_by_text("No new step starts")).to_be_visible()
    visitor.button("Approve").click()
    visitor.button("Approve step").click()
    expect(visitor.step("first")).to_contain_text("Succeeded")
    expect(visitor.step("second")).to_contain_text("Pending")

    visitor.button("Resume").click()
    visitor.button("Reject").click()
    page.get_by_label("Reason").fill("too slow")
    visitor.button("Reject step").click()
    expect(page.get_by_text("second failed: Rejected")).to_be_visible()
    visitor.link("History").click()
    expect(page.get_by_role("table").get_by_role("row")).to_contain_text(
        ["Started", "Paused", "Approved first", "Resumed", "Rejected second too slow", "Ended as Failed"]
    )

    visitor.button("Rerun").click()
    visitor.button("Start again").click()
    expect(visitor.phase).to_have_text("Running")
    again = page.url.rpartition("/")[2]
    assert again != run.id
    visitor.abort()
    expect(visitor.phase).to_have_text("Aborted")
    visitor.link(f"Run {run.id[:8]}").click()
    expect(visitor.phase).to_have_text("Failed")
    visitor.link("History").click()
    expect(page.get_by_role("row").last).to_contain_text(f"Started it again as {again[:8]}")
    visitor.link(f"Run {again[:8]}").click()
    expect(visitor.phase).to_have_text("Aborted")
    visitor.link("History").click()
    expect(page.get_by_role("table")).to_contain_text(f"as a rerun of {run.id[:8]}")

    colleague = new_visitor(server).sign_in()
    colleague.expect_error("404|WebSocket")
    colleague.open(run)
    visitor.open(run)
    # What the page has just asked about this run may be answered after its deletion.
    visitor.expect_error(f"404.*{run.id}|WebSocket.*{run.id}")
    visitor.button("Delete").click()
    visitor.button("Delete run").click()
    expect(page).to_have_url("/")
    expect(colleague.page.get_by_text("There is no such run")).to_be_visible()


def test_the_keyboard_reaches_a_step_and_the_abort_dialog(visitor, server, namespace):
    run = server.submit(workflow(serial("main", "hold"), suspend("hold"), name="by-keys"), namespace)
    page, press = visitor.page, visitor.page.keyboard.press
    page.goto(f"/?namespace={namespace}")
    expect(visitor.link("by-keys")).to_be_visible()

    searches = []
    page.route("**/api/v1/runs?search=k*", lambda search: searches.append(search), times=1)
    press("/")
    page.keyboard.type("k")
    expect(page.get_by_label("Search runs")).to_have_value("k")
    page.get_by_label("Search runs").blur()
    expect(page).to_have_url(f"/?namespace={namespace}&search=k")
    press("j")
    # The search is answered only now, and must leave the focus where it is.
    wait_for(lambda: page.title() and searches, what="the search")
    with page.expect_request_finished(lambda request: "search=k" in request.url):
        searches[0].continue_()
    page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    expect(visitor.link("by-keys")).to_be_focused()
    press("Enter")
    expect(visitor.step("hold")).to_contain_text("Running")
    for key in ("j", "ArrowDown", "Enter"):
        press(key)
    expect(visitor.panel.get_by_role("heading", name="hold")).to_be_focused()
    press("Escape")
    expect(visitor.link("hold")).to_be_focused()

    press("a")
    expect(page.get_by_role("dialog")).to_contain_text("Abort by-keys?")
    press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    press("?")
    page.get_by_label("Use single-key shortcuts").uncheck()
    visitor.button("Close").click()
    press("a")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert run["abort"] is None
    run.abort()


def test_the_chosen_theme_outlasts_a_reload(visitor):
    page = visitor.page
    page.goto("/")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")

    visitor.button("Switch light and dark").click()
    page.reload()

    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")

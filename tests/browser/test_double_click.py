from playwright.sync_api import expect

from tests.support.workflows import suspend, workflow


def test_a_double_click_acts_once(visitor, server, namespace):
    page, writes = visitor.page, []
    page.on("request", lambda sent: sent.method == "POST" and writes.append(sent.url.rpartition("/")[2]))

    def click_twice_at_once(name):
        expect(visitor.button(name)).to_be_enabled()
        visitor.button(name).evaluate("button => { button.click(); button.click(); }")

    first = server.submit(workflow(suspend("main", 0)), namespace).ends("Succeeded")
    waiting = server.submit(workflow(suspend("main")), namespace)
    visitor.open(waiting)
    visitor.button("Pause").click()
    # The reply was quicker than the second half of the double click.
    visitor.button("Resume").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    waiting.abort()

    visitor.open(first)
    visitor.button("Rerun").click()
    expect(page.get_by_text("Planning…")).to_be_hidden()
    click_twice_at_once("Start again")
    expect(page.get_by_role("dialog")).to_be_hidden()

    page.goto(f"/workflows/{namespace}/test?tab=revisions&revision=2")
    visitor.button("Roll back to this").click()
    click_twice_at_once("Roll back")
    expect(visitor.phase).to_be_visible()
    visitor.abort()
    expect(visitor.phase).to_have_text("Aborted")

    page.goto("/tokens")
    visitor.button("New token").click()
    page.get_by_label("Name", exact=True).fill(namespace)
    page.get_by_label("Namespace 1").fill(namespace)
    click_twice_at_once("Create token")
    expect(page.get_by_text("Copy the token now")).to_be_visible()

    assert [each for each in writes if each != "plan"] == ["pause", "rerun", "rollback", "abort", "tokens"]

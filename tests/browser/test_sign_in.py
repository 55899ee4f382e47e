from playwright.sync_api import expect

from tests.support.workflows import suspend, workflow


def test_a_token_signs_in_on_the_page_that_was_asked_for_and_signing_out_ends_it(
    new_visitor, server, namespace
):
    run = server.submit(workflow(suspend("main", "10ms"), name="asked-for"), namespace)
    visitor = new_visitor(server)
    visitor.expect_error("401")
    page = visitor.page
    page.goto(f"/runs/{run.id}")

    visitor.button("Use a token").click()
    page.get_by_label("Token").fill("not a token")
    visitor.button("Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    visitor.assert_sound()

    page.get_by_label("Token").fill(server.token)
    visitor.button("Sign in").click()
    expect(page.get_by_role("heading", name="asked-for")).to_be_visible()

    # The page's socket may still be connecting, or try again, when the session has ended.
    visitor.expect_error("WebSocket.*403")
    visitor.button("Sign out").click()
    expect(page.get_by_label("Password")).to_be_visible()
    assert page.request.get("/api/v1/runs").status == 401


def test_a_spent_link_says_so(new_visitor, server):
    visitor = new_visitor(server)
    visitor.expect_error("401")

    visitor.page.goto("/signin?code=no-longer-known")

    expect(visitor.page.get_by_text("That link no longer works")).to_be_visible()

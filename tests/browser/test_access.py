import re

from playwright.sync_api import expect

from tests.browser.visitor import MARKUP
from tests.support.workflows import step, workflow

PASSWORD = "a long way round"


def test_a_new_user_is_offered_only_what_their_role_allows(visitor, new_visitor, server, namespace):
    run = server.submit(workflow(step("main", "Approval")), namespace)
    admin, name = visitor.page, f"user-{namespace}"
    admin.goto("/users")
    visitor.button("New user").click()
    admin.get_by_label("Name", exact=True).fill(name)
    admin.get_by_label("Password").fill("short")
    admin.get_by_label("Namespace 1").fill(namespace)
    visitor.expect_error("400")
    visitor.button("Create user").click()
    expect(admin.get_by_role("alert")).to_contain_text("10 characters")
    visitor.assert_sound()
    admin.get_by_label("Password").fill(PASSWORD)
    visitor.button("Create user").click()
    expect(admin.get_by_role("dialog")).to_be_hidden()
    visitor.scroll_to(visitor.button(f"Edit {name}"))
    visitor.assert_sound()

    user = new_visitor(server)
    user.expect_error("401|WebSocket")
    page = user.page
    page.goto("/audit")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    user.button("Sign in").click()
    expect(page.get_by_text("You have no permission for this")).to_be_visible()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Runs", "Explorations", "Workflows", "Queues"]
    )
    user.link("Runs").click()
    expect(user.link("test")).to_be_visible()
    expect(user.link("New run")).to_be_hidden()
    user.link("test").click()
    expect(page.get_by_text("main needs an answer")).to_be_visible()
    for control in ("Abort", "Pause", "Approve", "Halt"):
        expect(user.button(control)).to_be_hidden()

    visitor.button(f"Edit {name}").click()
    admin.get_by_label("Role 1", exact=True).select_option("operator")
    visitor.button("Save").click()
    user.abort()
    expect(page.get_by_text(f"Aborted by {name}")).to_be_visible()

    page.get_by_title("Your account").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"operator in {namespace}")
    user.button("Change password").click()
    page.get_by_label("Current password").fill(PASSWORD)
    page.get_by_label("New password").fill(PASSWORD + " again")
    user.button("Change password").click()
    expect(page.get_by_text("Your password is changed")).to_be_visible()

    visitor.button(f"Delete {name}").click()
    visitor.button("Delete user").click()
    expect(user.button("Sign in")).to_be_visible()
    admin.goto(f"/audit?actor={name}&action=abort")
    expect(admin.get_by_role("row")).to_have_count(2)
    expect(visitor.link(f"run {run.id[:8]}")).to_be_visible()

    admin.set_viewport_size({"width": 1280, "height": 720})
    admin.goto(f"/audit?target={name}")
    admin.get_by_label("Search").fill("Change role")
    expect(admin.get_by_role("row")).to_have_text([re.compile("When"), re.compile("Change a user.*role in")])
    assert admin.get_by_role("cell").first.evaluate("time => time.scrollWidth <= time.clientWidth")


def test_a_token_is_shown_once_works_until_revoked_and_is_in_the_audit_log(visitor, server, namespace):
    page, name = visitor.page, f"{namespace} {MARKUP.partition('<b>')[0]}"
    page.goto("/tokens")
    visitor.button("New token").click()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Namespace 1").fill("*")
    visitor.button("Add a role").click()
    page.get_by_label("Role 2", exact=True).select_option("operator")
    page.get_by_label("Namespace 2").fill(namespace)
    visitor.button("Create token").click()
    token = page.locator(".issued-token").inner_text()
    visitor.button("Close").click()

    def session():
        return server.http.get("session", headers={"Authorization": f"Bearer {token}"})

    assert session().json()["roles"] == {"*": "viewer", namespace: "operator"}
    visitor.scroll_to(visitor.button(f"Revoke {name}"))
    assert token not in page.content()
    visitor.assert_sound()

    visitor.button(f"Revoke {name}").click()
    visitor.button("Revoke token").click()
    expect(visitor.button(f"Revoke {name}")).to_have_count(0)
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert session().status_code == 401

    visitor.link("Audit").click()
    page.get_by_label("Target").fill(namespace)
    expect(page.get_by_role("row")).to_have_count(3)
    expect(page.get_by_role("row")).to_contain_text(["Action", f"Revoke a token: {name}", "POST tokens"])
    visitor.assert_sound()
    page.get_by_label("Outcome").select_option("denied")
    expect(page.get_by_text("No entry matches")).to_be_visible()


def test_an_edit_on_a_stale_page_does_not_bring_back_an_old_role(visitor, server, namespace):
    page, name = visitor.page, f"stale-{namespace}"
    server.http.post("users", json={"name": name, "password": PASSWORD, "roles": {"shop": "admin"}})
    page.goto("/users")
    visitor.scroll_to(visitor.button(f"Edit {name}"))

    def save_after(change_elsewhere):
        server.http.patch(f"users/{name}", json={"roles": change_elsewhere}).raise_for_status()
        visitor.button("Save").click()
        expect(page.get_by_role("dialog")).to_be_hidden()
        return server.http.get(f"users/{name}").json()["roles"]

    visitor.button(f"Edit {name}").click()
    page.get_by_label("New password").fill(PASSWORD + " again")
    assert save_after({"shop": "viewer"}) == {"shop": "viewer"}

    visitor.button(f"Edit {name}").click()
    visitor.button("Add a role").click()
    page.get_by_label("Namespace 2").fill("cart")
    assert save_after({}) == {"cart": "viewer"}

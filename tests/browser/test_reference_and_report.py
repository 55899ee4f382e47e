"""The two pages outside the dashboard. Whatever their content security policy blocks is a console error."""

from playwright.sync_api import expect

from tests.support.workflows import suspend, workflow


def test_the_api_reference_loads_nothing_foreign_and_sends_requests(visitor, server):
    page, asked = visitor.page, []
    page.on("request", lambda request: asked.append(request.url))
    visitor.expect_error("status of 404")
    server.http.get("openapi.json", timeout=120)  # the first request builds it

    page.goto("/api/v1/docs#/runs/abortRun")
    page.get_by_role("button", name="Try it out").click()
    page.get_by_placeholder("id", exact=True).fill("no-such-run")
    page.get_by_role("button", name="Execute").click()

    expect(page.locator(".live-responses-table")).to_contain_text("There is no run")

    for name, success in (("validate", '"valid": true'), ("createToken", '"token"')):
        operation = page.locator(f".opblock[id$='-{name}']")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        operation.get_by_role("button", name="Execute").click()
        expect(operation.locator(".live-responses-table")).to_contain_text(success)
    assert [url for url in asked if not url.startswith((server.url, "data:"))] == []


def test_the_report_is_styled_when_served_and_as_a_file(visitor, server, namespace, tmp_path):
    run = server.submit(workflow(suspend("main", 0)), namespace).ends("Succeeded")
    (saved := tmp_path / "report.html").write_bytes(server.http.get(f"runs/{run.id}/report.html").content)

    for address in (f"/api/v1/runs/{run.id}/report.html", saved.as_uri()):
        visitor.page.goto(address)
        expect(visitor.page.get_by_label("Verdict").get_by_text("Succeeded")).to_have_css(
            "color", "rgb(0, 122, 90)"
        )
        expect(visitor.page.locator("rect")).to_be_visible()

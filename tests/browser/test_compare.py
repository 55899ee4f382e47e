from playwright.sync_api import expect

from tests.support.workflows import suspend, workflow


def test_runs_ticked_in_the_list_are_compared_with_the_oldest(visitor, server, namespace):
    for rate in (200, 150):
        metrics = {"rate": {"value": f"{rate}", "unit": "rps", "better": "higher"}}
        server.submit(workflow(suspend("main", "10ms", metrics=metrics)), namespace).ends("Succeeded")
    page = visitor.page
    page.goto(f"/?namespace={namespace}")
    expect(page.get_by_role("checkbox")).to_have_count(2)
    for box in page.get_by_role("checkbox").all():
        box.check()
    visitor.assert_sound()

    visitor.link("Compare 2 runs").click()

    expect(page.get_by_role("table", name="Metrics").get_by_role("cell")).to_contain_text(
        ["rate main", "200 rps", "150 rps \N{MINUS SIGN}25% worse"]
    )
    expect(page.get_by_role("table", name="Durations")).to_contain_text("main")
    visitor.assert_sound()

    visitor.link("Make baseline").click()

    expect(page.get_by_role("table", name="Metrics")).to_contain_text("200 rps +33% better")

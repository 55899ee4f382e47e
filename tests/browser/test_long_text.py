"""Text can be read to its end, and nothing is drawn across it."""

from playwright.sync_api import expect

from tests.support.workflows import parallel, serial, suspend, workflow

NAME = "checkout-survives-the-loss-of-a-zone-under-peak-load-nightly-eu"
REASON = "The error budget of checkout is nearly spent, and on-call said stop"
CUT_OFF = """row => [row, ...row.querySelectorAll("*")]
  .filter(each => each.clientWidth > 1 && getComputedStyle(each).overflow !== "visible")
  .filter(each => each.scrollWidth > each.clientWidth + 1 || each.scrollHeight > each.clientHeight + 1)
  .map(each => each.textContent)"""
CROSSED = """timeline => {
  const boxes = css =>
    [...timeline.querySelectorAll(css)].map(each => [each, each.getBoundingClientRect()]);
  const markers = boxes(".backdrop > span, .track > *");
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return boxes("li.timeline-row :is(a, span)")
    .filter(([label]) => label.textContent)
    .filter(([label, box]) => markers.some(([marker, other]) => marker !== label && meet(box, other)))
    .map(([label]) => label.textContent);
}"""


def test_long_names_and_messages_are_shown_whole_and_clear_of_the_markers(
    visitor, server, namespace, tmp_path
):
    page = visitor.page
    page.set_viewport_size({"width": 1280, "height": 800})
    long = "wait-until-the-replicas-of-checkout-have-settled"
    templates = [
        serial("main", "optional", "both", "never"),
        suspend("optional", when="1 + 1 == 3"),
        parallel("both", "brief", long),
        suspend("brief", "10ms"),
        suspend(long),
        suspend("never"),
    ]
    below = server.submit(workflow(suspend("main"), name="below"), namespace)
    run = server.submit(workflow(*templates, name=NAME), namespace)
    run.until("brief", phase="Succeeded")
    page.goto(f"/?search={namespace}")
    visitor.button("Abort below").hover()
    place = visitor.button("Abort below").bounding_box()

    run.abort(reason=REASON).ends("Aborted")

    row = visitor.run_row(NAME)
    expect(row).to_contain_text(REASON)
    assert visitor.button("Abort below").bounding_box() == place
    page.mouse.move(0, 0)
    page.wait_for_function(f"row => !({CUT_OFF})(row).length", arg=row.element_handle())
    page.screenshot(path=tmp_path / "list.png")
    below.abort()

    visitor.link(NAME).click()
    expect(visitor.step("optional")).to_contain_text(run.node("optional")["message"])
    page.screenshot(path=tmp_path / "timeline.png")
    for width in (1280, 800):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator(".timeline").evaluate(CROSSED) == []
        assert page.get_by_role("list", name="Steps").evaluate(CUT_OFF) == []

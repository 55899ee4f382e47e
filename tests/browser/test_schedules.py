import json

from playwright.sync_api import expect

from tests.support.workflows import suspend, workflow


def test_the_editor_saves_and_schedules_and_each_change_of_the_schedule_is_told(visitor, server, namespace):
    page, dialog = visitor.page, visitor.page.get_by_role("dialog")

    def edit(button, deadline, **spec):
        page.goto("/new")
        source = json.dumps(workflow(suspend("main", deadline), name="leap", **spec))
        visitor.retype(source)
        page.get_by_label("Namespace").fill(namespace)
        visitor.button(button).click()

    def scheduled():
        cron = server.http.get(f"workflows/{namespace}/leap").json()["cron"]
        return cron and cron["revision"]

    edit("Save", "1ms")
    visitor.button("Save workflow").click()
    expect(page.get_by_text("It has no runs")).to_be_visible()

    cron = {"schedule": "0 12 29 2 *"}
    edit("Review the plan", "2ms", cron=cron)
    expect(dialog).to_contain_text("It runs once, and starts no schedule")
    visitor.button("Cancel").click()
    visitor.button("Save and schedule").click()
    expect(dialog).to_contain_text("It will run at 0 12 29 2 * in UTC")
    visitor.assert_sound()
    visitor.button("Schedule workflow").click()
    expect(page.get_by_text("Runs next on")).to_be_visible()
    assert scheduled() == 2

    edit("Review the plan", "3ms", cron=cron)
    expect(dialog).to_contain_text("The schedule stays on revision 2")
    visitor.button("Start run").click()
    visitor.link("revision 3").click()
    expect(page.get_by_text("Revision 2, which is not the head")).to_be_visible()
    visitor.button("Schedule revision 3").click()
    visitor.button("Save workflow").click()
    expect(page.get_by_text("Revision 3, at 0 12 29 2 *")).to_be_visible()

    visitor.link("Revision 1").click()
    visitor.button("Roll back to this").click()
    expect(dialog).to_contain_text("This ends the schedule")
    visitor.button("Roll back").click()
    expect(visitor.phase).to_have_text("Succeeded")
    assert scheduled() is None

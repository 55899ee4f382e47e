import json
import re

from playwright.sync_api import expect

from tests.browser.visitor import MARKUP
from tests.support.environment import Environment, kept
from tests.support.waiting import wait_for
from tests.support.workflows import apply, config_map, suspend, workflow


def test_a_workflow_is_compared_rolled_back_repaired_and_deleted(visitor, server, namespace, kubectl):
    def deploy(colour):
        template = apply("main", config_map("settings", colour=colour), options={"keep": "workflow"})
        return server.submit(workflow(template, name="shop"), namespace).ends("Succeeded")

    def colour():
        return kubectl.json("get", "configmap", "settings")["data"]["colour"]

    deploy("red")
    deploy(MARKUP)
    page = visitor.page
    page.goto(f"/workflows?search={namespace}")
    expect(visitor.run_row("shop").get_by_role("cell")).to_contain_text(
        [namespace, "2", "1 object", "Succeeded"]
    )
    visitor.assert_sound()

    visitor.link("shop").click()
    expect(page.get_by_role("table", name="Runs").get_by_role("link")).to_have_count(2)
    visitor.link("Revisions").click()
    expect(page.get_by_role("deletion")).to_contain_text("colour: red")
    expect(page.get_by_role("insertion")).to_contain_text(MARKUP)
    visitor.assert_sound()

    visitor.link("Revision 1").click()
    expect(page.get_by_role("region", name="File of revision 1")).to_contain_text("colour: red")
    visitor.button("Roll back to this").click()
    expect(page.get_by_role("dialog").get_by_role("insertion")).to_contain_text("colour: red")
    visitor.button("Roll back").click()
    expect(visitor.phase).to_have_text("Succeeded")
    assert colour() == "red"

    kubectl(
        "patch",
        "configmap",
        "settings",
        "--type=merge",
        f"--patch={json.dumps({'data': {'colour': MARKUP}})}",
    )
    wait_for(lambda: server.http.get(f"workflows/{namespace}/shop/drift").json()["results"], 60)
    visitor.link("revision 1").click()
    visitor.link("Drift").click()
    expect(page.get_by_role("table", name="Drift")).to_contain_text(f'was "{MARKUP}", and should be "red"')
    visitor.assert_sound()
    visitor.link("Kept objects").click()
    expect(page.get_by_role("row").filter(has_text="ConfigMap/settings")).to_contain_text("will be repaired")
    visitor.assert_sound()

    visitor.button("Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("removes the 1 object")
    visitor.button("Delete workflow").click()
    expect(visitor.phase).to_have_text("Succeeded")
    assert kubectl.json("get", "configmap", "settings", "--ignore-not-found") is None
    visitor.expect_error("404")
    page.go_back()
    expect(page.get_by_text("There is no such workflow")).to_be_visible()


def test_a_stored_workflow_shows_its_schedule_and_is_run_from_its_page(visitor, server, namespace):
    source = json.dumps(workflow(suspend("main", "10ms"), name="stored", cron={"schedule": "0 12 29 2 *"}))
    server.http.post("workflows", json={"source": source, "namespace": namespace}).raise_for_status()
    page = visitor.page
    page.goto(f"/workflows/{namespace}/stored")
    expect(page.get_by_text("It has no runs")).to_be_visible()
    expect(
        page.get_by_text(re.compile("Runs next on (Feb 29|Mar 1)"))
    ).to_be_visible()  # in the browser's zone

    visitor.button("Run").click()
    visitor.button("Start run").click()

    expect(visitor.phase).to_have_text("Succeeded")
    with page.expect_download() as junit:
        visitor.link("JUnit").click()
    assert re.search('<testcase [^>]*name="main"', junit.value.path().read_text())
    assert "stored" in page.request.get(visitor.link("HTML").get_attribute("href")).text()


def test_the_dashboard_names_the_kept_objects_that_a_run_would_delete(visitor, server, namespace, kubectl):
    environment, page = Environment(server, namespace, kubectl), visitor.page
    first = environment.deploy(suspend("pause", "1ms"))
    environment.deploy(kept("make", config_map("precious")))

    def expect_the_question():
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text("It deletes 1 object that shop keeps")
        expect(dialog).to_contain_text("ConfigMap/precious")
        expect(dialog).not_to_contain_text("It changes nothing")
        visitor.assert_sound()
        visitor.button("Cancel").click()

    page.goto(f"/runs/{first.id}")
    visitor.button("Rerun").click()
    expect_the_question()
    visitor.link("revision 1").click()
    visitor.button("Roll back to this").click()
    expect_the_question()

    page.goto("/new")
    source = server.pullcord.file(workflow(suspend("main", "1ms"), name="shop"))
    page.locator("input[type=file]").set_input_files(source)
    page.get_by_label("Namespace").fill(namespace)
    visitor.button("Review the plan").click()
    expect_the_question()
    assert environment.data().keys() == {"precious"}

    page.goto(f"/runs/{environment.delete().id}")
    expect(page.get_by_text("deletion of the workflow")).to_be_visible()
    expect(visitor.button("Rerun")).to_have_count(0)

import copy
import json

import pytest
import yaml
from playwright.sync_api import expect

from tests.browser.visitor import MARKUP, PHONE
from tests.explore.applications import tiny
from tests.load.stage import service
from tests.support.access import Caller
from tests.support.workflows import serial, step, workflow
from workflows_app.sandbox.real.stand_ins import load_stand_ins

MINUTES = 60_000


def calling(name, *callees):
    """A workload whose environment names what it calls."""
    env = [{"name": f"URL_{at}", "value": f"http://{each}/"} for at, each in enumerate(callees)]
    pod = {"containers": [{"name": name, "image": "busybox", "env": env}]}
    labels = {"app": name}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}
    return [deployment, service(name)]


def on_the_map(page, name):
    return page.get_by_role("region", name="Map of the services").get_by_role("button", name=name)


def phase_of(page):
    return page.get_by_role("status", name="Exploration phase")


def test_a_live_namespace_is_planned_on_a_map_and_nothing_starts_unconfirmed(
    visitor, server, kubectl, namespace, tmp_path
):
    (file := tmp_path / "all.yaml").write_text(
        yaml.safe_dump_all([*calling("web", "stock"), *calling("stock")])
    )
    kubectl("apply", "-f", str(file))
    page, dialog = visitor.page, visitor.page.get_by_role("dialog")
    page.goto("/explorations")
    visitor.link("Explore an application").click()
    page.get_by_label("What is running in a namespace").check()
    page.get_by_label("Namespace", exact=True).fill(namespace)
    page.get_by_label("URLs", exact=True).fill("http://web/")
    page.get_by_label("Leave out").fill("rol")
    visitor.expect_error("400")
    visitor.button("Review the plan").click()
    expect(page.get_by_role("alert")).to_contain_text("no action or workload 'rol' to skip")

    page.get_by_label("Leave out").fill("roll")
    visitor.button("Review the plan").click()

    expect(dialog).to_contain_text("These faults hit the live application")
    experiments = dialog.get_by_role("region", name="Experiments")
    expect(experiments).to_contain_text("cut web off from stock")
    expect(experiments).not_to_contain_text("roll web")
    expect(on_the_map(page, "web takes the load Untried")).to_be_visible()
    expect(on_the_map(page, "web → stock, port 8080, guessed")).to_be_visible()
    expect(dialog.locator("path[data-guessed]")).to_have_css("stroke-dasharray", "5px, 4px")
    visitor.assert_sound()
    visitor.button("Cancel").click()
    assert namespace not in [each["namespace"] for each in server.http.get("explorations").json()["results"]]


@pytest.mark.real
def test_a_copy_starts_from_a_file_and_only_an_operator_can_abort_it(visitor, new_visitor, server, namespace):
    # It waits at the gate, before anything is deployed.
    deploy = step("deploy", "Apply", apply={"manifests": [*calling("web", "stock"), *calling("stock")]})
    gated = workflow(serial("main", "gate", "deploy"), step("gate", "Approval"), deploy)
    page = visitor.page
    page.goto("/explorations/new")
    with page.expect_file_chooser() as chooser:
        visitor.button("Open files").click()
    text = json.dumps(gated, indent=1).replace("\n", "\r\n")
    chooser.value.set_files({"name": "app.yaml", "mimeType": "text/yaml", "buffer": text.encode("utf-16")})
    expect(page.get_by_label("Manifests", exact=True)).not_to_have_value("")
    page.get_by_label("Namespace", exact=True).fill(namespace)
    page.get_by_label("Name", exact=True).fill("gated")
    page.get_by_label("URLs", exact=True).fill("http://web/")
    visitor.button("Review the plan").click()
    visitor.button("Start exploration").click()
    expect(phase_of(page)).to_have_text("Running")
    address = page.url

    as_viewer = copy.copy(server)
    as_viewer.token = Caller.with_roles(server, {namespace: "viewer"}).token
    viewer = new_visitor(as_viewer, **PHONE).sign_in()
    viewer.page.goto("/explorations")
    expect(viewer.run_row("gated")).to_contain_text("Running")
    expect(viewer.link("Explore an application")).to_be_hidden()
    expect(viewer.button("Abort gated")).to_be_hidden()
    viewer.page.goto("/")
    viewer.link("explore.gated").click()
    viewer.link(address.rpartition("/")[2][:8]).click()
    expect(on_the_map(viewer.page, "web → stock")).to_be_visible()
    expect(viewer.button("Abort")).to_be_hidden()
    assert viewer.page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]

    visitor.button("Abort").click()
    page.get_by_label("Reason").fill(MARKUP)
    visitor.button("Abort exploration").click()

    expect(phase_of(viewer.page)).to_have_text("Aborted", timeout=2 * MINUTES)
    expect(viewer.page.get_by_text(f"Aborted by tester: {MARKUP}")).to_be_visible()
    viewer.assert_sound()
    visitor.button("Delete").click()
    visitor.button("Delete exploration").click()
    expect(page.get_by_role("heading", name="Explorations", exact=True)).to_be_visible()
    viewer.expect_error("404")
    viewer.page.reload()
    expect(viewer.page.get_by_text("There is no such exploration")).to_be_visible()


@pytest.mark.real
@pytest.mark.long
def test_a_whole_exploration_shows_its_finding_with_charts_patch_proof_and_replay(
    new_visitor, sandbox, server, namespace, tmp_path
):
    load_stand_ins(sandbox, ["grafana/k6"])
    visitor = new_visitor(server, permissions=["clipboard-read", "clipboard-write"]).sign_in()
    page = visitor.page
    page.goto("/explorations/new")
    page.get_by_label("Manifests", exact=True).fill(tiny().manifests)
    page.get_by_label("Namespace", exact=True).fill(namespace)
    page.get_by_label("URLs", exact=True).fill(tiny().url)
    page.get_by_label("Leave out").fill("roll, drain, away, cut, refuse, slow")
    visitor.button("Review the plan").click()
    visitor.button("Start exploration").click()

    expect(on_the_map(page, "stock Under test")).to_be_visible(timeout=5 * MINUTES)
    page.screenshot(path=tmp_path / "running.png")
    expect(phase_of(page)).to_have_text("Failed", timeout=10 * MINUTES)

    shown = server.http.get(f"explorations/{page.url.rpartition('/')[2]}").json()
    found = next(each for each in shown["findings"] if each["id"] == "single-point-of-failure.stock")
    card = page.get_by_role("list", name="Findings").get_by_role("listitem").filter(has_text=found["summary"])
    expect(on_the_map(page, "stock High")).to_be_visible()
    expect(page.locator("path[data-guessed]")).to_have_css("stroke-dasharray", "none")
    expect(card).to_contain_text("Fix proven")
    expect(card.get_by_role("img", name="Error rate").locator("[data-line]")).to_have_count(2)
    page.screenshot(path=tmp_path / "finished.png")
    visitor.assert_sound()

    def downloaded(control):
        with page.expect_download() as download:
            control.click()
        return download.value.path().read_text()

    assert downloaded(visitor.button(f"Download {found['id']}.yaml")) == found["replay"]
    assert found["summary"] in downloaded(visitor.link("HTML"))
    visitor.button(f"Copy {found['id']}.patch.yaml").click()
    expect(card).to_contain_text("Copied")
    assert yaml.safe_load(page.evaluate("navigator.clipboard.readText()")) == found["fix"]["patch"]

    on_the_map(page, "web takes the load").click()
    expect(card).to_be_hidden()
    visitor.link("Experiments (1)").click()
    page.reload()
    experiment = page.get_by_role("list", name="Experiments").get_by_role("listitem")
    expect(experiment).to_contain_text("lose a pod of web")
    visitor.assert_sound()
    experiment.get_by_role("link").first.click()
    visitor.link(shown["id"][:8]).click()
    visitor.link("Coverage").click()
    expect(page.get_by_role("region", name="Left out")).to_contain_text("roll")

import json
import re

from playwright.sync_api import expect

from tests.support.product import ROOT, Run
from tests.support.workflows import suspend, workflow

MISSPELT = """\
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: typed}
spec:
  entry: main
  templates:
    - name: main
      templateType: Suspend
      dedline: 10ms"""


def test_the_editor_shows_an_error_in_place_and_completes_its_fix(visitor, namespace):
    page = visitor.page
    page.goto("/new")
    editor = page.get_by_role("textbox", name="Workflow file")
    editor.fill(MISSPELT)

    expect(editor.locator(".cm-lintRange-error").last).to_have_text("dedline")
    expect(visitor.button("Review the plan")).to_be_disabled()
    visitor.assert_sound()
    page.get_by_role("button", name=re.compile("9:7 .*did you mean")).click()
    page.keyboard.press("Shift+End")
    page.keyboard.type("deadl")
    page.get_by_role("option", name="deadline").click()
    page.keyboard.type("10ms")

    page.get_by_label("Namespace").fill(namespace)
    visitor.button("Review the plan").click()
    visitor.button("Start run").click()
    expect(visitor.phase).to_have_text("Succeeded")
    expect(page.get_by_role("heading", level=1)).to_have_text("typed")


def test_an_uploaded_file_gets_a_form_for_its_parameters(visitor, server, namespace):
    parameters = [
        {"name": "count", "type": "integer"},
        {"name": "size", "enum": ["small", "large"], "default": "small"},
        {"name": "password", "secret": True},
    ]
    text = json.dumps(workflow(suspend("main", "10ms"), parameters=parameters))
    page = visitor.page
    page.goto("/new")

    def upload(content):
        file = {"name": "w.json", "mimeType": "application/json", "buffer": content}
        page.locator("input[type=file]").set_input_files(file)

    upload(b"\x89PNG\xff")
    expect(page.get_by_role("alert")).to_have_text("w.json is not a text file.")
    upload(text.encode("utf-16"))
    page.get_by_label("Namespace").fill(namespace)
    page.get_by_label("count").fill("many")
    page.get_by_label("size").select_option("large")
    page.get_by_label("password").fill("hunter2-hunter2")
    visitor.expect_error("400")
    visitor.button("Review the plan").click()
    expect(page.get_by_label("count")).to_have_accessible_description(re.compile("must be a whole number"))

    page.get_by_label("count").fill("3")
    visitor.button("Review the plan").click()
    visitor.button("Start run").click()
    expect(page.get_by_role("main")).to_contain_text("count=3 size=large")
    expect(page.get_by_role("main")).not_to_contain_text("hunter2")
    assert Run(server, page.url.rpartition("/")[2])["namespace"] == namespace


VERSIONS = """\
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: versions}
spec:
  entry: main
  parameters:
    - {name: version, enum: [1.10, 1.20, 1.30], default: 1.10}
    - {name: constructor, enum: [a, b, ""], default: a}
  templates: [{name: main, templateType: Suspend, deadline: 10ms}]
"""


def test_the_form_offers_what_the_server_reads_and_sends_what_it_shows(visitor, namespace):
    page = visitor.page
    page.goto("/new")
    editor, version = (
        page.get_by_role("textbox", name="Workflow file"),
        page.get_by_label("version", exact=True),
    )
    editor.fill(VERSIONS)
    page.get_by_label("Namespace").fill(namespace)
    expect(version.get_by_role("option")).to_have_text(["1.10 (default)", "1.10", "1.20", "1.30"])
    version.select_option("1.20")
    page.get_by_label("constructor").select_option("b")

    visitor.retype(VERSIONS.replace("a, b, ", "a, "))
    expect(page.get_by_label("constructor").get_by_role("option")).to_have_text(
        ["a (default)", "a", "(empty)"]
    )
    visitor.button("Review the plan").click()
    visitor.button("Start run").click()

    expect(page.get_by_role("main")).to_contain_text("version=1.20 constructor=a")


def test_a_draft_outlives_a_reload_but_not_its_author(visitor, namespace):
    page = visitor.page
    editor = page.get_by_role("textbox", name="Workflow file")
    page.goto("/new?example=hello")
    expect(editor).to_contain_text("name: hello")
    visitor.retype(MISSPELT)
    page.get_by_label("Namespace").fill(namespace)
    page.goto("/explorations/new")
    page.get_by_label("Manifests", exact=True).fill("kind: Service")
    page.reload()
    expect(page.get_by_label("Manifests", exact=True)).to_have_value("kind: Service")
    page.go_back()
    page.reload()
    expect(editor).to_contain_text("dedline")
    expect(page.get_by_label("Namespace")).to_have_value(namespace)

    visitor.expect_error("401")
    visitor.button("Sign out").click()
    expect(visitor.button("Sign in")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_the_plan_includes_the_files_that_a_workflow_names(visitor, namespace):
    page = visitor.page
    page.goto("/new")
    page.get_by_label("Example").select_option("soak")
    visitor.button("Review the plan").click()
    expect(page.get_by_role("list", name="Plan")).to_contain_text("Deployment/web")
    visitor.assert_sound()
    visitor.button("Cancel").click()

    files = [ROOT / "examples/web.yaml", ROOT / "examples/web-and-client.yaml"]
    page.locator("input[type=file]").set_input_files(files)
    expect(page.get_by_label("duration")).to_be_hidden()
    page.get_by_label("Namespace").fill(f"{namespace}-missing")
    visitor.button("Review the plan").click()

    expect(page.get_by_role("list", name="Plan")).to_contain_text(re.compile("Service/web.*Job/client"))
    expect(page.get_by_role("dialog")).to_contain_text("It cannot run")
    expect(visitor.button("Start run")).to_be_disabled()

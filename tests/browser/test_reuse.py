import json
import re

import pytest
from playwright.sync_api import expect

from tests.runs.test_reuse import library, store, using

TYPED = """\
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: typed}
spec:
  entry: main
  templates:
    - {name: pause, templateType: Suspend, inputs: [{name: length}], deadline: "${{ inputs.length }}"}
    - name: main
      use: pause
      """


def test_the_editor_completes_an_argument_and_opens_a_workflow_with_its_library(visitor, namespace):
    page = visitor.page
    page.goto("/new")
    page.get_by_role("textbox", name="Workflow file").fill(TYPED)
    expect(page.get_by_role("button", name=re.compile("9:12 pause needs the input 'length'"))).to_be_visible()
    page.keyboard.type("wi")
    page.get_by_role("option", name="with", exact=True).click()
    page.keyboard.insert_text("\n        ")
    page.keyboard.type("len")
    page.get_by_role("option", name="length").click()
    page.keyboard.type("1s")
    expect(page.get_by_text("The file is valid")).to_be_visible()

    documents = {"lib.yaml": library("hello"), "run.yaml": using("./shared/lib.yaml#publish")}
    page.locator("input[type=file]").set_input_files(
        [
            {"name": name, "mimeType": "text/yaml", "buffer": json.dumps(document).encode()}
            for name, document in documents.items()
        ]
    )
    expect(page.get_by_role("textbox", name="Workflow file")).to_contain_text("pullcord.dev/file")
    page.get_by_label("Namespace").fill(namespace)
    visitor.button("Review the plan").click()
    expect(page.get_by_role("list", name="Plan")).to_contain_text("ConfigMap/cart")


@pytest.mark.long
def test_the_editor_looks_for_a_stored_workflow_in_the_chosen_namespace(visitor, server, namespace):
    store(server, namespace, library("hello"))
    page = visitor.page
    page.goto("/new")
    page.get_by_role("textbox", name="Workflow file").fill(json.dumps(using("workflow:library#publish")))
    expect(page.get_by_role("button", name=re.compile("There is no workflow 'library'"))).to_be_visible()

    page.get_by_label("Namespace").fill(namespace)

    expect(page.get_by_text("The file is valid")).to_be_visible()

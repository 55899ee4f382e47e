from playwright.sync_api import expect

from tests.convert.files import engine, text_of


def test_the_editor_offers_to_convert_a_pasted_file(visitor):
    page = visitor.page
    page.goto("/new")
    editor = page.get_by_role("textbox", name="Workflow file")
    editor.fill(text_of(engine("pod-delete", SOCKET_PATH="/run/runtime.sock")))

    expect(page.get_by_text("This is a Litmus file")).to_be_visible()
    visitor.assert_sound()
    visitor.button("Convert to a workflow").click()

    expect(page.get_by_text("The file is valid")).to_be_visible()
    expect(visitor.button("Convert to a workflow")).to_have_count(0)
    expect(editor).to_contain_text("SOCKET_PATH sets up Litmus's helpers")
    expect(editor).to_contain_text("kind: Workflow")

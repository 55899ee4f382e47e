import json
import shlex

import pytest
from playwright.sync_api import expect

from tests.artifacts.steps import shell
from tests.browser.visitor import MARKUP
from tests.support.workflows import workflow

pytestmark = [pytest.mark.real, pytest.mark.long]
FILES = {
    "result.json": json.dumps({"p99": 42, "note": MARKUP}),
    "rows.csv": f'name,value\n"a, b",{MARKUP}\n',
    "page.html": f"{MARKUP}<script>document.title = 'ran'</script>",
    "chart.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="80">'
    "<script>parent.document.title = 'ran'</script><circle cx='40' cy='40' r='30'/></svg>",
    f"{MARKUP.replace('/', '')}.txt": "",
}


def test_files_are_previewed_as_data_and_downloaded(visitor, server, namespace, tmp_path):
    script = "".join(f"printf %s {shlex.quote(text)} > {shlex.quote(name)}; " for name, text in FILES.items())
    script = f"cd /out; {script} head -c 9 /dev/zero > core; seq 99999 > long.log; ln -s /etc/passwd link"
    run = server.submit(workflow(shell("bench", script, {"out": "/out"})), namespace)
    page = visitor.open(run, "?tab=artifacts")
    dialog = page.get_by_role("dialog")

    def preview(name):
        page.keyboard.press("Escape")
        visitor.link(f"out/{name}").click()
        expect(dialog.get_by_role("heading")).to_have_text(f"out/{name}")
        return dialog

    expect(page.get_by_role("table", name="Artifacts")).to_contain_text(
        "Not kept: it is a link", timeout=90_000
    )
    run.ends("Succeeded")
    visitor.assert_sound()
    page.screenshot(path=tmp_path / "list.png")
    expect(preview("result.json")).to_contain_text('"p99": 42')
    expect(preview("rows.csv").get_by_role("cell")).to_have_text(["a, b", MARKUP])
    visitor.assert_sound()
    page.screenshot(path=tmp_path / "table.png")
    expect(preview("chart.svg").get_by_role("img")).to_have_js_property("naturalWidth", 300)
    expect(preview("core")).to_contain_text("There is no preview")
    expect(preview("long.log")).to_contain_text("This is its first 256 KiB")
    expect(preview([*FILES][-1]).get_by_role("region", name="Content")).to_have_text("")
    expect(preview("page.html")).to_contain_text(FILES["page.html"])
    visitor.assert_sound()
    assert page.title() != "ran"

    with page.expect_download() as download:
        dialog.get_by_role("link", name="Download").click()
    assert (download.value.suggested_filename, download.value.path().read_text()) == (
        "page.html",
        FILES["page.html"],
    )
    visitor.open(run, "?step=1")
    visitor.panel.get_by_role("link", name="out/result.json").click()
    expect(dialog).to_contain_text('"p99": 42')
    page.screenshot(path=tmp_path / "step.png")

"""One person's browser."""

import re
import shutil

from playwright.sync_api import expect

from tests.support.product import ROOT
from tests.support.waiting import wait_for

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
PHONE = {"viewport": {"width": 375, "height": 720}, "has_touch": True, "is_mobile": True}
_WHOLE_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_AXE = ROOT / "frontend/node_modules/axe-core/axe.min.js"


def launch_chromium(playwright, whole=False):
    """Unless it must be the `whole` browser, it is the headless shell, whose pages cost less to open."""
    is_built = (ROOT / "workflows_app/dashboard/index.html").exists()
    assert is_built, "The dashboard has not been built: run `make dashboard`."
    names = _WHOLE_BROWSERS if whole else ("chromium-headless-shell", *_WHOLE_BROWSERS)
    program = next(filter(None, map(shutil.which, names)), None)
    # Without one on PATH, Playwright looks for its own and says how to install it.
    return playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


class Visitor:
    def __init__(self, browser, server, **options):
        self.server, self._errors, self._expected = server, [], []
        options = {"viewport": {"width": 1360, "height": 800}, "reduced_motion": "reduce", **options}
        self.context = browser.new_context(base_url=server.url, **options)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self._errors.append(str(error)))
        self.page.on("console", self._note_if_error)

    def sign_in(self):
        self.context.request.get("/")
        csrf = next(cookie["value"] for cookie in self.context.cookies() if cookie["name"] == "pullcord_csrf")
        reply = self.context.request.post(
            "/api/v1/login", data={"token": self.server.token}, headers={"X-CSRFToken": csrf}
        )
        assert reply.ok, reply.text()
        return self

    def open(self, run, query=""):
        self.page.goto(f"/runs/{run.id}{query}")
        expect(self.phase).to_be_visible()
        return self.page

    def _note_if_error(self, line):
        if line.type == "error":
            self._errors.append(f"{line.text} at {line.location['url']}")

    def expect_error(self, pattern):
        """Chromium logs every refused request."""
        self._expected.append(pattern)

    def leave(self):
        """Gives the errors that were not expected."""
        self.context.close()
        return [error for error in self._errors if not any(re.search(each, error) for each in self._expected)]

    @property
    def phase(self):
        return self.page.get_by_role("status", name="Run phase")

    @property
    def panel(self):
        return self.page.get_by_role("complementary")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def step(self, name):
        return self.page.get_by_role("list", name="Steps").get_by_role("listitem").filter(has=self.link(name))

    def run_row(self, name):
        return self.page.get_by_role("row").filter(has=self.link(name))

    def retype(self, text):
        """Typing over coloured text has Chromium copy its style, which the content security policy logs."""
        editor = self.page.get_by_role("textbox", name="Workflow file")
        editor.press("ControlOrMeta+a")
        editor.press("Delete")
        editor.fill(text)

    def abort(self, reason=""):
        self.button("Abort").click()
        self.page.get_by_label("Reason").fill(reason)
        self.button("Abort run").click()

    def scroll_to(self, row):
        """A long table mounts only the rows in view, and a shared server's newest come last."""

        def is_mounted():
            self.page.evaluate("scrollTo(0, document.body.scrollHeight)")
            return row.count()

        wait_for(is_mounted, what="a row at the table's end")

    def assert_sound(self):
        """`MARKUP` has stayed text, and axe finds nothing serious in the light theme or the dark one."""
        __tracebackhide__ = True
        assert self.page.locator("img[src=x], b").count() == 0
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(_AXE.read_text())
        found = []
        # The themes differ in their colours alone.
        for scheme, rules in (("dark", {"runOnly": ["color-contrast", "link-in-text-block"]}), ("light", {})):
            self.page.emulate_media(color_scheme=scheme)
            options = {"resultTypes": ["violations"], "preload": False, **rules}
            violations = self.page.evaluate(
                "options => axe.run(options).then(all => all.violations)", options
            )
            found += [
                f"{scheme}: {violation['id']}: {node['html']}: {node['failureSummary']}"
                for violation in violations
                if violation["impact"] in ("serious", "critical")
                for node in violation["nodes"]
            ]
        assert not found, "\n".join(found)

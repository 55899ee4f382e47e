"""One person's browser."""

import re

from playwright.sync_api import expect

from tests.support.product import ROOT

PHONE = {"viewport": {"width": 375, "height": 720}, "has_touch": True, "is_mobile": True}
_AXE = ROOT / "frontend/node_modules/axe-core/axe.min.js"


class Visitor:
    def __init__(self, browser, server, **options):
        self.server, self._errors, self._expected = server, [], []
        options = {"viewport": {"width": 1360, "height": 800}, "reduced_motion": "reduce", **options}
        self.context = browser.new_context(base_url=server.url, **options)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self._errors.append(str(error)))
        self.page.on("console", lambda line: line.type == "error" and self._errors.append(line.text))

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

    def abort(self, reason=""):
        self.button("Abort").click()
        self.page.get_by_label("Reason").fill(reason)
        self.button("Abort run").click()

    def accessibility_violations(self):
        """What axe finds serious or critical, in the light theme and in the dark one."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(_AXE.read_text())
        found = []
        for scheme in ("light", "dark"):
            self.page.emulate_media(color_scheme=scheme)
            violations = self.page.evaluate(
                "axe.run({resultTypes: ['violations'], preload: false}).then(result => result.violations)"
            )
            found += [
                f"{scheme}: {violation['id']}: {node['html']}: {node['failureSummary']}"
                for violation in violations
                if violation["impact"] in ("serious", "critical")
                for node in violation["nodes"]
            ]
        return found

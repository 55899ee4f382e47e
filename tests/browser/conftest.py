"""Chromium against the real server. A test fails if its pages log an error that it did not expect."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.visitor import Visitor
from tests.support.product import ROOT

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    if not (ROOT / "workflows_app/dashboard/index.html").exists():
        pytest.fail("The dashboard has not been built: run `make dashboard`.", pytrace=False)
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        # Without one on PATH, Playwright looks for its own and says how to install it.
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture
def new_visitor(browser):
    visitors = []

    def create(server, **options):
        visitors.append(Visitor(browser, server, **options))
        return visitors[-1]

    yield create
    errors = [error for visitor in visitors for error in visitor.leave()]
    assert not errors, "The console shows errors"


@pytest.fixture
def visitor(new_visitor, server):
    return new_visitor(server).sign_in()

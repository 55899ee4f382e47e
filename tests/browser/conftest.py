"""Chromium against the real server. A test fails if its pages log an error that it did not expect."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.visitor import Visitor, launch_chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        chromium = launch_chromium(playwright)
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

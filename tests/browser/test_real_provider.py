"""Signing in through glewlwyd, on its own pages and over TLS."""

import pytest
from playwright.sync_api import expect

from tests.support.access import PASSWORD
from tests.support.glewlwyd import running_glewlwyd
from tests.support.oidc import CLIENT_ID, CLIENT_SECRET
from tests.support.stores import free_port

pytestmark = pytest.mark.long
BUTTON = "Sign in with single sign-on"


@pytest.fixture
def provider(tmp_path):
    with running_glewlwyd(tmp_path / "provider") as running:
        yield running


def serve(pullcord, issuer, **settings):
    return pullcord.serve(
        PULLCORD_OIDC_ISSUER=issuer,
        PULLCORD_OIDC_CLIENT_ID=CLIENT_ID,
        PULLCORD_OIDC_CLIENT_SECRET=CLIENT_SECRET,
        PULLCORD_OIDC_ROLES="developers=operator:default,staff=viewer",
        **settings,
    )


def begin(new_visitor, server, provider):
    # It is pullcord's trust in the certificate that is tested, not the browser's.
    visitor = new_visitor(server, ignore_https_errors=True)
    visitor.expect_error(f"401|{provider.url}")
    visitor.page.goto("/queues")
    visitor.link(BUTTON).click()
    return visitor


def last_cause(server):
    return server.http.get("audit?action=oidc").json()["results"][0]["detail"]


def test_a_wrong_secret_is_named_and_the_right_one_signs_in(new_visitor, pullcord, provider, tmp_path):
    server = serve(pullcord, provider.issuer, REQUESTS_CA_BUNDLE=str(provider.authority))
    provider.add_user("developer", "staff", "developers")
    provider.register(server, "not the secret that pullcord has")
    visitor = begin(new_visitor, server, provider)
    page = visitor.page

    page.locator("#username").fill("developer")
    page.locator("#password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Grant access").click()
    page.get_by_role("button", name="Continue").click()

    expect(page.get_by_role("alert")).to_contain_text("does not accept pullcord")
    assert "unauthorized_client" in last_cause(server)
    page.screenshot(path=tmp_path / "refused.png")

    provider.register(server, CLIENT_SECRET)
    page.goto("/queues")
    visitor.link(BUTTON).click()
    page.get_by_role("button", name="Continue").click()

    expect(page.get_by_role("heading", name="Queues")).to_be_visible()
    session = page.request.get("/api/v1/session").json()
    assert (session["user"], session["roles"]) == ("developer", {"*": "viewer", "default": "operator"})
    page.close()


@pytest.mark.parametrize(
    ("is_there", "words", "cause"),
    [(True, "could not verify", "CERTIFICATE_VERIFY_FAILED"), (False, "could not reach", "refused")],
)
def test_an_untrusted_provider_is_told_from_an_absent_one(
    new_visitor, pullcord, provider, is_there, words, cause
):
    server = serve(pullcord, provider.issuer if is_there else f"https://127.0.0.1:{free_port()}")

    page = begin(new_visitor, server, provider).page

    expect(page.get_by_role("alert")).to_contain_text(words)
    assert cause in last_cause(server)
    page.close()

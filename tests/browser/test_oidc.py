"""Signing in through a provider that these tests start on loopback."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.access import PASSWORD, Caller, unique
from tests.support.oidc import CLIENT_ID, CLIENT_SECRET, new_key, running_provider
from tests.support.product import Pullcord
from tests.support.workflows import suspend, workflow


@pytest.fixture(scope="module")
def provider():
    with running_provider() as running:
        yield running


@pytest.fixture(scope="module")
def server(sandbox, provider, tmp_path_factory):
    settings = {
        "PULLCORD_OIDC_ISSUER": provider.url,
        "PULLCORD_OIDC_CLIENT_ID": CLIENT_ID,
        "PULLCORD_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        "PULLCORD_OIDC_ROLES": "developers=operator:default,staff=viewer,sre=admin",
    }
    with Pullcord(tmp_path_factory.mktemp("oidc"), sandbox.kubeconfig, **settings) as installation:
        yield installation.serve()


def way_back(browser, account, wanted="/runs", **changes):
    """Where the provider sends the browser. The changes are made to the request on its way there."""
    asked = browser.get(f"{browser.server.url}/signin/oidc", params={"next": wanted}).headers["Location"]
    return browser.post(httpx.URL(asked).copy_merge_params(changes), data={"account": account}).headers[
        "Location"
    ]


def landing(browser, account, **options):
    return browser.get(way_back(browser, account, **options)).headers["Location"]


def test_groups_decide_who_gets_in_and_what_they_may_do(new_visitor, server, provider):
    run = server.submit(workflow(suspend("main"), name="asked-for"), "default")
    visitor = new_visitor(server)
    visitor.expect_error("401")
    page = visitor.page

    def sign_in_as(account):
        page.goto(f"/runs/{run.id}")
        visitor.link("Sign in with single sign-on").click()
        page.get_by_label("Account").fill(account)
        visitor.button("Continue").click()

    sign_in_as(provider.account("visitors"))
    expect(page.get_by_role("alert")).to_contain_text("groups")

    sign_in_as(provider.account("sre", error="unauthorized_client"))
    expect(page.get_by_role("alert")).to_contain_text("does not accept pullcord\u2019s client id")

    sign_in_as(provider.account("staff", "developers", preferred_username="developer"))
    expect(page.get_by_role("heading", name="asked-for")).to_be_visible()
    assert page.request.get("/api/v1/session").json()["roles"] == {"*": "viewer", "default": "operator"}
    visitor.abort()

    assert run.ends("Aborted")["abort"]["by"] == "developer"


@pytest.mark.parametrize(
    ("token", "request_changes", "cause"),
    [
        ({}, {"state": "of another request"}, "state"),
        ({}, {"nonce": "of another request"}, "nonce"),
        ({}, {"code_challenge": "of another request"}, "invalid_grant"),
        ({"nonce": None}, {}, "nonce"),
        ({"iss": "https://elsewhere.test"}, {}, "iss"),
        ({"aud": "another client"}, {}, "aud"),
        ({"exp": 1}, {}, "expired"),
        ({"key": new_key}, {}, "signature"),
        ({"alg": "none"}, {}, "algorithm"),
        ({"groups": None, "userinfo": {"sub": "someone else", "groups": ["sre"]}}, {}, "sub"),
    ],
)
def test_a_reply_that_is_not_right_signs_nobody_in(server, provider, token, request_changes, cause):
    browser = Caller(server)
    account = provider.account("sre", **{name: it() if callable(it) else it for name, it in token.items()})

    word = {"state": "stale", "invalid_grant": "request"}.get(cause, "failed")
    assert landing(browser, account, **request_changes) == f"/?oidc={word}"
    assert browser.get("session").status_code == 401
    assert cause in server.http.get("audit?action=oidc").json()["results"][0]["detail"]


@pytest.mark.parametrize(
    ("error", "word"),
    [
        ("invalid_client", "client"),
        ("invalid_scope", "request"),
        ("temporarily_unavailable", "unavailable"),
        ("of_its_own", "failed"),
    ],
)
def test_the_providers_errors_are_told_apart(server, provider, error, word):
    assert landing(Caller(server), provider.account("sre", error=error)) == f"/?oidc={word}"
    assert error in server.http.get("audit?action=oidc").json()["results"][0]["detail"]


def test_a_reply_is_good_once_and_only_in_the_browser_that_asked(server, provider):
    asker = Caller(server)
    back = way_back(asker, provider.account("sre"))

    landings = [browser.get(back).headers["Location"] for browser in (Caller(server), asker, asker)]

    assert landings == ["/?oidc=stale", "/runs", "/?oidc=stale"]


def test_groups_may_come_from_the_userinfo_endpoint(server, provider):
    browser = Caller(server)

    landing(browser, provider.account(groups=None, userinfo={"groups": ["staff"]}))

    assert browser.get("session").json()["roles"] == {"*": "viewer"}


@pytest.mark.parametrize("wanted", ["//elsewhere.test", "https://elsewhere.test", "/\\elsewhere.test"])
def test_signing_in_never_leads_to_another_site(server, provider, wanted):
    assert landing(Caller(server), provider.account("staff"), wanted=wanted) == "/"


def test_each_sign_in_renews_the_roles_of_all_sessions(server, provider):
    first, name = Caller(server), unique("person")
    landing(first, provider.account("sre", sub=name, preferred_username=name))
    assert first.get("users").status_code == 200

    assert landing(Caller(server), provider.account(sub=name)) == "/?oidc=roleless"
    assert first.get("users").status_code == 403

    assert server.http.patch(f"users/{name}", json={"roles": {"*": "admin"}}).status_code == 409
    server.http.patch(f"users/{name}", json={"disabled": True})
    assert landing(Caller(server), provider.account("sre", sub=name)) == "/?oidc=disabled"
    assert first.get("session").status_code == 401


def test_neither_a_refusal_nor_another_users_name_signs_anyone_in(server, provider):
    server.http.post("users", json={"name": "root", "password": PASSWORD, "roles": {"*": "admin"}})

    assert landing(Caller(server), "unknown") == "/?oidc=denied"
    assert landing(Caller(server), provider.account("staff", preferred_username="root")) == "/?oidc=taken"

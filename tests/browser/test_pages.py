import pytest


@pytest.mark.parametrize(
    "path",
    ["/", "/runs/1234", "/new", "/compare", "/queues", "/workflows/a/b", "/audit", "/explorations/new"],
)
def test_every_page_is_served_with_a_strict_policy(browser, server, path):
    reply = server.http.get(server.url + path)

    assert '<div id="root">' in reply.text
    policy = reply.headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert not any(word in policy for word in ("unsafe", "http", "*"))

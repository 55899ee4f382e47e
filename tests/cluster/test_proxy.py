import pytest

from tests.support.kube import pod
from tests.support.waiting import wait_for
from workflows_app.cluster.errors import Forbidden, Invalid, NotFound, Unavailable
from workflows_app.cluster.proxy import request_service
from workflows_app.cluster.write import create

WITH_LOGIN = {"Authorization": "Basic YTpi"}
both_routes = pytest.mark.parametrize("headers", [{}, WITH_LOGIN], ids=["service proxy", "port forward"])

SITE = r"""
mkdir -p /www/cgi-bin /www/folder /www/private && cd /www
echo '<a href="/folder/">x</a>' > index.html; echo secret > private/index.html; seq 300000 > large
echo /private:a:b > /etc/httpd.conf
printf '#!/bin/sh\necho; echo $REQUEST_METHOD $QUERY_STRING $(head -c ${CONTENT_LENGTH:-0})' > cgi-bin/echo
printf '#!/bin/sh\nsleep 60' > cgi-bin/slow
chmod +x cgi-bin/*; trap exit TERM; httpd -f -p 8080 & wait
"""


@pytest.fixture
def ask(cluster, namespace):
    ports = [{"name": "web", "port": 80, "targetPort": 8080}, {"name": "closed", "port": 81}]
    metadata = {"namespace": namespace, "name": "site"}
    spec = {"selector": {"app": "site"}, "ports": ports}
    create(cluster, {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})

    def ask(path, headers, *, via=cluster, service="site", port=80, **options):
        defaults = {"scheme": "http", "method": "GET", "body": None, "timeout": 10, "limit_bytes": 1 << 22}
        return request_service(
            via, namespace, service, port, path_and_query=path, headers=headers, **defaults | options
        )

    return ask


@both_routes
def test_the_api_servers_refusals_are_never_a_reply(ask, outsider, headers):
    with pytest.raises(Unavailable, match="no endpoints available"):
        ask("/", headers, limit_bytes=1)
    with pytest.raises(Unavailable, match="no endpoints available"):
        ask("/", headers, method="HEAD")
    with pytest.raises(Unavailable, match="no endpoints available"):
        ask("/", headers | {"Accept": "application/yaml"})
    with pytest.raises(Unavailable, match="no service port 99"):
        ask("/", headers, port=99)
    with pytest.raises(NotFound, match="absent"):
        ask("/", headers, service="absent")
    with pytest.raises(Forbidden):
        ask("/", headers, via=outsider)
    with pytest.raises(Invalid, match="leaves the service"):
        ask("/%2e%2e/../../secrets", headers)


@pytest.mark.real
@both_routes
def test_the_applications_replies_arrive_as_sent(ask, cluster, kubectl, namespace, headers):
    site = pod(namespace, "site", SITE)
    site["spec"]["containers"][0]["readinessProbe"] = {"tcpSocket": {"port": 8080}, "periodSeconds": 1}
    create(cluster, site)
    wait_for(lambda: "true" in kubectl("get", "endpointslices", "-ojsonpath={..conditions.ready}"))

    assert ask("/", headers).body == b'<a href="/folder/">x</a>\n'
    assert ask("/cgi-bin/echo?a=1", headers, method="POST", body=b"hello").body == b"POST a=1 hello\n"
    assert ask("/absent", headers).status == ask("/absent", headers, method="HEAD").status == 404
    assert ask("/private/", headers).status == (200 if headers else 401)
    redirect = ask("/folder", headers)
    assert (redirect.status, redirect.headers["location"]) == (302, "/folder/")
    assert ask("/large", headers).body.endswith(b"\n300000\n")
    assert ask("/large", headers, limit_bytes=4).body == b"1\n2\n"
    with pytest.raises(Unavailable, match="refused"):
        ask("/", headers, port=81)
    with pytest.raises(Unavailable, match="timed out"):
        ask("/cgi-bin/slow", headers, timeout=0.5)

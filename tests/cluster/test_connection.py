import base64
import json
import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from workflows_app.cluster import connection, kubeconfig
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.discovery import identity
from workflows_app.cluster.errors import Forbidden, Unavailable
from workflows_app.cluster.read import list_objects


def use_plugin(api_proxy, expiry="2999-01-01T00:00:00Z"):
    """Returns a function that counts the plugin's runs."""
    runs = api_proxy.kubeconfig.with_name("runs")
    credential = f'{{"status": {{"token": "%s", "expirationTimestamp": "{expiry}"}}}}'
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "sh",
        "args": ["-c", f"""echo >> "$RUNS"; printf '{credential}' $(cat "$0")""", str(api_proxy.token_file)],
        "env": [{"name": "RUNS", "value": str(runs)}],
    }
    api_proxy.authenticate_with({"exec": plugin})
    return lambda: len(runs.read_text())


def test_a_rotated_token_file_is_read_again(api_proxy):
    cluster = Cluster(str(api_proxy.kubeconfig))
    before, written = identity(cluster), api_proxy.kubeconfig.read_bytes()
    api_proxy.rotate_token()
    assert identity(cluster) == before
    assert api_proxy.kubeconfig.read_bytes() == written


def test_a_token_rewritten_in_the_kubeconfig_is_read_again(api_proxy):
    api_proxy.authenticate_with({"token": api_proxy.token})
    cluster = Cluster(str(api_proxy.kubeconfig))
    before = identity(cluster)
    api_proxy.rotate_token()
    api_proxy.authenticate_with({"token": api_proxy.token})
    assert identity(cluster) == before


def test_a_401_that_survives_the_reload_is_tried_only_twice(api_proxy):
    api_proxy.rotate_token(publish=False)
    with pytest.raises(Unavailable, match="does not accept these credentials"):
        identity(Cluster(str(api_proxy.kubeconfig)))
    assert len(api_proxy.requests) == 2


def test_threads_share_one_run_of_the_plugin_per_rotation(api_proxy):
    runs = use_plugin(api_proxy)
    cluster = Cluster(str(api_proxy.kubeconfig))
    before = identity(cluster)
    api_proxy.rotate_token()
    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(identity, [cluster] * 16)) == {before}
    assert runs() == 2


def test_an_expired_plugin_credential_is_replaced_before_it_is_refused(api_proxy):
    use_plugin(api_proxy, expiry="2001-01-01T00:00:00Z")
    cluster = Cluster(str(api_proxy.kubeconfig))
    identity(cluster)
    api_proxy.rotate_token()
    identity(cluster)
    assert len(api_proxy.requests) == 2


def test_a_failing_plugin_is_quoted(api_proxy):
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "sh",
        "args": ["-c", "echo log in >&2; false"],
    }
    api_proxy.authenticate_with({"exec": plugin})
    with pytest.raises(Unavailable, match="failed: log in"):
        identity(Cluster(str(api_proxy.kubeconfig)))


def test_an_outage_is_unavailable_and_passes(api_proxy):
    cluster = Cluster(str(api_proxy.kubeconfig))
    before = identity(cluster)
    api_proxy.cut()
    with pytest.raises(Unavailable, match=r"no answer from https://127\.0\.0\.1"):
        identity(cluster)
    api_proxy.restore()
    assert identity(cluster) == before


def test_a_server_that_never_answers_times_out(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "REQUEST_TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        (tmp_path / "config").write_text(
            "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\n"
            f"clusters: [{{name: a, cluster: {{server: 'http://127.0.0.1:{mute.getsockname()[1]}'}}}}]"
        )
        with pytest.raises(Unavailable, match="timed out"):
            identity(Cluster(str(tmp_path / "config")))


def variant(sandbox, tmp_path, *, user=None, **settings):
    document = json.loads(sandbox.kubeconfig.with_name("internal.kubeconfig").read_text())
    document["clusters"][0]["cluster"] |= {name.replace("_", "-"): value for name, value in settings.items()}
    document["users"][0]["user"] = user or document["users"][0]["user"]
    (tmp_path / "variant").write_text(json.dumps(document))
    return Cluster(str(tmp_path / "variant"))


def test_a_client_certificate_names_the_user(sandbox, tmp_path):
    key = base64.b64encode(sandbox.kubeconfig.with_name("server.key").read_bytes()).decode()
    user = {"client-certificate": str(sandbox.kubeconfig.with_name("server.crt")), "client-key-data": key}
    with pytest.raises(Forbidden, match='User "kube-apiserver"'):
        list_objects(variant(sandbox, tmp_path, user=user), "v1", "Secret", "")


@pytest.mark.filterwarnings("ignore:Unverified HTTPS request")
def test_the_server_is_verified_unless_the_kubeconfig_says_not_to(sandbox, cluster, tmp_path):
    for distrusting in ({"certificate_authority_data": ""}, {"tls_server_name": "another.invalid"}):
        with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            identity(variant(sandbox, tmp_path, **distrusting))
    for trusting in (
        {"certificate_authority_data": "", "insecure_skip_tls_verify": True},
        {"tls_server_name": "kubernetes.default"},
    ):
        assert identity(variant(sandbox, tmp_path, **trusting)) == identity(cluster)


def test_a_key_in_the_kubeconfig_is_not_left_in_a_file(sandbox, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    key = base64.b64encode(sandbox.kubeconfig.with_name("server.key").read_bytes()).decode()
    user = {"client-certificate": str(sandbox.kubeconfig.with_name("server.crt")), "client-key-data": key}
    variant(sandbox, tmp_path, user=user).login()
    assert list(scratch.iterdir()) == []


def test_a_pods_service_account_signs_in(sandbox, cluster, tmp_path, monkeypatch):
    document = json.loads(sandbox.kubeconfig.with_name("internal.kubeconfig").read_text())
    settings = document["clusters"][0]["cluster"]
    (tmp_path / "token").write_text(document["users"][0]["user"]["token"])
    (tmp_path / "ca.crt").write_bytes(base64.b64decode(settings["certificate-authority-data"]))
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", settings["server"].rpartition(":")[2])
    assert identity(Cluster()) == identity(cluster)


def test_a_redirect_is_not_followed(sandbox, tmp_path):
    asked = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(307)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Redirecting) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        reply = variant(sandbox, tmp_path, server=f"http://127.0.0.1:{server.server_port}").send(
            "GET", "/api"
        )
        server.shutdown()
    assert (reply.status, asked) == (307, ["/api"])

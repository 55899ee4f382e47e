import json
import os
import subprocess
import sys

import pytest

from workflows_app.cluster import kubeconfig
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.errors import BadKubeconfig


def write(path, name, user=None, **context):
    document = {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
        "clusters": [{"name": name, "cluster": {"server": f"https://{name}.invalid/"}}],
        "users": [{"name": name, "user": user or {}}],
    }
    path.write_text(json.dumps(document))
    return str(path)


def test_several_files_merge_and_the_first_current_context_wins(tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    files = [
        tmp_path / "absent",
        tmp_path / "empty",
        write(tmp_path / "a", "one"),
        write(tmp_path / "b", "two", namespace="shop"),
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))

    first, second = Cluster(), Cluster(context="two")

    assert (first.context, first.namespace, first.server) == ("one", "default", "https://one.invalid")
    assert (second.context, second.namespace, second.in_cluster) == ("two", "shop", False)


def test_home_kubeconfig_is_the_default(tmp_path, monkeypatch):
    (tmp_path / ".kube").mkdir()
    write(tmp_path / ".kube" / "config", "home")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG")
    assert Cluster().context == "home"


def test_a_pod_uses_its_service_account_unless_a_file_is_named(tmp_path, monkeypatch):
    for name, text in {"namespace": "tools", "token": "a token", "ca.crt": "an authority"}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "443")

    cluster = Cluster()

    assert (cluster.in_cluster, cluster.namespace, cluster.server) == (True, "tools", "https://[::1]:443")
    with pytest.raises(BadKubeconfig, match="no kubeconfig at"):
        Cluster(str(tmp_path / "absent"))


def test_unknown_context_lists_the_known_ones(tmp_path):
    with pytest.raises(BadKubeconfig, match=r"no context 'prod' \(it has: one\)"):
        Cluster(write(tmp_path / "config", "one"), "prod")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("token: [hunter2", "not valid YAML"),
        ("- a list", "not a kubeconfig"),
        ("contexts: [3]", "contexts are malformed"),
        ("users: [{user: {token: hunter2}}, {name: b}]", "has no name"),
        ("contexts: []", "no current context"),
        ("{current-context: a, contexts: [{name: a, context: {cluster: b}}]}", "names no cluster"),
    ],
)
def test_broken_files_are_explained_without_quoting_them(tmp_path, text, message):
    (tmp_path / "config").write_text(text)
    with pytest.raises(BadKubeconfig, match=message) as raised:
        Cluster(str(tmp_path / "config"))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("user", "authorization"),
    [
        ({"tokenFile": "token"}, "Bearer from-file"),
        ({"username": "a", "password": "b"}, "Basic YTpi"),
        ({"auth-provider": {"name": "oidc", "config": {"id-token": "e30.e30.e30"}}}, "Bearer e30.e30.e30"),
    ],
)
def test_ways_to_authenticate(tmp_path, user, authorization):
    (tmp_path / "token").write_text("from-file\n")
    cluster = Cluster(write(tmp_path / "config", "one", user))
    assert cluster.login().headers == {"Authorization": authorization}


def test_a_missing_plugin_gives_its_install_hint(tmp_path):
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "./absent",
        "installHint": "Ask Ada.",
    }
    with pytest.raises(BadKubeconfig, match=r"absent is not installed\. Ask Ada"):
        Cluster(write(tmp_path / "config", "one", {"exec": plugin})).login()


@pytest.mark.parametrize(
    ("server", "settings", "proxy"),
    [
        ("https://one.invalid", {}, "ambient.invalid"),
        ("https://127.0.0.1:1", {}, None),
        ("https://192.0.2.7", {}, None),
        ("https://192.0.2.7", {"proxy-url": "http://chosen.invalid"}, "chosen.invalid"),
    ],
)
def test_proxies_are_chosen_as_kubectl_does(tmp_path, monkeypatch, server, settings, proxy):
    monkeypatch.setenv("https_proxy", "ambient.invalid:3128")
    monkeypatch.setenv("no_proxy", "192.0.2.0/24")
    write(tmp_path / "config", "one")
    document = json.loads((tmp_path / "config").read_text())
    document["clusters"][0]["cluster"] = {"server": server, **settings}
    (tmp_path / "config").write_text(json.dumps(document))

    chosen = Cluster(str(tmp_path / "config")).login().pools.proxy

    assert (chosen and chosen.host) == proxy


@pytest.mark.parametrize("arguments", [["--help"], ["lint", "examples/hello.yaml"], ["list"]])
def test_commands_that_need_no_cluster_do_not_import_the_client(arguments, pytestconfig):
    command = [sys.executable, "-X", "importtime", "-m", "workflows_app", *arguments]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert "kubernetes" not in imported

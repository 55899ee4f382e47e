"""Turns a context into what a request needs: TLS settings and headers."""

import base64
import json
import math
import os
import ssl
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from workflows_app.cluster.errors import BadKubeconfig, Unavailable
from workflows_app.cluster.kubeconfig import Context
from workflows_app.core.objects import Json

PLUGIN_TIMEOUT = 60
TOKEN_FILE_LIFETIME = 60


@dataclass(frozen=True, slots=True)
class Credentials:
    tls: ssl.SSLContext
    headers: dict[str, str] = field(repr=False)
    expires: float


def load_credentials(context: Context) -> Credentials:
    user, expires = dict(context.user), math.inf
    try:
        if user.get("tokenFile"):
            user["token"] = Path(user["tokenFile"]).read_text().strip()
            expires = time.time() + TOKEN_FILE_LIFETIME
        elif user.get("exec") and not user.get("token"):
            issued, expires = _run_plugin(context)
            user |= issued
        return Credentials(_tls(context.cluster, user), _headers(context, user), expires)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BadKubeconfig(f"cannot load the credentials of context {context.name!r}: {error}") from error


def authority(cluster: Json) -> bytes:
    return _content(cluster, "certificate-authority")


def _content(entry: Json, name: str) -> bytes:
    if encoded := entry.get(f"{name}-data"):
        return base64.b64decode(encoded)
    return Path(entry[name]).read_bytes() if entry.get(name) else b""


def _tls(cluster: Json, user: Json) -> ssl.SSLContext:
    tls = ssl.create_default_context(cadata=authority(cluster).decode("ascii", "ignore") or None)
    # Many clusters' authorities lack extensions that Python 3.13 demands and kubectl does not.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if cluster.get("insecure-skip-tls-verify"):
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    if certificate := _content(user, "client-certificate"):
        with tempfile.NamedTemporaryFile() as pair:
            pair.write(certificate + b"\n" + _content(user, "client-key"))
            pair.flush()
            tls.load_cert_chain(pair.name)
    return tls


def _headers(context: Context, user: Json) -> dict[str, str]:
    if user.get("as-groups") or user.get("as-user-extra"):
        # Ignoring them would act with other rights than the kubeconfig asks for.
        raise BadKubeconfig(f"context {context.name!r} uses as-groups or as-user-extra, which pullcord lacks")
    headers = {"Impersonate-User": user.get("as"), "Impersonate-Uid": user.get("as-uid")}
    if user.get("token"):
        headers["Authorization"] = f"Bearer {str(user['token']).strip()}"
    elif user.get("auth-provider") or user.get("username"):
        headers["Authorization"] = _provider_authorization(context, user)
    return {name: value for name, value in headers.items() if value}


def _provider_authorization(context: Context, user: Json) -> str | None:
    """The official client knows the auth providers. Importing it is slow, so only they pay for it."""
    from kubernetes.client import Configuration
    from kubernetes.config import load_kube_config_from_dict

    document = {
        "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {"server": context.server}}],
        "users": [{"name": "only", "user": user}],
    }
    configuration = Configuration()
    try:
        load_kube_config_from_dict(  # type: ignore[no-untyped-call]
            document, client_configuration=configuration, persist_config=False
        )
    except Exception as error:
        raise Unavailable(f"the auth provider of context {context.name!r} failed: {error}") from error
    return next(iter(configuration.api_key.values()), None)


def _run_plugin(context: Context) -> tuple[Json, float]:
    """The official client runs plugins with no timeout, and goes on unauthenticated when they fail."""
    plugin = context.user["exec"]
    command = plugin["command"]
    spec: Json = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        extensions = {item["name"]: item["extension"] for item in context.cluster.get("extensions") or []}
        spec["cluster"] = {
            "server": context.server,
            "certificate-authority-data": base64.b64encode(authority(context.cluster)).decode(),
            "config": extensions.get("client.authentication.k8s.io/exec"),
        }
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    variables = {item["name"]: item["value"] for item in plugin.get("env") or []}
    try:
        done = subprocess.run(
            [command, *(plugin.get("args") or [])],
            env=os.environ | variables | {"KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PLUGIN_TIMEOUT,
        )
    except FileNotFoundError as error:
        hint = plugin.get("installHint") or ""
        raise BadKubeconfig(f"the credential plugin {command} is not installed. {hint}".strip()) from error
    except subprocess.TimeoutExpired as error:
        raise Unavailable(f"the credential plugin {command} gave no answer in {PLUGIN_TIMEOUT} s") from error
    if done.returncode:
        raise Unavailable(f"the credential plugin {command} failed: {done.stderr.strip()}")

    status = json.loads(done.stdout)["status"]
    issued = {"token": status.get("token")}
    if status.get("clientCertificateData"):
        issued["client-certificate-data"] = base64.b64encode(status["clientCertificateData"].encode())
        issued["client-key-data"] = base64.b64encode(status["clientKeyData"].encode())
    expiry = status.get("expirationTimestamp")
    return issued, datetime.fromisoformat(expiry).timestamp() if expiry else math.inf

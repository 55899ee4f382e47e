"""Debian's glewlwyd, a real OpenID Connect provider, on loopback behind a certificate made for it."""

import shutil
import sqlite3
import ssl
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import trustme
from cryptography.hazmat.primitives import serialization

from tests.support.access import PASSWORD
from tests.support.oidc import CLIENT_ID, new_key
from tests.support.stores import free_port, running
from tests.support.waiting import wait_for

_SHARED = Path("/usr/share/glewlwyd")
_SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
_FIRST_ADMIN = {"username": "admin", "password": "password"}  # as the schema creates it
_CONFIGURATION = """
port={port}
bind_address="127.0.0.1"
external_url="{url}"
api_prefix="api"
login_url="login.html"
static_files_path="{folder}/webapp/"
static_files_mime_types=(
  {{extension=".html"; mime_type="text/html"}},
  {{extension=".css"; mime_type="text/css"}},
  {{extension=".js"; mime_type="text/javascript"}},
  {{extension=".json"; mime_type="application/json"}}
)
log_mode="file"
log_level="INFO"
log_file="{folder}/log"
cookie_secure=1
session_key="provider"
admin_scope="g_admin"
profile_scope="g_profile"
user_module_path="/usr/lib/glewlwyd/user"
client_module_path="/usr/lib/glewlwyd/client"
user_auth_scheme_module_path="/usr/lib/glewlwyd/scheme"
plugin_module_path="/usr/lib/glewlwyd/plugin"
use_secure_connection=true
secure_connection_key_file="{folder}/key.pem"
secure_connection_pem_file="{folder}/certificate.pem"
hash_algorithm="SHA512"
database={{type="sqlite3"; path="{folder}/database"}}
"""


def _signing_keys():
    key, pem = new_key(), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    return {"jwt-type": "rsa", "jwt-key-size": "256", "key": private.decode(), "cert": public.decode()}


class Glewlwyd:
    def __init__(self, folder):
        folder.mkdir()
        port, authority = free_port(), trustme.CA()
        self.url, self.authority = f"https://127.0.0.1:{port}", folder / "authority.pem"
        self.issuer, self.configuration = f"{self.url}/api/oidc", folder / "configuration"
        certificate = authority.issue_cert("127.0.0.1")
        authority.cert_pem.write_to_path(self.authority)
        certificate.private_key_pem.write_to_path(folder / "key.pem")
        certificate.cert_chain_pems[0].write_to_path(folder / "certificate.pem")
        self.configuration.write_text(_CONFIGURATION.format(port=port, url=self.url, folder=folder))
        with closing(sqlite3.connect(folder / "database")) as database:
            database.executescript(_SCHEMA.read_text())
        # It follows no symbolic link, and the one to its pages' settings leads to a folder.
        shutil.copytree(_SHARED / "webapp", folder / "webapp", ignore=shutil.ignore_patterns("config.json"))
        shutil.copy(_SHARED / "templates/config.json", folder / "webapp")
        trust = ssl.create_default_context(cafile=self.authority)
        self._admin = httpx.Client(base_url=f"{self.url}/api/", verify=trust, trust_env=False, timeout=60)

    def _send(self, method, route, body):
        reply = self._admin.request(method, route, json=body)
        assert reply.is_success, f"{route}: {reply.status_code} {reply.text}"

    def _answers(self):
        with suppress(httpx.TransportError):
            return self._admin.get(f"{self.url}/config").is_success

    def set_up(self):
        wait_for(self._answers, what="glewlwyd")
        self._send("POST", "auth", _FIRST_ADMIN)
        users = self._admin.get("mod/user/database").json()
        users["parameters"]["data-format"]["groups"] = {"multiple": True, "read": True, "write": True}
        self._send("PUT", "mod/user/database", users)
        self._send("PUT", "mod/user/database/reset", None)
        self._send("PUT", "scope/openid", {"password_required": True, "scheme": {}})
        claims = {"groups": "groups", "preferred_username": "username"}
        parameters = {
            **_signing_keys(),
            "iss": self.issuer,
            "auth-type-code-enabled": True,
            "pkce-allowed": True,
            "pkce-required": True,
            "claims": [{"name": name, "user-property": of, "mandatory": True} for name, of in claims.items()],
        }
        self._send("POST", "mod/plugin", {"module": "oidc", "name": "oidc", "parameters": parameters})
        self._send("POST", "client", {"client_id": CLIENT_ID})

    def register(self, server, secret):
        client = {
            "name": "pullcord",
            "enabled": True,
            "confidential": True,
            "password": secret,
            "scope": [],
            "redirect_uri": [f"{server.url}/signin/oidc/callback"],
            "authorization_type": ["code"],
            "token_endpoint_auth_method": ["client_secret_basic"],
        }
        self._send("PUT", f"client/{CLIENT_ID}", client)

    def add_user(self, name, *groups):
        user = {"username": name, "password": PASSWORD, "scope": ["openid", "g_profile"], "groups": groups}
        self._send("POST", "user", user)


@contextmanager
def running_glewlwyd(folder):
    assert shutil.which("glewlwyd"), "glewlwyd is not installed; `make test-long` installs it"
    provider = Glewlwyd(folder)
    with running(["glewlwyd", f"--config-file={provider.configuration}"]):
        provider.set_up()
        yield provider

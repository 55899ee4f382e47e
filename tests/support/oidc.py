"""An OpenID Connect provider on loopback. It signs by hand, so it shares no code with the product."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

CLIENT_ID, CLIENT_SECRET = "pullcord", "the-secret-of-the-client"
_FORM = """<!doctype html><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><label>Account <input name="account"></label><button>Continue</button></form>"""


def _base64(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def new_key():
    return rsa.generate_private_key(65537, 2048)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        fields = {**dict(parse_qsl(query)), **dict(parse_qsl(form))}
        route = getattr(self.server, "serve_" + path.rpartition("/")[2].replace("-", "_"))
        status, body = route(fields, self.headers.get("Authorization", ""))
        self.send_response(status)
        if status == 303:
            self.send_header("Location", body)
        self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self._key = f"http://127.0.0.1:{self.server_port}", new_key()
        self._accounts, self._codes, self._errors = {}, {}, {}

    def account(self, *member_of, key=None, alg="RS256", userinfo=None, error=None, **claims):
        """Gives what to type in the form. The claims replace those of a proper ID token; None drops one."""
        account = secrets.token_hex(4)
        claims = {"sub": account, "preferred_username": account, "groups": member_of, **claims}
        self._accounts[account] = {"claims": claims, "key": key, "alg": alg, "userinfo": userinfo or {}}
        if error:
            self._errors[account] = error
        return account

    def serve_openid_configuration(self, *_):
        endpoints = {
            f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")
        }
        more = {"jwks_uri": f"{self.url}/keys", "id_token_signing_alg_values_supported": ["RS256"]}
        return 200, {"issuer": self.url, **endpoints, **more}

    def serve_keys(self, *_):
        modulus = _base64(self._key.public_key().public_numbers().n.to_bytes(256))
        return 200, {"keys": [{"kty": "RSA", "kid": "only", "n": modulus, "e": "AQAB"}]}

    def serve_authorization(self, fields, _):
        if "account" not in fields:
            return 200, _FORM
        code = secrets.token_hex(8)
        self._codes[code] = fields
        answer = {"code": code} if fields["account"] in self._accounts else {"error": "access_denied"}
        return 303, f"{fields['redirect_uri']}?{urlencode({**answer, 'state': fields['state']})}"

    def serve_token(self, fields, authorization):
        if authorization != "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode():
            return 401, {"error": "invalid_client"}
        asked = self._codes.pop(fields["code"], {})
        proof = {
            "code_challenge": _base64(hashlib.sha256(fields["code_verifier"].encode()).digest()),
            "code_challenge_method": "S256",
            "redirect_uri": fields["redirect_uri"],
        }
        if not proof.items() <= asked.items():
            return 400, {"error": "invalid_grant"}
        if error := self._errors.get(asked["account"]):
            return 400, {"error": error}
        id_token = self._id_token(self._accounts[asked["account"]], asked["nonce"])
        return 200, {"access_token": asked["account"], "token_type": "Bearer", "id_token": id_token}

    def serve_userinfo(self, _, authorization):
        account = self._accounts[authorization.removeprefix("Bearer ")]
        return 200, {"sub": account["claims"]["sub"], **account["userinfo"]}

    def _id_token(self, account, nonce):
        now = int(time.time())
        proper = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 600, "nonce": nonce}
        claims = {name: value for name, value in (proper | account["claims"]).items() if value is not None}
        parts = ({"alg": account["alg"], "kid": "only"}, claims)
        signed = ".".join(_base64(json.dumps(part).encode()) for part in parts)
        signature = (account["key"] or self._key).sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        return f"{signed}.{'' if account['alg'] == 'none' else _base64(signature)}"


@contextmanager
def running_provider():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()

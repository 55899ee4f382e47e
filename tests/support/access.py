"""Callers of a server other than its admin, and a look inside an installation."""

import json
import os
import secrets
import subprocess
import sys

import httpx
from websockets.sync.client import connect

from tests.support.product import HTTP_OPTIONS, ROOT

PASSWORD = "a long way from common"


def unique(name):
    return f"{name}-{secrets.token_hex(4)}"


class Caller(httpx.Client):
    """Holds a token, or the cookies of a browser."""

    def __init__(self, server, token=None, name=""):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # No certificates are needed on loopback, and loading them is slow.
        options = {**HTTP_OPTIONS, "verify": False}
        super().__init__(base_url=f"{server.url}/api/v1/", headers=headers, **options)
        self.server, self.token, self.name = server, token, name

    @classmethod
    def with_roles(cls, server, roles, name=None, **fields):
        issued = server.http.post("tokens", json={"name": name or unique("token"), "roles": roles, **fields})
        assert issued.status_code == 201, issued.text
        return cls(server, issued.json()["token"], issued.json()["name"])

    def allow_writes(self):
        self.get("login")
        self.headers["X-CSRFToken"] = self.cookies["pullcord_csrf"]
        return self

    def sign_in(self, **credentials):
        reply = self.allow_writes().post("login", json=credentials)
        self.allow_writes()
        return reply

    def listen(self, route):
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        headers = {"Authorization": self.headers["Authorization"]} if self.token else {"Cookie": cookies}
        options = {"proxy": None, "open_timeout": 90, "max_queue": None}  # a full queue would hold up closing
        return connect(f"ws{self.server.url[4:]}/ws/v1/{route}", additional_headers=headers, **options)


def inside(settings, *arguments):
    """Runs Python in an installation's environment, and gives the JSON that it prints."""
    environment = {**os.environ, **settings, "DJANGO_SETTINGS_MODULE": "workflows_app.settings"}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, cwd=ROOT, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)

"""Every release's database opens whole, and its active run goes on. `record_release.py` writes them."""

import json
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest

from tests.operations.record_release import RELEASES, SECRET_KEY, USER
from tests.support.kube import Kubectl
from tests.support.product import Run
from workflows_app.cluster import discovery


def differences(then, now, path):
    """Later releases may add fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then:
            yield from differences(then[key], now.get(key, "(absent)"), f"{path}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif then != now:
        yield f"{path} was {then!r} and is {now!r}"


def execute(pullcord, script):
    pullcord.home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(pullcord.home / "pullcord.sqlite3", timeout=60)) as database:
        database.executescript(script)


def move_to_this_cluster(pullcord, run_id, cluster):
    """Until then no process drives it, so it stays as it was recorded."""
    moved, key = f"SET cluster = '{discovery.identity(cluster)}'", run_id.replace("-", "")
    execute(pullcord, f"UPDATE workflows_app_resourcetracker {moved} WHERE run_id = '{key}'")
    execute(pullcord, f"UPDATE workflows_app_run {moved} WHERE id = '{key}'")


@pytest.mark.parametrize("release", ["0.1.0"])
def test_its_database_opens(release, pullcord, sandbox, cluster):
    facts = json.loads((RELEASES / f"{release}.json").read_text())
    execute(pullcord, (RELEASES / f"{release}.sql").read_text())
    # It stays, empty: its name is fixed, and one that is being deleted could not be made again.
    kubectl = Kubectl(sandbox, facts["namespace"])
    kubectl(
        "apply",
        "-f-",
        input={"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": facts["namespace"]}},
    )
    kubectl("wait", "--for=create", "serviceaccount/default")
    settings = {"PULLCORD_SECRET_KEY": SECRET_KEY, "PULLCORD_AUDIT_RETENTION": "876000h"}
    process = pullcord.start("serve", "--port", "0", **settings)
    url = process.wait_for_output(r"pullcord is at (\S+)")[1]
    headers = {"Authorization": f"Bearer {facts['token']}"}

    with httpx.Client(base_url=f"{url}/api/v1/", headers=headers, timeout=90, trust_env=False) as http:
        for route, then in facts["replies"].items():
            assert list(differences(then, http.get(route).json(), route)) == []

        move_to_this_cluster(pullcord, facts["active"], cluster)
        active = Run(SimpleNamespace(http=http, process=process), facts["active"])
        assert active.post(f"nodes/{active.node('gate')['id']}/approve").is_success
        assert active.ends("Succeeded").node("work")["phase"] == "Succeeded"

    with httpx.Client(base_url=url, timeout=90, trust_env=False) as browser:
        browser.get("/")
        csrf = {"X-CSRFToken": browser.cookies["pullcord_csrf"]}
        assert browser.post("/api/v1/login", json=USER, headers=csrf).is_success
        assert browser.get(f"/api/v1/runs/{active.id}").json()["phase"] == "Succeeded"
    assert "Traceback" not in process.stderr

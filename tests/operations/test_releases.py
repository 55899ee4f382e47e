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


def as_far_as(now, then):
    """What is said now, without the fields that later releases have added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_far_as(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_far_as, now, then))
    return now


def restore(pullcord, dump, active_run, cluster_id):
    """The recording's cluster is gone. Only the active run moves to this one, so the rest stays as it was."""
    pullcord.home.mkdir()
    with closing(sqlite3.connect(pullcord.home / "pullcord.sqlite3")) as database, database:
        database.executescript(dump)
        moved = (cluster_id, active_run.replace("-", ""))
        database.execute("UPDATE workflows_app_run SET cluster = ? WHERE id = ?", moved)
        database.execute("UPDATE workflows_app_resourcetracker SET cluster = ? WHERE run_id = ?", moved)


@pytest.mark.parametrize("release", ["0.1.0"])
def test_its_database_opens(release, pullcord, sandbox, cluster):
    facts = json.loads((RELEASES / f"{release}.json").read_text())
    restore(pullcord, (RELEASES / f"{release}.sql").read_text(), facts["active"], discovery.identity(cluster))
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
            assert as_far_as(http.get(route).json(), then) == then, route

        active = Run(SimpleNamespace(http=http, process=process), facts["active"])
        assert active.post(f"nodes/{active.node('gate')['id']}/approve").is_success
        assert active.ends("Succeeded").node("work")["phase"] == "Succeeded"

    with httpx.Client(base_url=url, timeout=90, trust_env=False) as browser:
        browser.get("/")
        csrf = {"X-CSRFToken": browser.cookies["pullcord_csrf"]}
        assert browser.post("/api/v1/login", json=USER, headers=csrf).is_success
        assert len(browser.get("/api/v1/runs").json()["results"]) == len(facts["replies"]["runs"]["results"])
    assert "Traceback" not in process.stderr

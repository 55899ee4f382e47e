import json
import os
import shutil
import subprocess

import pytest

from tests.support.product import ROOT
from tests.support.renderers import compose_program

GIVEN = {"POSTGRES_PASSWORD": "p@ss/word", "PULLCORD_SECRET_KEY": "key", "KUBECONFIG_FILE": "/kubeconfig"}


@pytest.fixture
def config(tmp_path):
    # A copy, away from a developer's own .env.
    file = shutil.copy(ROOT / "deploy/compose.yaml", tmp_path)
    command = [compose_program(), "--file", file, "config", "--format", "json"]
    plain = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    return lambda given: subprocess.run(command, env=plain | given, capture_output=True, text=True)


def test_every_role_shares_one_key_and_waits_for_the_migration(config):
    done = config(GIVEN)

    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    for name in ("web", "worker", "watcher"):
        role = services[name]
        assert (role["command"][0], role["image"]) == (name, services["migrate"]["image"])
        assert role["environment"]["PULLCORD_SECRET_KEY"] == "key"
        assert role["environment"]["PGPASSWORD"] == services["postgres"]["environment"]["POSTGRES_PASSWORD"]
        assert role["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
    published = [(name, port["host_ip"]) for name in services for port in services[name].get("ports", [])]
    assert published == [("web", "127.0.0.1")]


@pytest.mark.parametrize("missing", GIVEN)
def test_no_credential_has_a_default(config, missing):
    done = config({name: value for name, value in GIVEN.items() if name != missing})

    assert done.returncode != 0
    assert missing in done.stderr

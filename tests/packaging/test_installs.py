"""pullcord as its users install it: in an environment of its own, used from outside the checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.product import ROOT
from tests.support.waiting import wait_for
from tests.support.wheel import UV, from_a_wheel, run
from workflows_app.sandbox.real.stand_ins import load_stand_ins


def from_git(python, folder):
    # uv only saves pip the time of fetching the dependencies.
    run(*UV, "pip", "install", "--python", python, "--requirements", "requirements.txt")
    head = run("git", "rev-parse", "HEAD").strip()
    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "install", "--no-cache-dir", f"git+{ROOT.as_uri()}@{head}", cwd=folder)


def assert_serves_the_dashboard(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
        page = http.get("/")
        assert page.status_code == 200, page.text
        assets = set(re.findall(r'(?:src|href)="(/[^"]+)"', page.text))
        assert {".js", ".css"} <= {Path(asset).suffix for asset in assets}
        for asset in assets:
            reply = http.get(asset)
            assert reply.status_code == 200, asset
            assert reply.content
            assert "html" not in reply.headers["content-type"]


def installed(install, sandbox, folder):
    """Its environment, and the options for a command that knows nothing of the checkout."""
    run(sys.executable, "-m", "venv", "--without-pip", venv := folder / "venv")
    install(venv / "bin/python", folder)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    settings = {"KUBECONFIG": str(sandbox.kubeconfig), "PULLCORD_HOME": str(folder / "home")}
    return venv, {"cwd": folder, "env": inherited | settings}


@pytest.mark.undisturbed
@pytest.mark.parametrize("install", [from_a_wheel, pytest.param(from_git, marks=pytest.mark.long)])
def test_an_installation_runs_an_example_and_serves_the_dashboard(install, sandbox, namespace, tmp_path):
    venv, outside = installed(install, sandbox, tmp_path)
    (example,) = venv.glob("lib/*/site-packages/workflows_app/examples/hello.yaml")
    pullcord, output = venv / "bin/pullcord", tmp_path / "serve.log"

    # The production roles load these by name, and the tests' own tools would hide what they lack.
    run(venv / "bin/python", "-c", "import channels_redis.pubsub, kombu.transport.redis, psycopg", **outside)

    run(venv / "bin/python", "-c", "import pullcord.plugins", **outside)
    for shipped in ("pullcord/py.typed", "pytest_pullcord/__init__.py"):
        assert list(venv.glob(f"lib/*/site-packages/{shipped}"))

    result = json.loads(run(pullcord, "run", example, "-n", namespace, "-o", "json", **outside))
    assert (result["phase"], result["receipt"]["verified"]) == ("Succeeded", True)
    assert [entry["outcome"] for entry in result["receipt"]["entries"]] == ["deleted"] * 3

    with (
        output.open("w") as log,
        subprocess.Popen([pullcord, "serve", "--port", "0"], stdout=log, stderr=log, **outside) as server,
    ):

        def address():
            assert server.poll() is None, output.read_text()
            return re.search(r"pullcord is at (\S+)\n", output.read_text())

        try:
            assert_serves_the_dashboard(wait_for(address, 90, what="the server")[1])
        finally:
            server.kill()


@pytest.mark.real
@pytest.mark.long
@pytest.mark.parametrize("install", [from_a_wheel, from_git])
def test_an_installation_explores_the_demo_shop(install, sandbox, tmp_path):
    load_stand_ins(sandbox, ["nginx", "redis", "postgres", "grafana/k6"])
    venv, outside = installed(install, sandbox, tmp_path)
    (shop,) = venv.glob("lib/*/site-packages/workflows_app/examples/shop")
    command = [venv / "bin/pullcord", "explore", "-f", shop, "--url", "http://shop/checkout", "--rate=10"]
    command += ["--skip=redis", "--skip=postgres", "--budget=2m", "--out=findings", "-o", "json"]

    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **outside)

    assert done.returncode == 1, done.stderr
    assert "payments" in [finding["workload"] for finding in json.loads(done.stdout)["findings"]]
    assert "single-point-of-failure" in (tmp_path / "findings/report.html").read_text()

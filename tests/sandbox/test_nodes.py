import subprocess
import sys

import pytest

from workflows_app.sandbox import packages
from workflows_app.sandbox.errors import SandboxError
from workflows_app.sandbox.nodes import choose_node, requested_node


@pytest.fixture
def bare_machine(monkeypatch):
    monkeypatch.setitem(packages.DEBIAN_PACKAGES, "some-package", "a-program-that-nobody-has")
    monkeypatch.delenv("CI", raising=False)


def test_the_option_overrides_the_setting(monkeypatch):
    assert requested_node(None) is None
    monkeypatch.setenv("PULLCORD_SANDBOX_NODE", "real")
    assert [requested_node(option) for option in (None, "simulated", "auto")] == ["real", "simulated", None]
    with pytest.raises(SandboxError, match="Choose auto, real or simulated"):
        requested_node("fake")


def test_auto_falls_back_and_says_so_in_one_line(bare_machine, capsys):
    assert choose_node(None) == "simulated"
    [line] = capsys.readouterr().err.splitlines()
    assert ("some-package" if sys.platform == "linux" else "Linux") in line


def test_neither_a_pipeline_nor_a_request_for_the_real_node_falls_back(bare_machine, monkeypatch):
    with pytest.raises(SandboxError, match="--node simulated"):
        choose_node("real")
    monkeypatch.setenv("CI", "true")
    with pytest.raises(SandboxError, match="--node simulated"):
        choose_node(None)
    assert choose_node("simulated") == "simulated"


def test_the_package_list_is_printed_for_apt():
    printed = subprocess.check_output([sys.executable, "-m", "workflows_app.sandbox.packages"], text=True)
    assert {"containerd", "busybox-static"} <= set(printed.split())

"""Builds pullcord's wheel, and installs it."""

import shutil
import subprocess
import sys

from tests.support.product import ROOT

UV = [sys.executable, "-m", "uv"]


def run(*command, cwd=ROOT, **options):
    __tracebackhide__ = True
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_wheel(folder):
    # Built in a copy, as the build replaces the dashboard that other tests are serving.
    source = folder / "source"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    if (ROOT / "frontend/node_modules").is_dir():
        (source / "frontend/node_modules").symlink_to(ROOT / "frontend/node_modules")
    run(*UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder / "dist", source)
    shutil.rmtree(source)
    (wheel,) = (folder / "dist").glob("*.whl")
    return wheel


def from_a_wheel(python, folder):
    # The pins only choose versions here: what is installed is what the wheel asks for.
    run(*UV, "pip", "install", "--python", python, "--constraints", "requirements.txt", build_wheel(folder))

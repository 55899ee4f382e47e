"""Runs every benchmark, or those named, on one sandbox."""

import argparse
import os
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

from workflows_app.sandbox.control import Sandbox

FOLDER = Path(__file__).parent
_PERSONAL_SETTINGS = ("PULLCORD_", "DATABASE_URL", "REDIS_URL", "PYTHONDONTWRITEBYTECODE")


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules([str(FOLDER)]) if not module.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"from {', '.join(known)}")
    parser.add_argument("--node", choices=["simulated", "real"], default="simulated")
    asked = parser.parse_args()
    if unknown := [name for name in asked.names if name not in known]:
        parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(known)}")

    with tempfile.TemporaryDirectory(prefix="pullcord-bench-") as folder:
        sandbox = Sandbox(Path(os.environ.get("PULLCORD_TEST_SANDBOX") or folder))
        with sandbox.session(sandbox.node or asked.node):
            print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, {sandbox.node} node", flush=True)
            return max(_run(name, sandbox) for name in asked.names or known)


def _run(name: str, sandbox: Sandbox) -> bool:
    """Whether it failed."""
    print(f"\n== {name}", flush=True)
    environment = {key: value for key, value in os.environ.items() if not key.startswith(_PERSONAL_SETTINGS)}
    environment |= {"KUBECONFIG": str(sandbox.kubeconfig), "PULLCORD_TEST_SANDBOX": str(sandbox.home)}
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    return subprocess.run(command, env=environment, cwd=FOLDER.parent).returncode != 0


if __name__ == "__main__":
    sys.exit(main())

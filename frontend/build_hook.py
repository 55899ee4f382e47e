"""Puts the dashboard and the examples into every wheel."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildDashboard(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        # The image's build has no front-end sources here: an earlier stage has built them.
        if (root / "frontend" / "package.json").exists():
            _build(root / "frontend")
        if not (root / "workflows_app" / "dashboard" / "index.html").exists():
            raise RuntimeError("The dashboard is missing from workflows_app/dashboard.")
        build_data["force_include"]["examples"] = "workflows_app/examples"


def _build(frontend: Path) -> None:
    if (npm := shutil.which("npm")) is None:
        raise RuntimeError("Building pullcord's dashboard needs Node.js 20 or later, with npm on PATH.")
    if not (frontend / "node_modules").is_dir():
        subprocess.run([npm, "ci", "--include=dev", "--no-audit", "--no-fund"], cwd=frontend, check=True)
    subprocess.run([npm, "run", "build"], cwd=frontend, check=True)

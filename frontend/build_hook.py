"""Builds the dashboard into every wheel."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildDashboard(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            build_data["force_include_editable"] = {}
            return
        npm, frontend = shutil.which("npm"), Path(self.root) / "frontend"
        if npm is None:
            raise RuntimeError("Building pullcord's dashboard needs Node.js 20 or later, with npm on PATH.")
        if not (frontend / "node_modules").is_dir():
            subprocess.run([npm, "ci", "--no-audit", "--no-fund"], cwd=frontend, check=True)
        subprocess.run([npm, "run", "build"], cwd=frontend, check=True)

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.manual.pages import ROOT


@pytest.fixture
def shell(pullcord, sandbox, namespace):
    """Runs a script as in a clone. A command marked `# fails` must exit with 1, and any other with 0."""
    (pullcord.folder / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}:{sandbox.kubectl.parent}:{os.environ['PATH']}"
    settings = {"PATH": path, "PYTHONPATH": str(ROOT), "PULLCORD_DEFAULT_NAMESPACE": namespace}
    settings |= {"NO_PROXY": "127.0.0.1", **sandbox.kubectl_environment}

    def run(script, timeout=180):
        script = re.sub(r" +# fails.*", " && exit 9 || [ $? = 1 ]", script)
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=pullcord.folder,
            env=os.environ | pullcord.settings | settings,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout

    return run

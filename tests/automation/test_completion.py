import os
import subprocess
import sys

from tests.support.product import ROOT

SESSION = """
source <(pullcord --show-completion; true)
offer() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _pullcord_completion pullcord; echo "${COMPREPLY[*]}"; }
offer pullcord comp
offer pullcord workflow r
offer pullcord run file.yaml --ju
"""


def test_bash_completes_commands_and_options(tmp_path):
    program = tmp_path / "pullcord"
    program.write_text(f"#!{sys.executable}\nfrom workflows_app.cli.main import main\nmain()\n")
    program.chmod(0o755)
    environment = {
        **os.environ,
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
    }

    done = subprocess.run(["bash", "--norc", "-c", SESSION], env=environment, capture_output=True, text=True)

    assert done.stdout.splitlines() == ["compare", "run rollback", "--junit"], done.stderr

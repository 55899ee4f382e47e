"""What `serve --demo` starts."""

from pathlib import Path

from workflows_app.cli.files import load_file
from workflows_app.services import submit

_PACKAGE = Path(__file__).parent.parent
# In a wheel the examples are inside the package; in a checkout, beside it.
EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent / "examples"
# Each means the same on real and on simulated nodes. The last is listed first.
SHOWN = ("hello.yaml", "self-healing.yaml", "soak.yaml")


def start_examples() -> None:
    for name in SHOWN:
        submit.submit(load_file(str(EXAMPLES / name)), {}, None, by="demo")

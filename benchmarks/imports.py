"""What an installed wheel costs: `import pullcord`, and a pytest run that does not use the plug-in."""

import os
import resource
import sys
import tempfile
from pathlib import Path

from benchmarks._figures import excess, rounds, show
from tests.support.wheel import UV, build_wheel, run


def environment_with(folder, *packages):
    """pullcord's own dependencies are left out: neither figure may need them."""
    python = folder / "bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    install = [*UV, "pip", "install", "--python", python, "--compile-bytecode"]
    run(*install, "--constraints", "requirements-dev.txt", "pytest")
    for package in packages:
        run(*install, "--no-deps", package)
    return python


def processor_seconds():
    """Of the children that have ended. They wait for nothing, so on a quiet machine this is their time."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def extra_milliseconds(folder, command, baseline):
    """In turns, so that both meet the same machine."""
    settings = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    seconds = [], []
    for _ in [None, *rounds(20)]:
        for each, taken in zip((command, baseline), seconds, strict=True):
            before = processor_seconds()
            run(*each, cwd=folder, env=settings)
            taken.append(processor_seconds() - before)
    return [1000 * more for more in excess(*seconds)[1:]]  # the first may have compiled the source


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plain, python = (
            environment_with(folder / "plain"),
            environment_with(folder / "ours", build_wheel(folder)),
        )
        (folder / "test_nothing.py").write_text("def test_nothing():\n    pass\n")
        importing = extra_milliseconds(folder, [python, "-c", "import pullcord"], [python, "-c", "pass"])
        show("import pullcord", importing, "ms more", at_most=100)
        tests = ["-m", "pytest", "test_nothing.py"]
        testing = extra_milliseconds(folder, [python, *tests], [plain, *tests])
        show("pytest, with pullcord installed and unused", testing, "ms more", at_most=50)


if __name__ == "__main__":
    main()

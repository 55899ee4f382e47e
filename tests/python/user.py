"""Somebody's own project, whose Python programs are started from scratch."""

import os
import subprocess
import sys
import textwrap

from tests.manual.pages import ROOT, blocks
from tests.support.product import Process, Pullcord

# The checkout may be installed without its entry points. The test of the wheel covers those.
PYTEST = ["-m", "pytest", "-p", "pytest_pullcord", "-p", "no:cacheprovider"]


class Program(Process):
    def __init__(self, command, environment, stem):
        self._folder = stem.parent
        super().__init__(None, command, environment, stem)

    def launch(self, module, command, environment, folder, outputs):
        with outputs[0].open("wb") as stdout, outputs[1].open("wb") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            return subprocess.Popen(
                command, env=environment, cwd=self._folder, start_new_session=True, **streams
            )

    def signal_its_group(self, number):
        """As a terminal or a pipeline's runner does."""
        os.killpg(self.popen.pid, number)

    def succeeds(self, timeout=240):
        assert self.wait(timeout).code == 0, self.stdout + self.stderr
        return self


class User(Pullcord):
    def __init__(self, folder, kubeconfig, **settings):
        checkout = {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "NO_PROXY": "127.0.0.1"}
        super().__init__(folder, kubeconfig, **checkout | settings)
        self.interpreter = sys.executable

    def write(self, name, source):
        (self.folder / name).write_text(textwrap.dedent(source))
        return name

    def python(self, *arguments, **settings):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        environment = {**inherited, **self.settings, "PYTHONUNBUFFERED": "1", **settings}
        stem = self.folder / f"process-{len(self._processes)}"
        self._processes.append(Program([self.interpreter, *map(str, arguments)], environment, stem))
        return self._processes[-1]

    def script(self, source, **settings):
        return self.python(self.write(f"script_{len(self._processes)}.py", source), **settings)


def through(server):
    return {"PULLCORD_URL": server.url, "PULLCORD_TOKEN": server.token}


def examples_in(page):
    return [source for _, source in blocks(ROOT / "docs" / page, "python")]

"""Starts `python -m MODULE` as a fork of an interpreter that has done the imports.

The suite starts several hundred commands, and imports were half of their time. Each is still a process of its
own. The tests of the installations, the manual and the demo start theirs from scratch.
"""

import multiprocessing.connection
import os
import runpy
import signal
import subprocess
import sys
import threading

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.support.preloaded", __name__])
_reading_exit_codes = threading.Lock()  # each can be read only once, and a start reads them all


def _become(module, arguments, environment, folder, outputs):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in zip((1, 2), outputs, strict=True):
        os.dup2(os.open(path, os.O_WRONLY), descriptor)
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__")


class Fork:
    """What the tests use of `subprocess.Popen`."""

    def __init__(self, module, arguments, environment, folder, outputs):
        command = (module, arguments, environment, folder, outputs)
        self._process = _forks.Process(target=_become, args=command, daemon=True)
        with _reading_exit_codes:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _reading_exit_codes:
            return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        multiprocessing.connection.wait([self._process.sentinel], timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.pid, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

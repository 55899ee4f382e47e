"""Starts, finds and stops the sandbox of one pullcord home."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from workflows_app.sandbox import locks
from workflows_app.sandbox.errors import SandboxError
from workflows_app.sandbox.nodes import Node, choose_node, requested_node
from workflows_app.sandbox.processes import python_module, sandbox_environment
from workflows_app.sandbox.programs import ensure_programs
from workflows_app.sandbox.state import State

STOP_TIMEOUT = 40


class Sandbox:
    def __init__(self, home: Path) -> None:
        self.home = home.resolve()
        self._state = State(self.home / "sandbox")
        self.kubeconfig = self._state.kubeconfig

    @property
    def kubectl(self) -> Path:
        return ensure_programs() / "kubectl"

    @property
    def kubectl_environment(self) -> dict[str, str]:
        """Points kubectl at the sandbox, and away from the user's own files."""
        return {"KUBECONFIG": str(self.kubeconfig), "KUBECACHEDIR": str(self._state.folder / "kubectl-cache")}

    @property
    def node(self) -> Node | None:
        """None while the sandbox is down."""
        return self._state.running_node()

    def is_up(self) -> bool:
        return self.node is not None

    def up(self, node: str | None = None) -> None:
        """Returns when the sandbox is ready. It stays until `down`."""
        with self._control(), self._join(node):
            self._state.kept.touch()

    def down(self) -> None:
        with self._control():
            self._stop()

    @contextmanager
    def session(self, node: str | None = None) -> Iterator[Self]:
        """Uses the sandbox that is up, or starts one that ends with its last user, even a killed one."""
        with self._control():
            membership = self._join(node)
        try:
            yield self
        finally:
            with membership, self._control():
                membership.close()
                if self._state.is_abandoned():
                    self._stop()

    def _control(self) -> BinaryIO:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            return locks.hold(self._state.control_lock)
        except OSError as error:
            raise SandboxError(
                f"Cannot write to {self.home}: {error.strerror}. Set PULLCORD_HOME to a folder of yours."
            ) from error

    def _join(self, node: str | None) -> BinaryIO:
        requested = requested_node(node)
        if running := self.node:
            if requested not in (None, running):
                raise SandboxError(
                    f"The sandbox is up with the {running} node, not the {requested} one. "
                    "Run `pullcord sandbox down` first."
                )
            return locks.hold(self._state.users_lock, shared=True)

        chosen, programs = choose_node(requested), ensure_programs()
        self._stop()  # whatever a crash or a reboot left
        self._state.folder.mkdir(mode=0o700)
        membership = locks.hold(self._state.users_lock, shared=True)
        try:
            self._start(chosen, programs)
        except BaseException:
            membership.close()
            raise
        return membership

    def _start(self, node: Node, programs: Path) -> None:
        log = self._state.log("supervisor")
        log.parent.mkdir()
        with log.open("ab") as output:
            # In a session of its own, Ctrl-C does not reach it: a run still needs its cluster to clean up.
            supervisor = subprocess.Popen(
                python_module("supervisor", node, programs),
                cwd=self._state.folder,
                env=sandbox_environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            while not self.is_up() and supervisor.poll() is None:
                time.sleep(0.02)
        except BaseException:
            supervisor.terminate()
            supervisor.wait()
            self._stop()
            raise
        if supervisor.returncode is not None:
            remedy = (
                " The simulated node needs no privileges: try --node simulated." if node == "real" else ""
            )
            reason = self._state.log_tail("supervisor", 12) if log.exists() else "It was stopped."
            raise SandboxError(f"The sandbox did not start. {reason}\nIts logs are in {log.parent}.{remedy}")
        threading.Thread(target=supervisor.wait, name="sandbox-reaper", daemon=True).start()

    def _stop(self) -> None:
        folder, lock = self._state.folder, self._state.supervisor_lock
        if folder.exists() and not self._state.users_lock.exists() and any(folder.iterdir()):
            raise SandboxError(f"{folder} is not a sandbox. Move it, or set PULLCORD_HOME to another folder.")
        with suppress(FileNotFoundError), lock.open("rb") as file:
            for ending in (signal.SIGTERM, signal.SIGKILL):
                # The id is only trusted while the lock is held: after a reboot it is somebody else's.
                if locks.is_taken(file):
                    with suppress(ProcessLookupError):
                        os.kill(int(lock.read_text()), ending)
                deadline = time.monotonic() + STOP_TIMEOUT
                while locks.is_taken(file) and time.monotonic() < deadline:
                    time.sleep(0.02)
        self._state.remove()

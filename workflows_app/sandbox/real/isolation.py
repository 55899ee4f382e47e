"""Furnishes the node's private mount and network namespaces. Nothing done here shows on the host."""

import os
import socket
import subprocess
from pathlib import Path

from workflows_app.sandbox.control_plane import NODE_IP, SERVICE_NETWORK
from workflows_app.sandbox.errors import SandboxError

NODE_NAME = "node-1"
# Short, so that the socket files below it fit the limit on their paths wherever the home is.
STATE = Path("/run/sandbox")
PROGRAMS = Path("/run/programs")

_MACHINE_WIDE_SETTINGS = (
    "vm/overcommit_memory",
    "vm/panic_on_oom",
    "kernel/panic",
    "kernel/panic_on_oops",
    "kernel/keys/root_maxkeys",
    "kernel/keys/root_maxbytes",
)


def isolate(state: Path, programs: Path) -> None:
    if os.getpid() != 1:
        raise SandboxError("The real node only starts in namespaces of its own. Use `pullcord sandbox up`.")
    _isolate_files(state, programs)
    socket.sethostname(NODE_NAME)
    _run("ip", "link", "set", "lo", "up")
    _run("ip", "link", "add", "node0", "type", "bridge")
    _run("ip", "address", "add", f"{NODE_IP}/24", "dev", "node0")
    _run("ip", "link", "set", "node0", "up")
    _run("ip", "route", "add", SERVICE_NETWORK, "dev", "node0")
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")


def _isolate_files(state: Path, programs: Path) -> None:
    # Opened first, as they may lie under a folder that is about to be covered.
    sources = {STATE: os.open(state, os.O_RDONLY), PROGRAMS: os.open(programs, os.O_RDONLY)}
    for folder in ("/run", "/var/log", "/var/lib"):
        _run("mount", "-t", "tmpfs", "sandbox", folder)
    for target, descriptor in sources.items():
        target.mkdir()
        _run("mount", "--no-canonicalize", "--bind", f"/proc/1/fd/{descriptor}", str(target))
        os.close(descriptor)
    _run("mount", "--make-rshared", "/")
    os.chdir(STATE)
    # The kubelet sets these for the whole machine; it gets copies to write to.
    for name in _MACHINE_WIDE_SETTINGS:
        setting, copy = Path("/proc/sys", name), Path("/run", name.replace("/", "."))
        if setting.exists():
            copy.write_text(setting.read_text())
            _run("mount", "--bind", str(copy), str(setting))


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SandboxError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")

"""The first process of the real node's namespaces. When it exits, the kernel ends all the others."""

import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

from workflows_app.core.faults.image import HAS_FAULT_IMAGE
from workflows_app.sandbox.control_plane import KUBECONFIG, NODE_IP, start_api_server, start_controllers
from workflows_app.sandbox.errors import SandboxError
from workflows_app.sandbox.probe import Probe
from workflows_app.sandbox.processes import Processes
from workflows_app.sandbox.real.configuration import POD_NETWORK, write_configuration
from workflows_app.sandbox.real.images import node_images, write_archive
from workflows_app.sandbox.real.isolation import PROGRAMS, STATE, isolate
from workflows_app.sandbox.real.relay import relay
from workflows_app.sandbox.state import State


def main(programs: Path, listener: socket.socket, cgroup: str) -> None:
    threading.Thread(target=_exit_with_supervisor, daemon=True).start()
    isolate(Path.cwd(), programs)
    threading.Thread(target=relay, args=[listener], daemon=True).start()
    state = State(STATE)
    processes = Processes(state)
    start_api_server(processes, PROGRAMS, listener.getsockname()[1], "real")

    write_configuration(cgroup)
    processes.start("containerd", ["containerd", "--config=containerd.toml"])
    write_archive(node_images(), STATE / "images.tar")
    processes.wait_until(Path("/run/containerd/containerd.sock").exists, "containerd")
    _import_images()

    start_controllers(processes, PROGRAMS, Probe(state))
    kubelet = ["--config=kubelet.json", f"--root-dir={STATE}/kubelet", f"--node-ip={NODE_IP}"]
    kubelet.append(f"--node-labels={HAS_FAULT_IMAGE}=true")
    processes.start("kubelet", [PROGRAMS / "kubelet", KUBECONFIG, *kubelet])
    services = ["--proxy-mode=iptables", f"--cluster-cidr={POD_NETWORK}", "--conntrack-max-per-core=0"]
    processes.start(
        "kube-proxy", [PROGRAMS / "kube-proxy", KUBECONFIG, *services, "--iptables-min-sync-period=0"]
    )
    processes.start("coredns", [PROGRAMS / "coredns", "-conf", "Corefile"])
    processes.supervise()


def _import_images() -> None:
    done = subprocess.run(
        ["ctr", "-n", "k8s.io", "images", "import", "images.tar"], capture_output=True, text=True
    )
    if done.returncode:
        raise SandboxError(f"containerd did not take the node's images: {done.stderr.strip()}")


def _exit_with_supervisor() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])), sys.argv[3])
    except SandboxError as error:
        sys.exit(str(error))

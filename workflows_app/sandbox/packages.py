"""The Debian packages that the real node needs. Run as a module, it prints them."""

import os
import shutil
from pathlib import Path

CNI_FOLDERS = (Path("/usr/lib/cni"), Path("/opt/cni/bin"), Path("/usr/libexec/cni"))
DEBIAN_PACKAGES = {
    "containerd": "containerd",
    "runc": "runc",
    "containernetworking-plugins": "host-local",
    "busybox-static": "busybox",
    "iproute2": "ip",
    "iptables": "iptables",
    "conntrack": "conntrack",
    "stress-ng": "stress-ng",
    "util-linux": "unshare",
}


def system_path() -> str:
    return os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def locate(program: str) -> Path | None:
    found = shutil.which(program, path=os.pathsep.join([system_path(), *map(str, CNI_FOLDERS)]))
    return Path(found) if found else None


def missing_packages() -> list[str]:
    missing = [package for package, program in DEBIAN_PACKAGES.items() if not locate(program)]
    # The busybox package has the same program, linked against libraries that the image lacks.
    if (busybox := locate("busybox")) and b"/ld-" in busybox.read_bytes()[:4096]:
        missing.append("busybox-static")
    return missing


if __name__ == "__main__":
    print(*DEBIAN_PACKAGES)

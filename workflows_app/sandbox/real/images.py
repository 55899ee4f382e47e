"""Builds the node's images from programs on the host, since it has no registry in reach."""

import hashlib
import io
import json
import platform
import re
import subprocess
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from workflows_app.core.faults.image import SANDBOX_FAULT_IMAGE
from workflows_app.sandbox.errors import SandboxError
from workflows_app.sandbox.packages import locate

PAUSE_IMAGE = "localhost/pause:1"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_FAULT_PROGRAMS = ("iptables", "ip6tables", "tc", "getent", "stress-ng")
# iptables loads these by name, so ldd does not list them.
_IPTABLES_EXTENSIONS = ("libxt_standard.so", "libxt_statistic.so")


@dataclass(frozen=True, slots=True)
class Image:
    tags: Sequence[str]
    layers: Sequence[bytes]
    command: Sequence[str]
    environment: Sequence[str] = ("PATH=/bin",)


def node_images() -> list[Image]:
    busybox = _busybox_layer()
    return [
        Image(["busybox:1.36", "busybox:latest"], [busybox], ["sh"]),
        Image([PAUSE_IMAGE], [busybox], ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]),
        Image([SANDBOX_FAULT_IMAGE], [busybox, _fault_layer()], ["sh"], ["PATH=/usr/sbin:/bin"]),
    ]


def write_archive(images: Sequence[Image], path: Path) -> None:
    """In the format of `docker save`."""
    files: dict[str, bytes] = {}

    def store(content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        files[digest] = content
        return digest

    manifest = []
    for image in images:
        layers = [store(layer) for layer in image.layers]
        config = {
            "architecture": _ARCHITECTURES.get(platform.machine(), platform.machine()),
            "os": "linux",
            "config": {"Env": image.environment, "Cmd": image.command},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{layer}" for layer in layers]},
        }
        manifest.append(
            {"Config": store(json.dumps(config).encode()), "RepoTags": image.tags, "Layers": layers}
        )
    files["manifest.json"] = json.dumps(manifest).encode()
    with tarfile.open(path, "w") as archive:
        for name, content in files.items():
            _add(archive, name, content=content)


def _busybox_layer() -> bytes:
    if (busybox := locate("busybox")) is None:
        raise SandboxError("The real node needs `apt-get install busybox-static`.")
    applets = set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        for folder in ("bin", "etc", "home", "root", "var", "var/www"):
            _add(archive, folder, kind=tarfile.DIRTYPE)
        _add(archive, "tmp", kind=tarfile.DIRTYPE, mode=0o1777)
        _add(
            archive,
            "etc/passwd",
            content=b"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/home:/bin/false\n",
        )
        _add(archive, "etc/group", content=b"root:x:0:\nnobody:x:65534:\n")
        _add(archive, "bin/busybox", content=busybox.read_bytes())
        for applet in sorted(applets):
            _add(archive, f"bin/{applet}", kind=tarfile.SYMTYPE, target="busybox")
    return layer.getvalue()


def _fault_layer() -> bytes:
    files = {f"/usr/sbin/{name}": path for name in _FAULT_PROGRAMS if (path := locate(name))}
    for extension in _IPTABLES_EXTENSIONS:
        for pattern in ("lib*/xtables", "lib/*/xtables"):
            files |= {str(path): path for path in Path("/usr").glob(f"{pattern}/{extension}")}
    linked = subprocess.run(["ldd", *files.values()], capture_output=True, text=True).stdout
    files |= {library: Path(library) for library in re.findall(r"(/\S+) \(0x", linked)}
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        for folder in sorted({parent for name in files for parent in Path(name).parents[:-1]}):
            _add(archive, str(folder)[1:], kind=tarfile.DIRTYPE)
        for name, path in files.items():
            _add(archive, name[1:], content=path.read_bytes())
    return layer.getvalue()


def _add(
    archive: tarfile.TarFile,
    name: str,
    *,
    kind: bytes = tarfile.REGTYPE,
    mode: int = 0o755,
    content: bytes = b"",
    target: str = "",
) -> None:
    entry = tarfile.TarInfo(name)
    entry.type, entry.mode, entry.size, entry.linkname = kind, mode, len(content), target
    archive.addfile(entry, io.BytesIO(content))

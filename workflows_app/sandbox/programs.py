"""Fetches the Kubernetes programs from conda-forge, once. Run as a module, it does so ahead of need."""

import asyncio
import sys
from pathlib import Path

import platformdirs

from workflows_app.sandbox import locks
from workflows_app.sandbox.errors import SandboxError

KUBERNETES_VERSION = "1.34"


def programs_folder() -> Path:
    return platformdirs.user_cache_path("pullcord") / f"kubernetes-{KUBERNETES_VERSION}" / "bin"


def ensure_programs() -> Path:
    prefix = programs_folder().parent
    complete = prefix / "complete"
    if not complete.exists():
        try:
            prefix.mkdir(parents=True, exist_ok=True)
            with locks.hold(prefix.parent / "fetch.lock"):
                if not complete.exists():
                    print(f"Fetching Kubernetes {KUBERNETES_VERSION} into {prefix}, once.", file=sys.stderr)
                    asyncio.run(_install(prefix))
                    complete.touch()
        except Exception as error:  # rattler's errors share no base class
            raise SandboxError(
                f"Cannot fetch Kubernetes from conda-forge into {prefix}: {error}\n"
                "Check the network, or set HTTPS_PROXY and SSL_CERT_FILE, and try again."
            ) from error
    return programs_folder()


async def _install(prefix: Path) -> None:
    import rattler

    specs = [f"kubernetes-server {KUBERNETES_VERSION}.*", f"kubernetes-client {KUBERNETES_VERSION}.*", "etcd"]
    if sys.platform == "linux":
        specs.append("coredns")
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    print(ensure_programs())

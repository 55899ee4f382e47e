"""Helm, kustomize, Compose and SeaweedFS from conda-forge, fetched once into the user's cache."""

import asyncio

import platformdirs
import rattler

from workflows_app.sandbox import locks


async def _install(prefix, specs):
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def _folder_with(name, *specs):
    prefix = platformdirs.user_cache_path("pullcord", ensure_exists=True) / name
    with locks.hold(prefix.with_suffix(".lock")):
        if not (prefix / "complete").exists():
            asyncio.run(_install(prefix, specs))
            (prefix / "complete").touch()
    return prefix / "bin"


def renderers_folder():
    return _folder_with("test-renderers", "kubernetes-helm", "kustomize")


def compose_program():
    return _folder_with("test-compose", "docker-compose") / "docker-compose"


def seaweedfs_program():
    return _folder_with("test-seaweedfs", "seaweedfs") / "weed"

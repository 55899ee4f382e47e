"""Helm and kustomize from conda-forge, fetched once into the user's cache."""

import asyncio

import platformdirs
import rattler

from workflows_app.sandbox import locks


async def _install(prefix):
    specs = ["kubernetes-helm", "kustomize"]
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def renderers_folder():
    prefix = platformdirs.user_cache_path("pullcord", ensure_exists=True) / "test-renderers"
    with locks.hold(prefix.with_suffix(".lock")):
        if not (prefix / "complete").exists():
            asyncio.run(_install(prefix))
            (prefix / "complete").touch()
    return prefix / "bin"

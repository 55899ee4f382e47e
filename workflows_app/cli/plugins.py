"""Finds the installed plug-ins, and adds what they bring to the registries."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from workflows_app.cli import terminal

if TYPE_CHECKING:
    from workflows_app.cluster.connection import Cluster
    from workflows_app.core.checkers.base import Check
    from workflows_app.core.faults.base import Fault
    from workflows_app.core.kube.objects import Json
    from workflows_app.core.language.importers.base import Importer
    from workflows_app.core.model.effects import Effect
    from workflows_app.core.probes.base import Probe
    from workflows_app.services.faults.injectors.injector import Injector

GROUP = "pullcord.plugins"


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """What an entry point of the group `pullcord.plugins` names."""

    probes: Mapping[str, type[Probe]] = field(default_factory=dict)
    """Each a `Schema`, by its `type`. Its body is in the field of that name in lower case."""
    effects: Mapping[type[Effect], Callable[[Cluster, Any], Json]] = field(default_factory=dict)
    """What a worker does for a probe's own effect. The result goes to the probe's `read`."""
    checkers: Mapping[tuple[str, str], Callable[[Json], Check]] = field(default_factory=dict)
    """By API group and kind."""
    faults: Mapping[type[Fault], type[Injector[Any]]] = field(default_factory=dict)
    """The injector's `kind` is the `templateType`, and with a small first letter the body's field."""
    importers: Sequence[Importer] = ()


def _add(plugin: Plugin) -> None:
    from workflows_app.core.checkers.registry import add_checker
    from workflows_app.core.language.importers.registry import register
    from workflows_app.core.templates.registry import add_fault_kind, add_probe
    from workflows_app.services.faults.injectors.registry import add_injectors

    for name, probe in plugin.probes.items():
        add_probe(name, probe)
    for (group, kind), checker in plugin.checkers.items():
        add_checker(group, kind, checker)
    for body, injector in plugin.faults.items():
        add_fault_kind(injector.kind, injector.kind[0].lower() + injector.kind[1:], body)
        add_injectors(injector)
    for importer in plugin.importers:
        register(importer)


def _complain(name: str, error: Exception) -> None:
    terminal.warn(f"The plug-in {name} cannot be used: {type(error).__name__}: {error}")


@cache
def load() -> dict[str, Plugin]:
    """A broken one must not keep anybody from aborting a run."""
    from importlib.metadata import entry_points

    loaded = {}
    for entry in entry_points(group=GROUP):
        try:
            if not isinstance(plugin := entry.load(), Plugin):
                raise TypeError(f"{entry.value} is not a pullcord.plugins.Plugin")
            _add(plugin)
            loaded[entry.name] = plugin
        except Exception as error:
            _complain(entry.name, error)
    return loaded


def _add_handler(effect: type[Effect], perform: Callable[[Cluster, Any], Json]) -> None:
    from workflows_app.services.handlers.registry import performs

    performs(effect)(lambda context, asked: perform(context.cluster, asked))


@cache
def add_handlers() -> None:
    """Apart from `load`, since handlers need Django, which `lint` and `sweep` do without."""
    from workflows_app.services.effects import load_all

    load_all()  # first, so that a plug-in cannot take one of their names
    for name, plugin in load().items():
        try:
            for effect, perform in plugin.effects.items():
                _add_handler(effect, perform)
        except Exception as error:
            _complain(name, error)

"""Finds the template that keeps each artifact that another mounts, and writes it into `from`."""

from collections.abc import Callable, Mapping, Sequence

from workflows_app.core.artifacts.fields import names_kept_by
from workflows_app.core.base.wording import did_you_mean, quoted
from workflows_app.core.expressions import has_placeholders
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.source.nodes import MapNode, Node
from workflows_app.core.language.source.problems import Report


def _only_keeper(name: str, kept: Mapping[str, list[str]]) -> str:
    keepers = [template for template, names in kept.items() if name in names]
    if has_placeholders(name):
        raise ValueError("its name is not known before the run, so name the template that keeps it in from")
    if not keepers:
        hint = did_you_mean(name, (each for names in kept.values() for each in names))
        raise ValueError(f"no step keeps an artifact {quoted(name)}{hint}")
    if len(keepers) > 1:
        several = f"{keepers[0]} and {keepers[1]}"
        raise ValueError(f"both {several} keep an artifact {quoted(name)}; name one of them in from")
    return keepers[0]


def _check_keeper(name: str, keeper: str, templates: Mapping[str, Json]) -> None:
    if keeper not in templates:
        raise ValueError(f"there is no step {quoted(keeper)}{did_you_mean(keeper, templates)}")
    kept = names_kept_by(templates[keeper])
    if name not in kept and not has_placeholders([name, templates[keeper].get("artifacts")]):
        raise ValueError(f"{keeper} keeps no artifact {quoted(name)}{did_you_mean(name, kept)}")


def resolve_mounts(steps: Sequence[tuple[Node, Json]], report: Report) -> None:
    """Among the templates that can run, each as its node and its source."""
    templates = {str(source.get("name")): source for _, source in steps}
    kept = {template: names for template, source in templates.items() if (names := names_kept_by(source))}
    for node, source in steps:
        for position, mount in enumerate(node.items_at("mountArtifacts")):
            name, keeper = mount.text_at("name"), mount.text_at("from")
            if not name or has_placeholders(keeper):
                continue
            try:
                keeper = source["mountArtifacts"][position]["from"] = keeper or _only_keeper(name, kept)
                _check_keeper(name, keeper, templates)
                if keeper == source.get("name"):
                    raise ValueError("a template cannot mount an artifact of its own")
            except ValueError as error:
                report.add(mount, str(error))


def mounting_their_own(copies: list[MapNode], renamed: Callable[[str, Node], str]) -> list[MapNode]:
    """The templates of one `use` mount each other's artifacts, and not those of another use."""

    def tied(mount: MapNode) -> MapNode:
        if (keeper := mount.text_at("from")) and not has_placeholders(keeper):
            return mount.updated(**{"from": renamed(keeper, mount)})
        keepers = [
            str(copy.text_at("name"))
            for copy in copies
            if any(each.text_at("name") == mount.text_at("name") for each in copy.items_at("artifacts"))
        ]
        return mount.updated(**{"from": keepers[0]}) if len(keepers) == 1 and not keeper else mount

    return [
        copy.replaced(
            {
                ("mountArtifacts", position): tied(mount)
                for position, mount in enumerate(copy.items_at("mountArtifacts"))
                if isinstance(mount, MapNode)
            }
        )
        for copy in copies
    ]

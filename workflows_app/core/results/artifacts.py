"""How a run's artifacts are shown, and laid out in a download."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from workflows_app.core.kube.objects import Json


def size_in_words(size: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1024
    return f"{size:.3g} GiB"


def state_of(file: Json) -> str:
    return f"not kept: {file['problem']}" if file["problem"] else size_in_words(file["size"])


def summary(files: list[Json]) -> str:
    kept = [each["size"] for each in files if not each["problem"]]
    lost = f"; {len(files) - len(kept):,} not kept" * (len(kept) < len(files))
    return f"{len(kept):,} file{'s' * (len(kept) != 1)}, {size_in_words(sum(kept))}{lost}"


def located(files: Iterable[Json]) -> Iterator[tuple[str, Json]]:
    """Each with its place in a download, STEP/NAME/PATH. Several uses of a step each have their node's id."""
    files, nodes = list(files), defaultdict(set)
    for each in files:
        nodes[each["step"]].add(each["node"])
    for each in files:
        use = str(each["node"]) if len(nodes[each["step"]]) > 1 else ""
        yield "/".join(filter(None, (each["step"], use, each["name"], each["path"]))), each

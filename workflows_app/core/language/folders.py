"""What a folder holds, going by the names in it."""

import errno
from collections.abc import Iterable

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
CHART = "Chart.yaml"
NO_MANIFESTS = "it has no .yaml, .yml or .json file with objects, and the folders inside it are not searched"


class IsFolder(OSError):
    """What a reader of files raises for a folder."""

    def __init__(self, files: Iterable[str] = ()) -> None:
        super().__init__(errno.EISDIR, "it is a directory; name the files in it")
        self.files = sorted(files)

    @property
    def renderer(self) -> str | None:
        """A kustomization may build on a chart in the same folder, but not the other way round."""
        if any(name in self.files for name in KUSTOMIZATIONS):
            return "kustomize"
        return "helm" if CHART in self.files else None

    @property
    def manifests(self) -> list[str]:
        """Those that kubectl would read, without the hidden ones that editors and archivers leave."""
        return [name for name in self.files if name.endswith((".yaml", ".yml", ".json")) and name[0] != "."]

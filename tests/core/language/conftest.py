from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def corpus():
    """Chaos Mesh's own examples and CRDs, which are not part of this repository."""
    folder = ROOT.parent / "shared/corpus/chaos-mesh"
    if not folder.is_dir():
        pytest.skip("no copy of Chaos Mesh's examples and CRDs at ../shared/corpus/chaos-mesh")
    return folder

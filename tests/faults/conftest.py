import gzip
import os
import subprocess

import pytest

from tests.faults.scene import Scene
from tests.support.product import ROOT

CORPUS = ROOT.parent / "shared/corpus/chaos-mesh"


@pytest.fixture
def scene(server, kubectl, namespace):
    return Scene(server, kubectl, namespace)


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("needs Chaos Mesh's CRDs and examples in ../shared/corpus/chaos-mesh")
    return CORPUS


@pytest.fixture(scope="module")
def crds(request, corpus, sandbox):
    """The real definitions of the kinds in the module's CRDS. With no controller, tests write the status."""

    def kubectl(*arguments, input=None):
        environment = os.environ | sandbox.kubectl_environment
        subprocess.run(
            [sandbox.kubectl, *arguments], env=environment, input=input, check=True, capture_output=True
        )

    names = [f"crd/{plural}.chaos-mesh.org" for plural in request.module.CRDS]
    for plural in request.module.CRDS:
        [path] = corpus.glob(f"crds/chaos-mesh.org_{plural}.yaml*")
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        kubectl("apply", "--server-side", "-f", "-", input=text)
    kubectl("wait", "--for=condition=Established", *names)
    yield
    kubectl("delete", "--timeout=60s", *names)

"""The example with which a page opens."""

import re

import pytest

from tests.manual.pages import ROOT, blocks
from tests.support.kube import leftovers
from tests.support.renderers import renderers_folder

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("language", "Succeeded"),
        ("templates", "Succeeded"),
        ("reuse", "lose-db"),
        ("cli", "hello +.*Succeeded"),
        ("ci", "^$"),
        ("cleanup", "deleted +Deployment"),
        ("keeper", "ConfigMap"),
        ("helm", "deploy +.*Deployment"),
        pytest.param("expressions", "(?s)complain.*Succeeded.*complain.*Skipped", marks=pytest.mark.real),
    ],
)
def test_it_runs_and_leaves_nothing(name, shown, shell, pullcord, kubectl):
    page = ROOT / f"docs/{name}.md"
    if saved := re.search(r"Save \w+ (?:one )?as `(.+?)`", page.read_text()):
        (pullcord.folder / saved[1]).write_text(next(blocks(page, "yaml"))[1])
    helm = f'PATH="{renderers_folder()}:$PATH"\n' if name == "helm" else ""

    printed = shell(helm + next(blocks(page, "sh"))[1], timeout=600)

    assert re.search(shown, printed), printed
    assert leftovers(kubectl) == []

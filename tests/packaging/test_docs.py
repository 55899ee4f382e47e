import re
import textwrap
from pathlib import Path

import pytest

from workflows_app.core.language.loader import load
from workflows_app.core.limits import Limits

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def complete_workflows():
    for page in PAGES:
        text = page.read_text()
        for block in re.finditer(r"(?ms)^ *```ya?ml\n(.*?)^ *```$", text):
            source = textwrap.dedent(block[1])
            if re.search(r"(?m)^apiVersion:", source):
                yield pytest.param(source, id=f"{page.name}:{text.count(chr(10), 0, block.start()) + 1}")


WORKFLOWS = list(complete_workflows())


def test_the_workflows_in_the_docs_are_found():
    assert {"language.md", "templates.md", "chaos-mesh.md"} <= {case.id.split(":")[0] for case in WORKFLOWS}


@pytest.mark.parametrize("source", WORKFLOWS)
def test_a_workflow_in_the_docs_lints(source):
    load(source, "the block", Limits(), lambda name: (ROOT / "examples" / name).read_bytes())

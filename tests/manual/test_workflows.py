import json
import re

import pytest
import yaml

from tests.manual.pages import PAGES, ROOT, blocks
from tests.support.jobs import group
from tests.support.workflows import workflow
from workflows_app.core.base.limits import Limits
from workflows_app.core.language.loader import load

WORKFLOWS = {
    place: source
    for page in PAGES
    for place, source in blocks(page, "yaml")
    if re.search(r"(?m)^apiVersion:", source)
}


def test_the_workflows_in_the_docs_are_found():
    assert {"language.md", "templates.md", "chaos-mesh.md"} <= {place.split(":")[0] for place in WORKFLOWS}


@pytest.mark.parametrize("place", WORKFLOWS)
def test_a_workflow_in_the_docs_lints(place):
    def read(name):
        return (ROOT / "examples" / name.removeprefix("examples/")).read_bytes()

    load(WORKFLOWS[place], "the block", Limits(), read)


def test_the_steps_that_the_docs_show_by_themselves_lint():
    sources = [source for page in PAGES for _, source in blocks(page, "yaml")]
    fragments = [fragment for source in sources for fragment in yaml.safe_load_all(source)]
    steps = [step for fragment in fragments if isinstance(fragment, list) for step in fragment]
    steps += [group("measured", 2, **fragment) for fragment in fragments if "metrics" in fragment]

    assert len(steps) >= 2
    for step in steps:
        parameters = [{"name": name, "default": "1"} for name in set(re.findall(r"params\.(\w+)", str(step)))]
        load(json.dumps(workflow(step, parameters=parameters)), "the block", Limits(), lambda name: b"")

from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from tests.core.language.samples import (
    EVERYTHING,
    TASK,
    workflow,
)
from workflows_app.core.language.json_schema import workflow_schema

EXAMPLES = sorted((Path(__file__).parents[3] / "examples").rglob("*.yaml"))


@pytest.fixture(scope="module")
def validator():
    schema = workflow_schema()
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_examples_are_valid(validator):
    for text in [EVERYTHING, *(path.read_text() for path in EXAMPLES)]:
        for document in yaml.safe_load_all(text):
            if document and document.get("apiVersion") == "pullcord.dev/v1":
                validator.validate(document)


@pytest.mark.parametrize(
    ("field", "valid"),
    [
        ("deadline: 1h30m", True),
        ("deadline: soon", False),
        ("dedline: 1s", False),
        ("retry: {limit: '${{ 1 }}'}", True),
        ("retry: {limit: some}", False),
        ("allowFailure: '${{ true }}'", True),
        ("background: '${{ true }}'", False),
        ("children: [main]", False),
    ],
)
def test_fields(validator, field, valid):
    assert validator.is_valid(yaml.safe_load(workflow(f"{TASK}, {field}"))) == valid


def test_fields_are_described_also_when_inherited(validator):
    definitions = validator.schema["$defs"]
    assert "candidates" in definitions["PodChaos"]["properties"]["selector"]["description"]
    assert definitions["PodChaosTemplate"]["properties"]["deadline"]["description"]

"""Nothing is dropped in silence: each field of a sample is changed in turn, and that must show."""

import re
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.convert.files import SAMPLES, Result, action, engine, scenario, service
from workflows_app.core.base.limits import Limits
from workflows_app.core.expressions import render
from workflows_app.core.language import converting
from workflows_app.core.language.source.problems import InvalidWorkflow

# These are read, but another value means the same: any version, a default that every use overrides,
# and a name that nothing is called by in the end.
NO_MATTER = re.compile(
    r"apiVersion$|inputs\.parameters\.(peers|from|pod)$|steps\.\d\.\d\.name$|artifacts\.0\.(name|path)$"
    r"|engineState$|appkind$|comparator\.type$|^metadata\.namespace$|data\.metadata\.generateName$|^spec\.actions\.7\.name$"
)


def places(text):
    """Each node of the text, with its path, and the lines on which it and what holds it begin."""

    def walk(node, path, lines):
        lines = (*lines, node.start_mark.line + 1)
        yield node, path[1:], lines
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                yield from walk(value, f"{path}.{key.value}", (*lines, key.start_mark.line + 1))
        elif isinstance(node, yaml.SequenceNode):
            for at, item in enumerate(node.value):
                yield from walk(item, f"{path}.{at}", lines)

    for root in yaml.compose_all(text, yaml.CBaseLoader):
        yield from walk(root, "", ())


def with_blocks_opened(text):
    """The same lines and columns, with each block of YAML as a mapping. `{{ }}` becomes text as long."""
    text = re.sub(r"(raw|data): \|", r"\1:  ", text)
    return re.sub(r"\{\{[^{}]*\}\}", lambda found: "_" * len(found[0]), text)


def outcome(text):
    """The workflow without its comments, and the notes."""
    try:
        result = Result(text)
    except InvalidWorkflow:
        return None, []
    return result.document, result.notes


def another(value):
    if value in ("true", "false"):
        return str(value == "false").lower()
    return (
        re.sub(r"\d+", lambda digits: str(int(digits[0]) * 2 + 1), value)
        if re.search(r"\d", value)
        else f"{value}x"
    )


def is_listed(path, lines, notes):
    """By a note on the field, or on one that holds it."""
    for note in notes:
        noted = re.sub(r"\[(\d+)\]|\['([^']*)'\]", lambda key: f".{key[1] or key[2]}", note.problem.path)
        if note.problem.line in lines and f"{path}.".startswith(f"{noted}.".lstrip(".")):
            return True
    return False


def silent_fields(text):
    before, notes = outcome(text)
    for node, path, lines in places(with_blocks_opened(text)):
        if not isinstance(node, yaml.ScalarNode) or not node.value or is_listed(path, lines, notes):
            continue
        start, end = node.start_mark.index + bool(node.style), node.end_mark.index - bool(node.style)
        after, later = outcome(text[:start] + another(text[start:end]) + text[end:])
        if (after, later) == (before, notes):
            yield path


@pytest.mark.parametrize("sample", SAMPLES)
def test_every_field_is_converted_or_listed_with_its_line(sample, monkeypatch):
    text = SAMPLES[sample].read_text()
    assert not Result(text).workflow.problems
    monkeypatch.setattr(converting, "load", lambda *_: None)  # linting each result would only take time

    assert [path for path in silent_fields(text) if not NO_MATTER.search(path)] == []


@pytest.mark.parametrize("sample", [pytest.param("frisbee", marks=pytest.mark.long), "litmus", "argo"])
def test_an_unknown_field_anywhere_is_carried_over_or_listed_with_its_line(sample, monkeypatch):
    text, tried = SAMPLES[sample].read_text(), 0
    monkeypatch.setattr(converting, "load", lambda *_: None)
    for node, path, lines in places(with_blocks_opened(text)):
        if not isinstance(node, yaml.MappingNode) or re.search(r"inputs\.parameters$|selector\.pods$", path):
            continue
        first = node.value[0][0].start_mark
        apart = ", " if node.flow_style else "\n" + " " * first.column
        document, notes = outcome(f"{text[: first.index]}novelty: '17'{apart}{text[first.index :]}")
        tried += 1

        is_seen = document is None or "novelty" in str(document)
        assert is_seen or is_listed(f"{path}.novelty".lstrip("."), (*lines, first.line + 1), notes), path
    assert tried > 25


@pytest.mark.long
@pytest.mark.parametrize("junk", ["null", "[1]", "{a: [b]}", "'${{ x'"])
@pytest.mark.parametrize("sample", SAMPLES)
def test_junk_in_any_place_is_converted_or_refused_with_a_message(sample, junk):
    text = SAMPLES[sample].read_text()
    for node, _, _ in places(with_blocks_opened(text)):
        start, end = node.start_mark.index, node.end_mark.index
        end -= len(text[start:end]) - len(text[start:end].rstrip(" -\n"))
        with suppress(InvalidWorkflow):
            assert converting.convert([("input", text[:start] + junk + text[end:])], Limits()).workflows


PIECES = [
    "$",
    "${",
    "}}",
    "{",
    "\n",
    " ",
    "'",
    '"',
    "\\",
    "y",
    "1e3",
    "0o7",
    "~",
    "#",
    ": ",
    "é",
    "\t",
    "\u2028",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@given(TEXTS, TEXTS, TEXTS.filter(lambda text: "{{" not in text + "{"))
def test_text_arrives_in_each_pod_as_it_was_written(first, second, before):
    template = service("says", before + "{{.inputs.parameters.what}}", {"what": ""})
    cluster = action("Cluster", "pods", templateRef="says", inputs=[{"what": first}, {"what": second}])

    job = Result(template, scenario(cluster))["pods"]["group"]["job"]

    scripts = [render(job, {"index": index})["spec"]["containers"][0]["command"][2] for index in (0, 1)]
    assert scripts == [before + first, before + second]


def test_a_field_name_cannot_break_out_of_its_comment():
    result = Result(engine("pod-delete", spec={"x\nkind: Pod": 1}))

    assert (result.document["kind"], result.workflow.problems) == ("Workflow", [])


def test_a_small_file_cannot_ask_for_a_huge_workflow():
    actions = [action("Service", f"copy-{number}", templateRef="large") for number in range(200)]

    with pytest.raises(InvalidWorkflow, match=r"the conversion would be over .*PULLCORD_MAX_FILE_BYTES"):
        Result(service("large", "x" * 10_000), scenario(*actions), limits=Limits(file_bytes=100_000))

"""`inputs`, `use` and `with`."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.core.language.samples import CONFIG_MAP, HEAD, loaded, problems, workflow
from tests.core.language.test_other_files import reader
from workflows_app.core.base.limits import Limits
from workflows_app.core.expressions import escape, evaluate, render
from workflows_app.core.language.json_schema import workflow_schema
from workflows_app.core.language.loader import dump, load

OUTAGE = (
    "name: outage, templateType: PodChaos, inputs: [{name: app}, {name: for, default: 20s}], "
    "deadline: '${{ inputs.for }}', "
    "podChaos: {action: pod-failure, mode: all, selector: {labelSelectors: {app: '${{ inputs.app }}'}}}"
)
HOLD = "templateType: Suspend, deadline: 1s"
DRILL = (
    "name: drill, templateType: Serial, inputs: [{name: app}], children: [lose, check]",
    "name: lose, use: outage, with: {app: '${{ inputs.app }}-db'}",
    f"name: check, {HOLD}, when: \"'lose' in steps && steps.lose.phase != inputs.app\"",
    OUTAGE,
)


def library(*templates, spec=""):
    """Without an entry. Its templates start on line 7, too."""
    return workflow(*templates, spec=spec).replace("entry: main", "# a library")


def steps_of(source, **files):
    definition = loaded(
        source, reader({f"{name.replace('_', '/')}.yaml": text for name, text in files.items()})
    )
    assert loaded(dump(definition)) == definition
    return {each["name"]: each for each in definition.spec["templates"]}


def app_of(step):
    return step["podChaos"]["selector"]["labelSelectors"]["app"]


def test_each_use_is_a_copy_with_its_arguments():
    steps = steps_of(
        workflow(
            "name: main, templateType: Serial, children: [cache, db]",
            "name: cache, use: outage, with: {app: cache}",
            "name: db, use: outage, with: {app: 7, for: 1m}, allowFailure: true",
            OUTAGE,
        )
    )

    assert [(app_of(steps[name]), steps[name]["deadline"]) for name in ("cache", "db")] == [
        ("cache", "20s"),
        ("7", "1m"),
    ]
    assert steps["db"].keys() == {"name", "templateType", "deadline", "podChaos", "allowFailure"}


def test_the_steps_below_are_copied_too_and_refer_to_each_other():
    steps = steps_of(workflow("name: main, use: drill, with: {app: cart}", *DRILL))

    assert steps["main"]["children"] == ["main.lose", "main.check"]
    assert app_of(steps["main.lose"]) == "cart-db"
    assert steps["main.check"]["when"] == '"main.lose" in steps && steps["main.lose"].phase != "cart"'


def test_a_dag_and_a_branch_follow_the_new_names():
    steps = steps_of(
        workflow(
            "name: main, use: both",
            "name: both, templateType: DAG, dag: {tasks: [{template: a}, {template: b, dependsOn: [a]}]}",
            "name: a, templateType: Task, task: {container: {image: a}}, conditionalBranches: [{target: b}]",
            f"name: b, {HOLD}",
        )
    )

    assert steps["main"]["dag"]["tasks"][1] == {"template": "main.b", "dependsOn": ["main.a"]}
    assert steps["main.a"]["conditionalBranches"] == [{"target": "main.b"}]


def test_a_use_adds_to_conditions_and_checks():
    own = "when: 'true', expect: ['1 < 2'], outputs: {a: '1'}"
    more = "when: '${{ false }}', expect: ['2 < 3'], outputs: {b: '2'}, deadline: 5s"
    main = steps_of(workflow(f"name: main, use: base, {more}", f"name: base, {HOLD}, {own}"))["main"]

    assert (main["when"], main["expect"]) == ("(false) && (true)", ["1 < 2", "2 < 3"])
    assert (main["outputs"], main["deadline"]) == ({"a": "1", "b": "2"}, "5s")


def test_types_defaults_and_loops():
    inputs = (
        "[{name: tag, type: string}, {name: all, type: list}, {name: image, default: 'a:${{ inputs.tag }}'}]"
    )
    main = steps_of(
        workflow(
            "name: main, use: base, with: {tag: 1.10, all: 'a,b'}",
            f"name: base, templateType: Task, inputs: {inputs}, forEach: inputs.all, "
            "task: {container: {image: '${{ inputs.image }}'}}",
        )
    )["main"]

    assert (main["forEach"], main["task"]["container"]["image"]) == (["a", "b"], "a:1.10")


TEXTS = st.lists(st.sampled_from(["$", "{{", "}}", "${{", "'", '"', "\\", "\n", "é", "a", "no", "1.10"])).map(
    "".join
)
VALUES = st.recursive(
    TEXTS | st.integers(-9, 9) | st.booleans() | st.sampled_from([0.5, -1e-05]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(VALUES, st.sampled_from([None, "${{ params.p }}", "a-${{ params.p }}$"]))
def test_a_copy_gives_what_its_template_would_with_those_inputs(value, live):
    """Whatever an argument holds stays a value."""
    written = live or escape(value)
    texts = ["${{ inputs.x }}", "<${{ inputs.x }}${{ inputs.x }}{{ $${{ ${{ params.p }}", "${{ [inputs.x] }}"]
    manifest = {"apiVersion": "a/v1", "kind": "A", "metadata": {"name": "a"}, "spec": texts}
    base = {"name": "base", "templateType": "Apply", "inputs": [{"name": "x"}], "outputs": {"x": "inputs.x"}}
    templates = [
        {"name": "main", "use": "base", "with": {"x": written}},
        base | {"apply": {"manifests": [manifest]}},
    ]
    spec = {"entry": "main", "parameters": [{"name": "p"}], "templates": templates}

    main = steps_of(json.dumps({**yaml.safe_load(HEAD), "spec": spec}))["main"]

    scope = {"params": {"p": 3}}
    argument = render(written, scope)
    assert render(main["apply"]["manifests"][0]["spec"], scope) == render(
        texts, scope | {"inputs": {"x": argument}}
    )
    assert evaluate(main["outputs"]["x"], scope) == argument


def test_another_files_paths_and_parameters_are_its_own():
    deploy = (
        "name: deploy, templateType: Apply, inputs: [{name: app}], "
        "apply: {files: [map.yaml], helm: {chart: chart, values: [v.yaml]}}"
    )
    parameters = "parameters: [{name: size, default: small}, {name: zone, default: a}, {name: unread}]"
    steps = steps_of(
        workflow(
            "name: main, use: 'lib/outer.yaml#wrap', with: {app: cart}", spec="parameters: [{name: size}]"
        ),
        lib_outer=library(
            "name: wrap, inputs: [{name: app}], use: db/a.yaml#deploy, "
            "with: {app: '${{ inputs.app }}', zone: b}"
        ),
        lib_db_a=library(deploy, spec=parameters),
        lib_db_map=CONFIG_MAP + "data: {a: '${{ inputs.app }} ${{ params.size }} ${{ params.zone }}'}",
    )

    assert list(steps) == ["main"]
    assert steps["main"]["apply"]["manifests"][0]["data"] == {"a": "cart small b"}
    assert steps["main"]["apply"]["helm"] == {"chart": "lib/db/chart", "values": ["lib/db/v.yaml"]}


def test_a_file_alone_is_its_entry_and_may_be_attached():
    other = workflow(f"name: main, {HOLD}")
    attached = other.replace("name: test", "name: a, annotations: {pullcord.dev/file: a.yaml}")
    source = workflow("name: main, use: ./lib/a.yaml")

    assert loaded(f"{source}---\n{attached}") == loaded(source, lambda _: other.encode()) == loaded(other)


def test_a_stored_workflow_is_left_for_the_server_which_expands_it_like_a_file():
    source = workflow(
        "name: main, use: 'workflow:lib@3#drill', with: {app: cart}",
        f"name: after, {HOLD}, when: \"steps['main.check'].phase == 'Failed'\"",
    )
    stored, asked = loaded(library(*DRILL)).spec, []

    def read(*which):
        asked.append(which)
        return stored

    left = loaded(source)
    expanded = load(dump(left), "f.yaml", Limits(), stored=lambda _: read)

    assert left.spec["templates"][0] == {
        "name": "main",
        "use": "workflow:lib@3#drill",
        "with": {"app": "cart"},
    }
    assert asked == [("lib", 3)]
    assert expanded == loaded(source.replace("workflow:lib@3", "a.yaml"), lambda _: library(*DRILL).encode())


FILES = {
    "lib.yaml": library(
        OUTAGE,
        "name: back, use: other.yaml#forth",
        f"name: nosy, {HOLD}, when: steps.main.phase == 'Failed'",
        f"name: secretive, {HOLD}, when: params.token == 'a'",
        "name: broken, templateType: Suspend, deadline: soon",
        "name: orphan, templateType: Serial, children: [outag]",
        "name: vague, templateType: Suspend, inputs: [{name: a, type: '${{ 1 }}'}]",
        spec="parameters: [{name: token, secret: true, default: hunter2}]",
    ),
    "other.yaml": library("name: forth, use: lib.yaml#back"),
    "map.yaml": CONFIG_MAP,
    "torn.yaml": "a: [\n",
}
LOOP = "name: loop, templateType: Suspend, inputs: [{name: a}], forEach: [1], deadline: '${{ inputs.a }}'"
TYPED = (
    f"name: typed, {HOLD}, "
    "inputs: [{name: n, type: integer, default: 1}, {name: m, enum: [a], default: a}]"
)


@pytest.mark.parametrize(
    ("fields", "place", "message"),
    [
        ("use: outage", "f.yaml:7:23", "outage needs the input 'app'; give it in with"),
        ("use: outage, with: {ap: a}", "f.yaml:7:38", "outage has no input 'ap'; did you mean 'app'?"),
        ("use: outage, with: {app: a, for: soon}", "f.yaml:7:51", "'soon' is not a duration"),
        ("use: outage, with: {app: [a]}", "f.yaml:7:43", "must be text, not a list"),
        ("use: outage, with: {app: '${{ params.x }}'}", "f.yaml:7:43", "no parameter 'x'"),
        ("use: outage, with: {app: 1.10}", "f.yaml:7:43", "would be read as the number"),
        ("use: outage, with: [a]", "f.yaml:7:31", "must be a mapping"),
        ("use: outage, with: {app: a}, dedline: 1s", "f.yaml:7:47", "did you mean 'deadline'?"),
        ("use: outage, with: {app: a}, templateType: Task", "f.yaml:7:61", "either templateType or use"),
        ("use: typed, with: {n: many}", "f.yaml:7:40", "must be a whole number, not 'many'"),
        ("use: typed, with: {m: b}", "f.yaml:7:40", "must be one of 'a'"),
        ("use: outag", "f.yaml:7:23", "there is no template 'outag'; did you mean 'outage'?"),
        ("uses: outage", "f.yaml:7:5", "to run another template, write use"),
        ("use: [a]", "f.yaml:7:18", "must be text"),
        ("use: '${{ params.x }}'", "f.yaml:7:23", "use cannot have ${{ }}"),
        ("use: main", "f.yaml:7:23", "the uses form a circle: main -> main"),
        (
            "use: lib.yaml#back",
            "other.yaml:7:24",
            "circle: lib.yaml#back -> other.yaml#forth -> lib.yaml#back",
        ),
        ("use: ./gone.yaml#a", "f.yaml:7:23", "cannot read './gone.yaml': No such file"),
        ("use: lib.yaml", "f.yaml:7:23", "for a file, write ./lib.yaml"),
        ("use: ./lib.yaml", "f.yaml:7:23", "name a template, as"),
        ("use: lib.yaml#a", "f.yaml:7:23", "in lib.yaml, there is no template 'a'"),
        ("use: ./map.yaml", "f.yaml:7:23", "holds no pullcord workflow"),
        ("use: ./torn.yaml", "torn.yaml:2:1", "not valid YAML"),
        ("use: 'https://example.invalid/a#b'", "f.yaml:7:23", "nothing is downloaded"),
        ("use: 'workflow:a@new#b'", "f.yaml:7:23", "workflow:NAME@REVISION with a number"),
        ("use: lib.yaml#nosy", "lib.yaml:9:", "'main' is no part of lib.yaml#nosy"),
        ("use: lib.yaml#secretive", "f.yaml:7:23", "reads the parameter 'token' of its workflow"),
        ("use: lib.yaml#broken", "lib.yaml:11:", "'soon' is not a duration"),
        ("use: lib.yaml#vague, with: {a: 1}", "lib.yaml:13:", "${{ }} cannot be used here"),
        ("use: lib.yaml#orphan", "lib.yaml:12:", "did you mean 'outage'?"),
        ("use: loop, with: {a: 1s}, forEach: [2]", "f.yaml:7:44", "has a forEach too"),
        ("use: loop, with: {a: '${{ item }}'}", "f.yaml:7:39", "a loop at f.yaml:9 hides this item"),
        (
            "templateType: Serial, children: [outage]",
            "f.yaml:7:51",
            "name a template here that has `use: outage`",
        ),
        (
            "templateType: Suspend, deadline: '${{ inputs.a }}'",
            "f.yaml:7:51",
            "inputs is not known here; declare",
        ),
    ],
)
def test_a_mistake_is_named_once_with_its_line(fields, place, message):
    [problem] = problems(
        workflow(f"name: main, {fields}", OUTAGE, LOOP, TYPED),
        lambda path: reader(FILES)(path.removeprefix("./")),
    )

    assert problem.startswith(place), problem
    assert message in problem


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("inputs: [{name: a}], when: inputs.b", "there is no input 'b'; choose from a"),
        ("inputs: [{name: a}, {name: a}]", "duplicate input 'a'"),
        ("inputs: [{name: a, type: integer, default: b}]", "must be a whole number"),
        ("inputs: [{name: a}], dedline: 1s", "unknown field 'dedline'"),
    ],
)
def test_a_template_with_inputs_is_checked_even_if_nothing_uses_it(fields, message):
    [problem] = problems(library(f"name: base, templateType: Suspend, {fields}"))

    assert message in problem


def test_only_a_library_may_lack_an_entry():
    assert "entry" not in loaded(library(OUTAGE)).spec
    for source in (library(f"name: a, {HOLD}"), f"{library(OUTAGE)}---\n{CONFIG_MAP}"):
        [problem] = problems(source)
        assert "the field 'entry' is required" in problem


def test_without_a_reader_no_file_is_used():
    [problem] = problems(workflow("name: main, use: ./lib.yaml#outage"))

    assert problem.startswith("f.yaml:7:23: spec.templates[0].use: the server does not read files")


@pytest.mark.parametrize("doubling", ["steps", "arguments"])
def test_a_small_file_that_doubles_at_each_use_is_refused(doubling):
    def level(n):
        if doubling == "arguments":
            twice = "['${{ inputs.a }}', '${{ inputs.a }}']"
            return [f"name: t{n}, inputs: [{{name: a}}], use: t{n + 1}, with: {{a: {twice}}}"]
        uses = (f"name: {side}{n}, use: t{n + 1}, with: {{a: 1}}" for side in "lr")
        return [f"name: t{n}, inputs: [{{name: a}}], templateType: Serial, children: [l{n}, r{n}]", *uses]

    templates = [each for n in range(40) for each in level(n)]
    last = f"name: t40, inputs: [{{name: a}}], {HOLD}"

    [problem] = problems(workflow("name: main, use: t0, with: {a: 1}", *templates, last), file_bytes=200_000)

    assert problem.startswith("f.yaml:7:23")
    assert "PULLCORD_MAX_FILE_BYTES" in problem


def test_the_json_schema_knows_inputs_and_uses():
    validator = Draft202012Validator(workflow_schema())

    def is_valid(fields):
        return validator.is_valid(yaml.safe_load(workflow(f"name: main, {fields}", OUTAGE)))

    assert is_valid("use: outage, with: {app: {a: 1}}, deadline: 1s")
    assert not any(map(is_valid, ["deadline: 1s", "use: a, children: [b]", f"use: a, {HOLD}"]))

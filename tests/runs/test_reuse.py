"""Templates with arguments, through the command and a server."""

import json
import os

import pytest
import yaml

from tests.support.access import Caller
from tests.support.product import Run
from tests.support.renderers import renderers_folder
from tests.support.workflows import apply, config_map, serial, step, suspend, workflow


def library(greeting, name="library", **spec):
    """`publish` makes a ConfigMap, and then gives an output."""
    document = workflow(
        serial("publish", "write", "say", inputs=[{"name": "app"}]),
        apply("write", config_map("${{ inputs.app }}")),
        suspend("say", 0, outputs={"words": f"'{greeting} ' + inputs.app + ' ' + steps.write.phase"}),
        name=name,
        **spec,
    )
    del document["spec"]["entry"]
    return document


def using(target, **arguments):
    use = {"name": "cart", "use": target, "with": arguments or {"app": "cart"}}
    return workflow(serial("main", "gate", "cart"), step("gate", "Approval"), use)


def words_of(run):
    return run.approve("gate").ends("Succeeded").node("cart.say")["outputs"]["words"]


def test_a_run_and_its_rerun_keep_the_text_of_a_file_that_has_changed_since(server, namespace, tmp_path):
    (shared := tmp_path / "lib.yaml").write_text(json.dumps(library("hello")))
    (file := tmp_path / "run.yaml").write_text(json.dumps(using("./lib.yaml#publish")))

    plan = server.cli("plan", file, "-n", namespace, "-o", "json").json()
    run = Run(server, server.cli("run", file, "-n", namespace, "--detach").stdout.strip())
    shared.write_text(json.dumps(library("goodbye")))

    assert [(each["step"], each["name"]) for each in plan["actions"]] == [("cart.write", "cart")]
    assert words_of(run) == words_of(Run(server, run.post("rerun").json()["id"])) == "hello cart Succeeded"


def test_a_server_does_not_read_its_own_disk(server, namespace, tmp_path):
    (shared := tmp_path / "lib.yaml").write_text(json.dumps(library("hello")))

    for path in (shared, tmp_path / "absent.yaml"):
        refusal = server.post(using(f"{path}#publish"), namespace)
        assert refusal.status_code == 400
        assert refusal.json()["errors"][0]["message"].startswith("the server does not read files")


def store(server, namespace, document, **parameters):
    body = {"source": json.dumps(document), "namespace": namespace, "parameters": parameters}
    reply = server.http.post("workflows", json=body)
    assert reply.is_success, reply.text


def test_a_stored_workflow_is_used_as_it_was_at_submission(server, namespace):
    store(server, namespace, library("hello"))
    first = server.submit(using("workflow:library#publish"), namespace)
    store(server, namespace, library("goodbye"))

    assert words_of(first) == "hello cart Succeeded"
    for target, greeting in (("library", "goodbye"), ("library@1", "hello")):
        run = server.submit(using(f"workflow:{target}#publish"), namespace)
        assert words_of(run) == f"{greeting} cart Succeeded"
    refusal = server.http.post("runs", json={"workflow": "library", "namespace": namespace})
    assert (refusal.status_code, "has no entry" in refusal.text) == (422, True)


def test_lint_and_run_give_the_line_of_a_wrong_argument_for_a_stored_workflow(server, namespace):
    store(server, namespace, library("hello"))
    text = yaml.safe_dump(using("workflow:library#publish", ap="cart"))
    file, line = server.pullcord.file(text), text.splitlines().index("      ap: cart") + 1

    for command in ("lint", "run"):
        refused = server.cli(command, file, "-n", namespace)
        assert refused.code == 2
        assert f"{file}:{line}:" in refused.stderr
        assert "has no input 'ap'; did you mean 'app'?" in refused.stderr


def test_a_stored_workflow_stays_in_its_namespace_and_keeps_its_secret_parameters(server, namespace):
    parameters = [{"name": "who"}, {"name": "token", "secret": True}]
    words = suspend("cart.say", 0, outputs={"words": "params.who + ' ' + params.token"})
    store(
        server,
        namespace,
        workflow(serial("cart", "cart.say"), words, name="own", parameters=parameters),
        who="me",
        token="hunter2",
    )
    source = json.dumps(using("workflow:own", token="given"))

    with Caller.with_roles(server, {"elsewhere": "operator"}) as stranger:
        at_home = stranger.post("validate", json={"source": source, "namespace": "elsewhere"})
        named = source.replace('"name": "test"', f'"name": "test", "namespace": "{namespace}"')
        assert "There is no workflow 'own' in the namespace elsewhere" in at_home.text
        assert stranger.post("validate", json={"source": named}).status_code == 403
    assert "reads the parameter 'token'" in server.post(using("workflow:own", who="you"), namespace).text
    assert words_of(server.submit(source, namespace)) == "me given"


@pytest.mark.long
def test_a_chart_is_rendered_for_each_use_beside_a_stored_one(server, namespace, tmp_path):
    (tmp_path / "lib/chart/templates").mkdir(parents=True)
    (tmp_path / "lib/chart/Chart.yaml").write_text("{apiVersion: v2, name: a, version: 1.0.0}")
    (tmp_path / "lib/chart/templates/a.yaml").write_text(json.dumps(config_map("{{ .Values.app }}")))
    helm = {"chart": "chart", "set": {"app": "${{ inputs.app }}"}}
    install = step("install", "Apply", inputs=[{"name": "app"}], apply={"helm": helm})
    (tmp_path / "lib/a.yaml").write_text(json.dumps(workflow(suspend("none", 0), install)))
    targets = {"a": "./lib/a.yaml#install", "b": "own", "c": "workflow:library#publish"}
    own = {"name": "own", "inputs": [{"name": "app"}], "use": targets["a"], "with": helm["set"]}
    uses = [{"name": name, "use": target, "with": {"app": name}} for name, target in targets.items()]
    (file := tmp_path / "run.yaml").write_text(json.dumps(workflow(serial("main", *targets), *uses, own)))
    store(server, namespace, library("hello"))
    search = f"{renderers_folder()}{os.pathsep}{os.environ['PATH']}"

    command = server.pullcord(
        "run",
        file,
        "-n",
        namespace,
        "--detach",
        PATH=search,
        PULLCORD_URL=server.url,
        PULLCORD_TOKEN=server.token,
    )

    assert command.code == 0, command.stderr
    assert Run(server, command.stdout.strip()).ends("Succeeded").outcomes().keys() == {
        ("ConfigMap", name) for name in targets
    }

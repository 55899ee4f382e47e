"""Plug-ins that are found by their entry points."""

import json
import shutil
import sys

import pytest

from tests.faults.scene import chosen, server_pod
from tests.python.user import User, examples_in
from tests.support.kube import custom_resource_definition, leftovers
from tests.support.product import ROOT
from tests.support.waiting import wait_for
from tests.support.wheel import UV, run
from tests.support.workflows import apply, config_map, serial, step, workflow

SERVICE = {
    "apiVersion": "v1",
    "kind": "Service",
    "metadata": {"name": "web"},
    "spec": {"selector": {"serving": "yes"}, "ports": [{"port": 8080}]},
}
UNLABEL = {"label": "serving", **chosen("web", "one")}
PROBE = {"type": "Endpoints", "mode": "Continuous", "intervalSeconds": 0.2, "endpoints": {"service": "web"}}
OTHER_PARTS = """
import pathlib
from pullcord.plugins import *

class Peek(Effect, stored_as="example.com/Peek"):
    lane = Lane.OBSERVE
    path: str

class FileProbe(Schema):
    path: str
    needs_containers: bool = False

    def effect(self, occasion):
        return Peek(path=self.path)

    def read(self, result, scope):
        return Reading("" if result["text"] == "up" else "it says " + result["text"])

class Naps(Importer):
    tool, groups = "Naps", ("naps.example.com",)

    def convert(self, documents):
        nap = {"name": "nap", "templateType": "Suspend", "deadline": documents[0]["spec"]["for"].text()}
        return [{"metadata": {"name": "nap"}, "spec": {"entry": "nap", "templates": [nap]}}]

plugin = Plugin(
    probes={"File": FileProbe},
    effects={Peek: lambda cluster, peek: {"text": pathlib.Path(peek.path).read_text()}},
    checkers={(GROUP, "Widget"): lambda live: failure("Bent", "by " + live["spec"]["angle"])},
    importers=[Naps()],
)
"""


@pytest.fixture(scope="session")
def with_example(tmp_path_factory):
    """The setting with which the example is installed."""
    folder = tmp_path_factory.mktemp("example")
    shutil.copytree(ROOT / "examples/plugin", folder / "source")
    install = [*UV, "pip", "install", "--python", sys.executable, "--no-deps", "--target", folder / "site"]
    run(*install, folder / "source")
    return {"PYTHONPATH": f"{ROOT}:{folder / 'site'}"}


def installed(user, **sources):
    """As an installer would leave them."""
    site = user.folder / "site"
    for name, source in sources.items():
        (info := site / f"{name}-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[pullcord.plugins]\n{name} = {name}:plugin\n")
        (site / f"{name}.py").write_text(source)
    return {"PYTHONPATH": f"{ROOT}:{site}"}


def command(user, *arguments, **settings):
    return user.python("-m", "workflows_app", *arguments, **settings)


@pytest.fixture
def serving(scene):
    """Gives the pods that are in the Service."""
    scene.start(SERVICE, *(server_pod(name, {"app": "web", "serving": "yes"}) for name in ("web-1", "web-2")))

    def pods():
        return [name for name, pod in scene.pods().items() if "serving" in pod["metadata"]["labels"]]

    wait_for(lambda: scene.kubectl("get", "endpointslices", "-o", "json").count('"ready": true') == 2)
    return pods


def test_the_example_adds_a_probe_and_a_fault(user, with_example, serving, scene):
    (manual,) = examples_in("plugins.md")
    and_with_all_pods = """
out_of_service["unlabelChaos"]["mode"] = "all"
one_left["statusCheck"] |= {"intervalSeconds": 0.2}
try:
    with client, client.hold(one_left) as check, client.hold(out_of_service):
        client.attach(check.run.id).wait(90)
except pullcord.RunFailed as failed:
    print(failed.run.message)
"""

    printed = user.script(manual + and_with_all_pods, **with_example).succeeds().stdout

    assert f"Out of service: {scene.namespace}/web-" in printed
    assert "web has 0 ready endpoints" in printed
    assert (serving(), scene.traces()) == (["web-1", "web-2"], [])


@pytest.mark.long
def test_a_run_whose_plugin_has_gone_is_shown_aborted_and_cleaned_up(user, with_example, serving, scene):
    repeat = {"schedule": "@every 1s", "type": "UnlabelChaos", "unlabelChaos": UNLABEL | {"label": "none"}}
    steps = [
        apply("sign", config_map("sign")),
        step("check", "StatusCheck", background=True, statusCheck=PROBE),
        step("unlabel", "UnlabelChaos", background=True, unlabelChaos=UNLABEL),
        step("repeat", "Schedule", background=True, schedule=repeat),
        step("gate", "Approval"),
    ]
    file = user.file(workflow(serial("main", *(each["name"] for each in steps)), *steps))
    running = command(user, "run", file, PULLCORD_LEASE="3s", **with_example)
    running.wait_for_output("gate: Running")
    run_id = running.wait_for_output(r"Run (\w+) of")[1]
    running.kill()
    assert len(serving()) == 1

    shown, aborted, again = (user(word, run_id, "-o", "json") for word in ("get", "abort", "rerun"))

    assert {"UnlabelChaos", "StatusCheck"} <= {node["type"] for node in shown.json()["nodes"]}
    assert (aborted.code, aborted.json()["receipt"]["verified"]) == (0, True), aborted.stderr
    assert (serving(), scene.traces()) == (["web-1", "web-2"], [])
    assert leftovers(scene.kubectl) == ["pod/web-1", "pod/web-2", "service/web"]
    assert (again.code, "does not know the stored step type UnlabelChaos" in again.stderr) == (2, True)


@pytest.mark.long
def test_a_check_whose_plugin_has_gone_does_not_pass(user, with_example, serving):
    check = step("check", "StatusCheck", deadline="1h", statusCheck=PROBE)
    running = command(user, "run", user.file(workflow(check)), PULLCORD_LEASE="3s", **with_example)
    running.wait_for_output("check: Running")
    run_id = running.wait_for_output(r"Run (\w+) of")[1]
    running.kill()

    ended = user.serve().http.get(f"runs/{run_id}", params={"wait": "120s"}).json()

    assert (ended["phase"], ended["reason"]) == ("Failed", "UnknownRecord")


@pytest.mark.long
def test_sweep_takes_the_examples_fault_back_with_no_database(user, with_example, serving, namespace):
    fault = step("unlabel", "UnlabelChaos", deadline="1h", unlabelChaos=UNLABEL)
    running = command(user, "run", user.file(workflow(fault)), **with_example)
    running.wait_for_output("Hit web")
    running.kill()
    shutil.rmtree(user.home)

    command(user, "sweep", "--all", "-n", namespace, **with_example).succeeds()

    assert serving() == ["web-1", "web-2"]


@pytest.mark.long
def test_a_probe_with_its_own_effect_and_a_checker(user, kubectl, namespace):
    group = f"{namespace}.example.com"
    settings = installed(user, parts=f"GROUP = {group!r}" + OTHER_PARTS)
    widget = {
        "apiVersion": f"{group}/v1",
        "kind": "Widget",
        "metadata": {"name": "a"},
        "spec": {"angle": "far"},
    }
    probe = {"type": "File", "file": {"path": str(user.folder / user.write("state", "up"))}}
    steps = [
        step("check", "StatusCheck", statusCheck=probe),
        apply("kind", custom_resource_definition(group)),
        apply("widget", widget),
    ]
    file = user.file(workflow(serial("main", "check", "kind", "widget"), *steps))

    ended = command(user, "run", file, "-o", "json", **settings).wait().json()

    reasons = {node["template"]: node["reason"] for node in ended["nodes"]}
    assert (reasons["check"], reasons["widget"]) == ("CheckPassed", "Bent"), ended["message"]
    assert "by far" in ended["message"]


@pytest.mark.long
def test_an_importer(tmp_path):
    nap = "{apiVersion: naps.example.com/v1, kind: Nap, metadata: {name: nap}, spec: {for: 7m}}"
    with User(tmp_path, "none") as user:
        settings = installed(user, parts="GROUP = 'a.b'" + OTHER_PARTS)
        converted = command(user, "convert", user.write("nap.yaml", nap), **settings).succeeds()

    assert "deadline: 7m" in converted.stdout


@pytest.mark.long
def test_those_that_are_broken_are_named_and_the_others_work(tmp_path):
    taken = "from pullcord.plugins import *\nplugin = Plugin(probes={'Mode': HttpProbe})"
    with User(tmp_path, "none") as user:
        sources = {
            "raises": "1 / 0",
            "other": "plugin = 1",
            "taken": taken,
            "parts": "GROUP = 'a.b'" + OTHER_PARTS,
        }
        schema = command(user, "schema", **installed(user, **sources)).succeeds()

    assert sorted(schema.stderr.splitlines()) == [
        "The plug-in other cannot be used: TypeError: other:plugin is not a pullcord.plugins.Plugin",
        "The plug-in raises cannot be used: ZeroDivisionError: division by zero",
        "The plug-in taken cannot be used: ValueError: a StatusCheck has a field named mode already",
    ]
    check = json.loads(schema.stdout)["$defs"]["CheckBody"]["properties"]
    assert "FileProbe" in str(check["file"])
    assert "'File'" in str(check["type"])

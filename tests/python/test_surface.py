"""What needs no cluster."""

import inspect
import json
import pickle
import subprocess
import sys
import typing

import pytest

import pullcord
from tests.support.product import ROOT
from tests.support.workflows import suspend, workflow
from workflows_app.core.language.one_fault.kinds import KINDS


@pytest.fixture(scope="module")
def client():
    """Its kubeconfig does not exist."""
    with pullcord.Client() as without_cluster:
        yield without_cluster


def test_importing_it_loads_only_the_standard_library():
    program = "import sys; had = set(sys.modules); import pullcord; print(*set(sys.modules) - had)"

    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()

    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"pullcord"}


@pytest.mark.parametrize("kind", KINDS)
def test_each_fault_has_a_block_that_hands_on_the_options_of_its_command(kind):
    class Recorder(pullcord.Client):
        def _fault(self, kind, selector, common, **own):
            return kind, {**common, **own}

    method = getattr(Recorder(), kind.replace("-", "_"))
    _, *own, more = inspect.signature(method).parameters.values()
    names = {*(each.name for each in own), *typing.get_args(more.annotation)[0].__annotations__}
    options = {option.name.replace("-", "_") for option in KINDS[kind].options}

    assert names == options - {"for"} | {"namespace", "at_most"}
    assert {each.name for each in own if each.default is each.empty} == {
        option.name for option in KINDS[kind].options if option.required
    }
    given = {name: f"its {name}" for name in names}
    assert method("app=web", **given) == (kind, given)


def test_evidence_by_name_or_by_its_first_words():
    evidence = pullcord.Evidence({"podsRemoved": 2, "podsAdded": 1, "packetsDelayed": 0})

    assert (evidence["podsAdded"], evidence.pods_removed, evidence.pods, evidence.packets) == (1, 2, 3, 0)
    assert pickle.loads(pickle.dumps(evidence)) == evidence
    with pytest.raises(AttributeError, match="no count pod; it has pods_removed, pods_added, packets_"):
        evidence.pod  # noqa: B018


NAP = workflow(suspend("nap"))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda client: client.run("absent.yaml"), "absent.yaml: cannot read the file"),
        (lambda client: client.run("kind: Workflow\nspec: ["), "<workflow>:3:1: not valid YAML"),
        (lambda client: client.plan(workflow(suspend("nap", dedline="1s"))), "did you mean 'deadline'"),
        (lambda client: client.run(json.dumps(NAP), params={"x": 1}), "no parameter 'x'"),
        (lambda client: client.run(NAP, params={"x": {1}}), "a set is not text"),
        (lambda client: client.start(NAP, detach=True), "detach needs a server"),
        (lambda client: client.delay("app=web", latency=300).__enter__(), "^latency: '300' needs a unit"),
        (lambda client: client.cpu("app=web", pod="all").__enter__(), "no option 'pod'; did you mean 'pods'"),
        (lambda client: client.partition("app=a", to_namespace="b").__enter__(), "^to_namespace .* needs to"),
        (lambda client: client.pod_kill("deploymnt/web").__enter__(), "did you mean 'deployment'"),
        (lambda client: client.pod_kill("app=web", at_most="soon").__enter__(), "^at_most: "),
        (lambda client: client.load("http://web/").__enter__(), "give a rate above 0"),
        (lambda client: client.within("shop").explore(url="http://web/"), "either manifests, .* or live"),
        (lambda client: client.explore("k8s"), "either url or script"),
        (lambda client: client.explore("absent", url="http://web/"), "absent: cannot read the file"),
        (lambda client: client.request("GET", "http://127.0.0.1:9/"), "is not a route"),
        (lambda client: pullcord.Client("http://127.0.0.1:9", sandbox=True), "the server decides"),
        (lambda client: pullcord.Client(context="a", sandbox=True), "either sandbox"),
        (lambda client: pullcord.Client(token="secret"), "give its URL too"),
    ],
)
def test_bad_input_is_refused_before_any_cluster_is_asked(client, call, words):
    with pytest.raises(pullcord.Refused, match=words):
        call(client)


def test_a_misspelt_option_is_not_ignored(client):
    with pytest.raises(TypeError, match="no option namspace"):
        client.run(NAP, namspace="shop")


def test_a_block_does_nothing_without_with(client):
    with pytest.raises(pullcord.Error, match="use this in a `with` statement"):
        client.pod_kill("app=web").evidence  # noqa: B018


@pytest.mark.long
def test_a_missing_kubeconfig_is_named(client):
    with pytest.raises(pullcord.Unreachable, match="no-kubeconfig"):
        client.run(NAP)

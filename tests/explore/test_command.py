"""`pullcord explore`, on small applications."""

import json
import signal
from xml.etree import ElementTree

import pytest

from tests.explore.applications import Application, service, tiny
from tests.support.access import Caller
from tests.support.kube import leftovers
from tests.support.shop import await_workloads
from tests.support.waiting import wait_for

URL = ("--url", "http://web/")
PATIENT = {"PULLCORD_STUCK_GRACE": "30s"}


def only(*actions):
    skipped = {"kill", "roll", "drain", "away", "cut", "refuse", "slow"} - set(actions)
    return [f"--skip={action}" for action in sorted(skipped)]


def edges_of(exploration):
    return {(edge["from"], edge["to"], edge["port"]) for edge in exploration["graph"]["edges"]}


def specs(kubectl):
    return {each["metadata"]["name"]: each["spec"] for each in kubectl.json("get", "deploy,pdb,svc")["items"]}


def is_untouched(kubectl):
    """No pod carries a fault, and no container of one still runs."""
    pods = kubectl.json("get", "pods")["items"]
    states = [each["state"] for pod in pods for each in pod["status"].get("ephemeralContainerStatuses", [])]
    return "pullcord.dev" not in json.dumps([pod["metadata"] for pod in pods]) and all(
        "running" not in each for each in states
    )


def namespaces_of(pullcord):
    return {run["namespace"] for run in pullcord("list", "-o", "json").json()["results"]}


def all_namespaces(kubectl):
    return {name.removeprefix("namespace/") for name in kubectl("get", "namespaces", "--output=name").split()}


@pytest.fixture
def live(k6, kubectl):
    kubectl("apply", "-f-", input=tiny().manifests)
    await_workloads(kubectl)
    return specs(kubectl), [
        name for name in leftovers(kubectl) if not name.startswith(("pod/", "replicaset"))
    ]


def is_as_it_began(kubectl, live):
    await_workloads(kubectl)
    objects = [
        name for name in leftovers(kubectl) if not name.startswith(("pod/web", "pod/stock", "replicaset"))
    ]
    return (specs(kubectl), objects) == live and is_untouched(kubectl)


def test_the_experiments_grow_with_workloads_plus_edges(pullcord, tmp_path):
    def planned(count):
        """Each calls the next two."""
        names = [f"s{number}" for number in range(count)]
        parts = [
            service(name, *({"to": to} for to in names[at + 1 : at + 3])) for at, name in enumerate(names)
        ]
        file = Application(parts, "", set(), set()).file(tmp_path)
        plan = pullcord(
            "explore", "-f", file, "--url", "http://s0/", "--plan", "--skip=drain", "-o", "json"
        ).json()
        return len(plan["graph"]["workloads"]), len(plan["graph"]["edges"]), len(plan["experiments"])

    assert [planned(5), planned(50)] == [(5, 7, 3 * (5 + 7) - 1), (50, 97, 3 * (50 + 97) - 1)]
    assert pullcord("list", "-o", "json").json()["results"] == []


def test_bad_input_is_named_and_nothing_starts(server, namespace, tmp_path):
    file, broken, spread = tiny().file(tmp_path), tmp_path / "broken.yaml", tmp_path / "spread.yaml"
    broken.write_text("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {}\n")
    spread.write_text(
        "---\n".join(
            f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: c, namespace: {n}}}}}\n" for n in "ab"
        )
    )
    cases = {
        "Give -f with the manifests": URL,
        "either --url or --script": ("-f", file),
        "absent.yaml": ("-f", tmp_path / "absent.yaml", *URL),
        "absent.js": ("-f", file, "--script", tmp_path / "absent.js"),
        "urls": ("-f", file, "--url", "web"),
        "p96": ("-f", file, *URL, "--slo", "p96=1s"),
        "did you mean 'stock'": ("-f", file, *URL, "--skip", "stok"),
        "only on a copy": ("-n", namespace, *URL, "--fix", "--yes"),
        "Add --yes": ("-n", namespace, *URL),
        "malformed": ("-f", broken, *URL),
        "name a, b": ("-f", spread, *URL),
        "does not hold": ("-f", file, *URL, "--baseline", broken),
    }
    before = server.http.get("explorations").json()["results"]

    said = {words: server.cli("explore", *arguments) for words, arguments in cases.items()}

    assert {
        words: each.stderr for words, each in said.items() if each.code != 2 or words not in each.stderr
    } == {}
    assert [
        each for each in server.http.get("explorations").json()["results"] if each["name"] != "stored"
    ] == [each for each in before if each["name"] != "stored"]


@pytest.mark.simulated
def test_simulated_nodes_are_refused(pullcord, tmp_path):
    done = pullcord("explore", "-f", tiny().file(tmp_path), *URL)

    assert (done.code, "simulated" in done.stderr) == (2, True), done.stderr


@pytest.mark.real
def test_from_manifests_to_a_finding(k6, pullcord, kubectl, tmp_path):
    application, out, junit = tiny(), tmp_path / "out", tmp_path / "junit.xml"
    arguments = ["-f", application.file(tmp_path), *URL, *only("kill"), "--skip=web", "--slo", "p95=4s"]

    done = pullcord.start(
        "explore", *arguments, "--out", out, "--junit", junit, "-o", "json", **PATIENT
    ).wait(600)

    exploration = done.json()
    assert (done.code, {each["id"] for each in exploration["findings"]}) == (1, application.weaknesses), (
        done.stderr
    )
    assert edges_of(exploration) == application.edges
    assert sorted(path.name.removeprefix("single-point-of-failure.") for path in out.iterdir()) == [
        "report.html",
        "stock.objects.yaml",
        "stock.patch.yaml",
        "stock.yaml",
    ]
    assert "Give stock a second replica" in (out / "report.html").read_text()
    failed = [
        case.get("name")
        for case in ElementTree.parse(junit).iter("testcase")
        if case.find("failure") is not None
    ]
    assert failed == ["single-point-of-failure.stock"]
    assert not namespaces_of(pullcord) & all_namespaces(kubectl)
    assert "replay" in pullcord("rerun", exploration["findings"][0]["evidence"]["runs"][0]).stderr


@pytest.mark.real
@pytest.mark.long
@pytest.mark.parametrize(("url", "cause"), [("http://web/absent", "status 503"), ("http://wbe/", "DNS: ")])
def test_a_wrong_url_exits_4_and_nothing_is_injected(live, pullcord, kubectl, namespace, url, cause):
    done = pullcord.start("explore", "-n", namespace, "--url", url, "--yes", "-o", "json").wait(300)

    assert (done.code, done.json()["reason"]) == (4, "BaselineUnhealthy"), done.stderr
    assert cause in done.json()["message"]
    assert not any(pod["spec"].get("ephemeralContainers") for pod in kubectl.json("get", "pods")["items"])
    assert len(pullcord("list", "-o", "json").json()["results"]) == 1


@pytest.mark.real
@pytest.mark.long
def test_a_copy_that_cannot_start_exits_4_with_the_cause(k6, pullcord, kubectl, tmp_path):
    application = tiny()
    application.parts[1][0]["spec"]["template"]["spec"]["containers"][0]["image"] = "localhost/absent:1"
    application.parts[1][0]["spec"]["progressDeadlineSeconds"] = 10

    done = pullcord.start("explore", "-f", application.file(tmp_path), *URL, "-o", "json").wait(400)

    assert (done.code, done.json()["reason"]) == (4, "DeployFailed"), done.stderr
    assert "localhost/absent:1" in done.json()["message"]
    assert not namespaces_of(pullcord) & all_namespaces(kubectl)


@pytest.mark.real
@pytest.mark.long
def test_an_operator_explores_a_restricted_live_namespace_with_a_script(live, server, kubectl, namespace):
    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    operator = Caller.with_roles(server, {namespace: "operator"})
    script = 'import http from "k6/http"; export default () => http.get(`http://web/`);'
    body = {"namespace": namespace, "script": "a.js", "sources": {"a.js": script}, "skip": ["kill"]}

    started = operator.post("explorations", json=body)
    assert started.status_code == 201, started.text
    assert operator.post("explorations", json=body).status_code == 409
    with operator.listen(f"explorations/{started.json()['id']}") as socket:
        frames = [json.loads(socket.recv(300))["data"]]
        while not frames[-1]["finishedAt"]:
            frames.append(json.loads(socket.recv(300))["data"])

    exploration = frames[-1]
    assert (exploration["phase"], edges_of(exploration)) == ("Succeeded", tiny().edges), exploration
    assert any(each["outcome"] == "running" for frame in frames for each in frame["experiments"])
    assert {"roll web", "roll stock", "take stock away and bring it back"} == set(
        exploration["coverage"]["tried"]
    )
    skipped = {gap["what"]: gap["why"] for gap in exploration["coverage"]["skipped"]}
    assert "restricted" in skipped["cut web off from stock"]
    assert is_as_it_began(kubectl, live)


@pytest.mark.real
@pytest.mark.long
def test_it_says_when_it_waits_for_a_blocked_cleanup(live, pullcord, kubectl, namespace):
    process = pullcord.start("explore", "-n", namespace, *URL, "--yes", *only(), PULLCORD_BLOCKED_AFTER="1s")
    holder = wait_for(
        lambda: [name for name in leftovers(kubectl) if name.startswith("configmap") and name not in live[1]],
        what="the load's ConfigMap",
    )[0]
    kubectl("patch", holder, "--type=merge", '--patch={"metadata": {"finalizers": ["example.com/hold"]}}')

    wait_for(lambda: "Waiting for a cleanup that is blocked" in process.stdout + process.stderr, 200)

    kubectl("patch", holder, "--type=merge", '--patch={"metadata": {"finalizers": null}}')
    process.wait(200)
    assert is_as_it_began(kubectl, live)


def await_fault(pullcord, action):
    def injected():
        runs = pullcord("list", "-o", "json").json()["results"]
        going = [run for run in runs if run["name"].startswith(f"explore.{action}") and not run["finishedAt"]]
        nodes = going and pullcord("get", going[0]["id"], "-o", "json").json()["nodes"]
        return any(node["targets"] for node in nodes)

    wait_for(injected, 300, what=f"the fault of {action}")


@pytest.mark.real
@pytest.mark.long
@pytest.mark.parametrize("action", ["baseline", "cut", "away", "roll"])
@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_an_abort_leaves_a_live_namespace_as_it_began(live, pullcord, kubectl, namespace, action, how):
    process = pullcord.start("explore", "-n", namespace, *URL, "--yes", *only(action), PULLCORD_LEASE="5s")
    await_fault(pullcord, action)

    if how == "Ctrl-C":
        process.popen.send_signal(signal.SIGINT)
        assert process.wait(300).code == 3, process.stderr
    else:
        process.kill()
        (exploration,) = pullcord("exploration", "list", "-o", "json").json()["results"]
        aborted = pullcord.start("abort", exploration["id"][:8], "-o", "json").wait(300)
        assert (aborted.code, aborted.json()["phase"]) == (0, "Aborted"), aborted.stderr

    assert is_as_it_began(kubectl, live)


@pytest.mark.real
@pytest.mark.long
def test_a_server_takes_up_what_a_killed_command_left(k6, pullcord, kubectl, tmp_path):
    arguments = ["-f", tiny().file(tmp_path), *URL, *only("kill"), "--skip=web", "--fix"]
    process = pullcord.start("explore", *arguments, PULLCORD_LEASE="5s", **PATIENT)
    await_fault(pullcord, "kill")
    process.kill()

    server = pullcord.serve(**PATIENT)

    wait_for(lambda: server.http.get("explorations").json()["results"][0]["finishedAt"], 600, what="its end")
    (listed,) = server.http.get("explorations").json()["results"]
    (finding,) = server.http.get(f"explorations/{listed['id']}").json()["findings"]
    assert (finding["id"], finding["fix"]["proven"]) == ("single-point-of-failure.stock", True)
    assert not namespaces_of(pullcord) & all_namespaces(kubectl)
    assert server.http.delete(f"explorations/{listed['id']}").status_code == 204
    assert server.http.get("runs").json()["results"] == []


@pytest.mark.real
@pytest.mark.long
def test_without_the_observers_image_the_rest_goes_on(live, pullcord, namespace):
    arguments = ["-n", namespace, *URL, "--yes", *only("kill", "cut"), "--skip=web", "-o", "json"]

    done = pullcord.start("explore", *arguments, PULLCORD_NETWORK_IMAGE="localhost/absent:1").wait(600)

    exploration = done.json()
    assert (done.code, [each["id"] for each in exploration["findings"]]) == (
        1,
        ["single-point-of-failure.stock"],
    )
    assert [edge["callsPerSecond"] for edge in exploration["graph"]["edges"]] == [None]
    assert "localhost/absent" in exploration["coverage"]["skipped"][0]["why"]

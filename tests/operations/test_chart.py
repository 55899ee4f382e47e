import json
import subprocess

import pytest
import yaml

from tests.faults.scene import pod_fault
from tests.support.kube import leftovers
from tests.support.product import ROOT, Pullcord
from tests.support.renderers import renderers_folder
from tests.support.waiting import wait_for
from tests.support.workflows import apply, deployment, serial, task, workflow
from workflows_app.cluster import discovery
from workflows_app.cluster.access import Permission, is_allowed
from workflows_app.cluster.connection import Cluster

CHART = ROOT / "deploy/chart"
REQUIRED = {"image": {"repository": "localhost/pullcord"}, "existingSecret": "pullcord"}
ROLES = ("web", "worker", "watcher")


def render(values, namespace="pullcord"):
    command = [renderers_folder() / "helm", "template", "pullcord", CHART, "-n", namespace, "--values", "-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def objects_of(values, namespace="pullcord"):
    done = render({**REQUIRED, **values}, namespace)
    assert done.returncode == 0, done.stderr
    return [document for document in yaml.safe_load_all(done.stdout) if document]


def listed(items):
    return {"apiVersion": "v1", "kind": "List", "items": items}


def await_roles(account, objects):
    """The API server learns of roles and their bindings a moment after it has stored them."""
    rights = []
    for role in (each for each in objects if each["kind"].endswith("Role")):
        rule, place = role["rules"][0], role["metadata"].get("namespace", "")
        first = (rule[field][0] for field in ("verbs", "apiGroups", "resources"))
        rights.append(Permission(*first, place, *rule.get("resourceNames", [])[:1]))
    wait_for(lambda: all(is_allowed(account, right) for right in rights), what=str(rights))


@pytest.fixture
def install(sandbox, kubectl, namespace, tmp_path):
    """Gives a kubeconfig of the chart's account. The workloads are only tried: there is no image."""
    own, granted = f"{namespace}-pullcord", []
    kubectl("create", "namespace", own)
    levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
    kubectl("label", "namespace", own, *levels)

    def install(**rbac):
        ingress = {"host": "pullcord.example.com", "tlsSecret": "tls"}
        objects = objects_of({"rbac": rbac, "ingress": ingress}, own)
        # An empty namespace lets each object name its own.
        strictly = ["--namespace=", "--validate=strict", "--warnings-as-errors"]
        kubectl("create", *strictly, "--dry-run=server", "-f-", input=listed(objects))
        granted.extend(each for each in objects if "Role" in each["kind"] or "Account" in each["kind"])
        kubectl("create", *strictly, "-f-", input=listed(granted))
        kubeconfig = json.loads(sandbox.kubeconfig.with_name("internal.kubeconfig").read_text())
        kubeconfig["users"][0]["user"] = {"token": kubectl("create", "token", "pullcord", "-n", own).strip()}
        (tmp_path / "account").write_text(json.dumps(kubeconfig))
        await_roles(Cluster(str(tmp_path / "account")), granted)
        return tmp_path / "account"

    yield install
    if granted:
        kubectl("delete", "--namespace=", "--ignore-not-found", "--wait=false", "-f-", input=listed(granted))
    kubectl("delete", "namespace", own, "--wait=false")


def experiment(**spec):
    return workflow(
        serial("main", "deploy", "break", "work"),
        apply("deploy", deployment("web")),
        pod_fault("pod-failure", "web", name="break", background=True),
        task("work", stdout="measured", expect=["stdout.contains('measured')"]),
        **spec,
    )


def test_a_run_succeeds_under_the_namespaced_account(install, cluster, kubectl, namespace, tmp_path):
    account = install(namespaces=[namespace])
    with Pullcord(tmp_path / "pullcord", account, PULLCORD_DEFAULT_NAMESPACE=namespace) as pullcord:
        run = pullcord.start("run", pullcord.file(experiment()), "-o", "json")
        doctor = pullcord("doctor", "-o", "json")
        assert run.wait().code == 0, run.stderr

    assert (run.json()["namespace"], run.json()["receipt"]["verified"]) == (namespace, True)
    assert leftovers(kubectl) == []
    lacking = [check["message"] for check in doctor.json()["checks"] if check["name"] == "permissions"]
    assert doctor.code == 0
    assert [message.split(",")[0].removeprefix("for ") for message in lacking] == [
        "Secrets",
        "commands in pods",
        "network and stress faults",
        "ephemeral namespaces",
        "queues that look at free room",
        "HTTP to Services",
    ]
    narrow = Cluster(str(account))
    assert discovery.identity(narrow) == discovery.identity(cluster)
    for forbidden in (
        Permission("create", "", "pods", f"{namespace}-pullcord"),
        Permission("list", "", "pods", "kube-system"),
        Permission("create", "rbac.authorization.k8s.io", "rolebindings", namespace),
        Permission("patch", "", "namespaces", namespace, namespace),
    ):
        assert not is_allowed(narrow, forbidden), forbidden


def test_a_run_succeeds_under_the_cluster_wide_account(install, kubectl, namespace, tmp_path):
    account = install(scope="cluster", secrets=True, exec=True, chaosMesh=True)
    with Pullcord(tmp_path / "pullcord", account) as pullcord:
        file = pullcord.file(experiment(ephemeralNamespace=True))
        run = pullcord("run", file, "-n", namespace, "-o", "json")

    assert run.code == 0, run.stderr
    assert kubectl.json("get", "namespace", run.json()["namespace"], "--ignore-not-found") is None
    wide = Cluster(str(account))
    assert is_allowed(wide, Permission("patch", "", "pods/ephemeralcontainers", namespace))
    assert not is_allowed(wide, Permission("create", "rbac.authorization.k8s.io", "clusterrolebindings", ""))
    assert not is_allowed(wide, Permission("delete", "", "nodes", ""))


def test_a_namespace_whose_secrets_the_account_cannot_see_is_kept(install, kubectl, namespace, tmp_path):
    made = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"{namespace}-made"}}
    with Pullcord(tmp_path / "pullcord", install(scope="cluster")) as pullcord:
        run = pullcord("run", pullcord.file(workflow(apply("main", made))), "-n", namespace, "-o", "json")

    (entry,) = run.json()["receipt"]["entries"]
    assert (entry["outcome"], "Secrets" in entry["message"]) == ("kept", True)
    kubectl("delete", "namespace", entry["name"], "--wait=false")


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"existingSecret": "s", "rbac": {"scope": "cluster"}}, "No image is published"),
        ({"image": REQUIRED["image"], "rbac": {"scope": "cluster"}}, "Set existingSecret"),
        (REQUIRED, "List the namespaces"),
        ({**REQUIRED, "rbac": {"namespaces": ["pullcord"]}}, "own namespace"),
        ({**REQUIRED, "rbac": {"scope": "cluster", "secret": True}}, "secret"),
    ],
)
def test_values_that_cannot_work_are_refused(values, complaint):
    done = render(values)

    assert done.returncode != 0
    assert complaint in done.stderr


def test_settings_reach_every_pod_as_they_were_written():
    settings = {"PULLCORD_MAX_NODES": 2_000_000, "PULLCORD_DELEGATE_FAULTS": True, "PULLCORD_LEASE": "5s"}
    objects = objects_of({"rbac": {"namespaces": ["shop"]}, "settings": settings})

    pods = [each["spec"]["template"]["spec"] for each in objects if each["kind"] in ("Deployment", "Job")]
    assert {pod["containers"][0]["args"][0] for pod in pods} == {*ROLES, "migrate"}
    for pod in pods:
        given = {entry["name"]: entry.get("value") for entry in pod["containers"][0]["env"]}
        assert [given[name] for name in settings] == ["2000000", "true", "5s"]
        assert given["PULLCORD_DEFAULT_NAMESPACE"] == "shop"

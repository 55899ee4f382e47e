"""Each ready role is enough for its faults, and so is what a refusal prints."""

import pytest
import yaml

from tests.faults.scene import server_pod
from tests.operations.test_chart import objects_of
from tests.support.accounts import ROLES, Account
from tests.support.kube import Kubectl, leftovers
from tests.support.product import Pullcord
from tests.support.waiting import wait_for
from tests.support.workflows import apply, deployment, serial, step, target, task, workflow
from workflows_app.cluster.access import Permission
from workflows_app.services.planning import grants


@pytest.fixture
def account(sandbox, kubectl, namespace, tmp_path):
    with Account(sandbox, kubectl, namespace, tmp_path) as made:
        yield made


@pytest.fixture
def limited(account, namespace, tmp_path):
    with Pullcord(tmp_path / "limited", account.kubeconfig, PULLCORD_DEFAULT_NAMESPACE=namespace) as pullcord:
        yield pullcord


def deploy(kubectl):
    pod = server_pod("web", volumes=[{"name": "data", "emptyDir": {}}])
    pod["spec"]["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    kubectl("apply", "-f-", input=deployment("web", 1, {"metadata": pod["metadata"], "spec": pod["spec"]}))
    kubectl("create", "service", "clusterip", "web", "--tcp=8080")
    kubectl("rollout", "status", "deployment/web")


def inject(pullcord, line, **settings):
    done = pullcord("fault", *line.split(), "-o", "json", **settings)
    assert done.code == 0, done.stderr
    return done.json()


LEVELS = {
    "pod-faults": ["pod-failure service/web --for 1s", "pod-kill deployment/web"],
    "container-kill": ["container-kill deployment/web --container main"],
    "workload-faults": ["scale deployment/web --replicas 2 --for 1s", "restart app=web"],
    "in-pod-faults": [
        f"{words} --for 1s"
        for words in (
            "partition deployment/web",
            "delay service/web --latency 10ms",
            "cpu app=web --load 10",
            "dns app=web",
            "http app=web --port 8080 --abort",
            "disk app=web --path /data --size 1Mi",
        )
    ],
}


@pytest.mark.long
@pytest.mark.real
@pytest.mark.parametrize("level", LEVELS)
def test_a_role_is_enough_for_its_faults(level, account, limited, kubectl):
    deploy(kubectl)
    account.bind(level)

    for line in LEVELS[level]:
        assert inject(limited, line)["nodes"][0]["targets"]

    beyond = "restart deployment/web" if level != "workload-faults" else "pod-kill app=web"
    refused = limited("fault", *beyond.split())
    assert (refused.code, "these credentials may not" in refused.stderr) == (2, True)


def watchdogs(run):
    return [entry for entry in run["receipt"]["entries"] if "watchdog" in entry["name"]]


@pytest.mark.long
@pytest.mark.real
def test_the_watchdogs_role_is_enough_for_one(account, limited, kubectl):
    deploy(kubectl)
    account.bind("pod-faults")
    unguarded = inject(limited, "pod-failure app=web --for 1s")
    account.bind("watchdog")

    guarded = inject(limited, "pod-failure app=web --for 1s")

    assert (watchdogs(unguarded), bool(watchdogs(guarded))) == ([], True)
    assert kubectl.json("get", "roles")["items"] == []


@pytest.mark.long
@pytest.mark.real
def test_the_roles_for_nodes_are_enough_for_their_faults_and_their_watchdog(own_sandbox, tmp_path):
    own_sandbox.up("real", nodes=2)
    kubectl = Kubectl(own_sandbox, "default")
    deploy(kubectl)
    kubectl("create", "namespace", "guards")
    account = Account(own_sandbox, kubectl, "default", tmp_path)
    account.bind("node-faults", everywhere=True)

    with Pullcord(tmp_path / "limited", account.kubeconfig, PULLCORD_WATCHDOG_NAMESPACE="guards") as limited:
        drained = inject(limited, "drain deployment/web --for 1s")
        inject(limited, "taint node/node-1 --taint outage:NoExecute --for 1s")
        account.bind("node-watchdog", everywhere=True)
        account.bind("watchdog", namespace="guards")
        guarded = inject(limited, "cordon topology.kubernetes.io/zone=zone-b --node-labels --for 1s")

    assert (drained["nodes"][0]["evidence"]["podsEvicted"], watchdogs(drained)) == (1, [])
    assert watchdogs(guarded)

    def closed():
        return [
            node
            for node in kubectl.json("get", "nodes")["items"]
            if node["spec"].keys() & {"unschedulable", "taints"}
        ]

    wait_for(lambda: not closed(), what="the nodes to be open")


def rights_in(roles):
    return {
        (group, resource, verb)
        for role in roles
        for rule in role.get("rules", [])
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }


@pytest.mark.parametrize(
    ("rbac", "levels"),
    [
        ({"namespaces": ["shop"]}, "pod-faults workload-faults"),
        ({"namespaces": ["shop"], "exec": True}, "in-pod-faults container-kill artifacts"),
        ({"namespaces": ["shop"], "watchdog": True}, "watchdog"),
        ({"namespaces": ["shop"], "nodeFaults": True}, "node-faults"),
    ],
)
def test_the_chart_grants_what_the_roles_do(rbac, levels):
    roles = [yaml.safe_load((ROLES / f"{level}.yaml").read_text()) for level in levels.split()]

    assert rights_in(roles) - rights_in(objects_of({"rbac": rbac})) == set()


@pytest.mark.real
def test_one_refusal_prints_all_that_a_fault_lacks(account, limited, kubectl):
    deploy(kubectl)
    line = "partition deployment/web --for 1s"

    refused = limited("fault", *line.split())
    assert (refused.code, refused.stdout) == (2, "")
    account.apply(refused.stderr[refused.stderr.index("# To grant") :])

    assert inject(limited, line)["nodes"][0]["targets"]


@pytest.mark.long
@pytest.mark.parametrize("ephemeral", [False, True], ids=["namespace", "ephemeral"])
def test_a_run_passes_with_what_its_plan_and_refusal_print(ephemeral, account, limited, kubectl):
    web = deployment("web")
    steps = [
        apply("deploy", web, options={"wait": False}),
        step("ready", "Wait", wait={"target": target(web)}),
        task("work", stdout="measured", expect=["stdout == 'measured'"]),
    ]
    file = limited.file(
        workflow(serial("main", *(each["name"] for each in steps)), *steps, ephemeralNamespace=ephemeral)
    )

    rules = limited("run", file, "-o", "json").json()["missingRules"]
    assert limited("plan", file).stdout.endswith(rules)
    account.apply(rules)

    done = limited("run", file)
    assert done.code == 0, done.stdout + done.stderr
    assert ("ClusterRole" in rules, leftovers(kubectl)) == (ephemeral, [])


def test_a_second_grant_does_not_replace_the_first():
    reading, deleting = (Permission(verb, "", "pods", "shop") for verb in ("get", "delete"))
    named = Permission("patch", "apps", "deployments", "shop", "web")

    first, binding = grants.manifests([reading, reading._replace(name="web-0"), named], "ada@example.com")
    second, _ = grants.manifests([deleting], "ada@example.com")

    assert first["metadata"]["name"] != second["metadata"]["name"]
    assert first["rules"] == [
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]},
        {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["patch"], "resourceNames": ["web"]},
    ]
    assert [(each["kind"], each["name"]) for each in binding["subjects"]] == [("User", "ada@example.com")]

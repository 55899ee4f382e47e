import base64
import re

from tests.support.environment import Environment, kept
from tests.support.kube import leftovers
from tests.support.workflows import config_map, deployment, job, step, suspend, target, task


def test_each_lifetime_ends_when_it_says(environment):
    first = environment.deploy(
        *(kept(keep, config_map(keep), keep=keep) for keep in ("run", "revision", "workflow", "forever"))
    )
    assert environment.data().keys() == {"revision", "workflow", "forever"}
    assert "revision 1 of workflow shop" in str(first.get("receipt"))

    second = environment.deploy(kept("next", config_map("next")))
    assert environment.data().keys() == {"next", "workflow", "forever"}
    assert second.outcomes()["ConfigMap", "revision"] == "deleted"

    environment.delete()
    assert environment.data().keys() == {"forever"}
    assert environment.objects("controllerrevisions") == {}
    assert environment.server.http.get(environment.route).status_code == 404


def test_the_lifetime_in_the_latest_apply_governs(environment):
    for keep, remains in [("forever", True), ("workflow", True), ("revision", True), ("run", False)]:
        environment.deploy(kept("make", config_map("a", keep=keep), keep=keep))

        assert environment.data() == ({"a": {"keep": keep}} if remains else {})


def test_an_unchanged_revision_writes_nothing_and_restarts_nothing(environment, kubectl):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"a": "b"}}
    steps = (
        kept("deploy", deployment("web", 2), config_map("a", x="1"), secret),
        kept("migrate", job("migrate")),
    )

    def versions():
        kinds = "deployments,configmaps,secrets,jobs,pods,controllerrevisions"
        return {
            item["metadata"]["uid"]: item["metadata"]["resourceVersion"]
            for item in kubectl.json("get", kinds)["items"]
        }

    environment.deploy(*steps)
    before = versions()

    assert environment.deploy(*steps)["revision"] == 1
    assert versions() == before


def test_a_revision_that_fails_half_way_leaves_the_old_one_and_can_be_rolled_back(environment):
    environment.deploy(kept("make", config_map("old"), config_map("both", v="1")))

    environment.run(
        kept("make", config_map("new"), config_map("both", v="2")), task("test", exit_code=1)
    ).ends("Failed")

    assert environment.data() == {"old": None, "new": None, "both": {"v": "2"}}
    changed = {
        re.sub(r"(?<=^.) +", "", line) for line in environment.get("diff", **{"from": 1})["diff"].splitlines()
    }
    assert {"-v: '1'", "+v: '2'"} <= changed
    assert environment.roll_back().ends("Succeeded")["revision"] == 1
    assert environment.data() == {"old": None, "both": {"v": "1"}}


def test_nothing_is_collected_while_another_run_is_under_way(environment):
    waiting = environment.run(kept("make", config_map("old")), suspend("hold"))
    waiting.until("hold", phase="Running")

    environment.deploy(kept("make", config_map("new")))
    waiting.abort().ends("Aborted")

    assert environment.data().keys() == {"old", "new"}


def test_an_object_that_moves_to_another_version_of_its_group_survives(environment):
    def autoscaler(version):
        spec = {"scaleTargetRef": target(deployment("web")), "maxReplicas": 3}
        return {
            "apiVersion": f"autoscaling/{version}",
            "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": "web"},
            "spec": spec,
        }

    environment.deploy(kept("make", autoscaler("v1")))
    uid = environment.objects("hpa")["web"]["metadata"]["uid"]

    environment.deploy(kept("make", autoscaler("v2")))

    assert environment.objects("hpa")["web"]["metadata"]["uid"] == uid


def test_a_replaced_object_and_a_copy_survive_collection(environment, kubectl):
    environment.deploy(kept("make", config_map("a"), drift="ignore"))
    marks = {key: environment.objects()["a"]["metadata"][key] for key in ("labels", "annotations")}
    kubectl("delete", "configmap/a")
    for name in ("a", "copy"):
        kubectl("create", "-f-", input={**config_map(name), "metadata": {"name": name, **marks}})

    assert environment.delete().outcomes()["ConfigMap", "a"] == "replaced"
    assert environment.data().keys() == {"a", "copy"}


def test_a_kept_job_goes_with_its_pods(environment, kubectl):
    environment.deploy(kept("migrate", job("migrate")))
    assert len(leftovers(kubectl)) == 2

    environment.delete()

    assert leftovers(kubectl) == []


def test_an_adopted_object_is_restored_when_its_lifetime_ends(environment, kubectl):
    kubectl("create", "-f-", input=config_map("theirs", mode="calm", other="x"))
    before = environment.objects()["theirs"]

    for data in ({"mode": "wild", "added": "1"}, {"mode": "wilder"}):
        environment.deploy(kept("take", config_map("theirs", **data), adopt=True))
        assert environment.data() == {"theirs": {"other": "x", **data}}

    assert environment.deploy(task("nothing")).outcomes()["ConfigMap", "theirs"] == "restored"
    after = environment.objects()["theirs"]
    del before["metadata"]["resourceVersion"], after["metadata"]["resourceVersion"]
    assert after == before


def test_a_delete_step_drops_the_object_from_the_trackers(environment):
    environment.deploy(kept("make", config_map("a"), keep="workflow"))

    environment.deploy(step("drop", "Delete", delete={"target": target(config_map("a"))}))

    listed = [
        entry["kind"] for tracker in environment.get("trackers")["results"] for entry in tracker["resources"]
    ]
    assert (listed, environment.data()) == (["ControllerRevision"], {})


def test_passive_mode_deletes_nothing_and_finalizes_what_is_gone(pullcord, kubectl, namespace):
    # A server that has been up for a minute may finalize by itself, ahead of the request.
    environment = Environment(pullcord.serve(), namespace, kubectl)

    def collect(**options):
        report = environment.server.http.post("gc", json=options).json()
        return [[line for line in report[part] if namespace in line] for part in ("finalized", "waitingFor")]

    environment.deploy(kept("make", config_map("old"), config_map("both")), gc={"mode": "passive"})
    environment.deploy(kept("make", config_map("both")), gc={"mode": "passive"})

    assert collect() == [[], [f"{namespace}/shop revision 1: ConfigMap old"]]
    kubectl("delete", "configmap/old")
    assert collect(dryRun=True) == collect() == [[f"{namespace}/shop revision 1"], []]
    assert [
        tracker["revision"] for tracker in environment.get("trackers")["results"] if tracker["revision"]
    ] == [2]
    assert environment.data().keys() == {"both"}


def test_component_revisions_hold_no_secret_and_are_pruned_only_by_a_success(environment):
    def make(version):
        secret = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "s"},
            "stringData": {"pin": "abc"},
        }
        return kept("make", config_map("a", version=str(version)), secret)

    def versions():
        stored = environment.objects("controllerrevisions").values()
        assert "abc" not in str([each["data"] for each in stored])
        return sorted(each["data"]["manifests"][0]["data"]["version"] for each in stored)

    limit = {"gc": {"revisionHistoryLimit": 1}}
    for version in (1, 2):
        environment.deploy(make(version), **limit)
    environment.run(make(3), task("test", exit_code=1), **limit).ends("Failed")
    assert versions() == ["1", "2", "3"]

    environment.deploy(make(4), **limit)

    assert versions() == ["3", "4"]
    assert base64.b64decode(environment.objects("secrets")["s"]["data"]["pin"]) == b"abc"


def test_an_ephemeral_namespace_cannot_keep_anything(environment):
    environment.run(kept("make", config_map("a")), ephemeralNamespace=True).ends("Failed", "OutsideNamespace")


def test_a_namespace_outlasts_its_lifetime_while_it_holds_what_is_kept(environment, kubectl, namespace):
    other = f"{namespace}-other"
    container = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": other}}
    inside = {**config_map("a"), "metadata": {"name": "a", "namespace": other}}

    run = environment.deploy(kept("container", container, keep="run"), kept("inside", inside, keep="forever"))

    assert run.outcomes()["Namespace", other] == "kept"
    assert kubectl.json("get", "configmap/a", f"--namespace={other}")
    kubectl("delete", "namespace", other, "--wait=false")

import json
import secrets

import pytest

from tests.support.jobs import counts, pod_set, queue_job
from tests.support.kube import leftovers
from tests.support.product import Run
from tests.support.waiting import wait_for
from tests.support.workflows import FOREVER, pod_template, serial, suspend, workflow

RUNNING = "AtLeastOneJobIsRunning"
NOTHING = {"jobs": 0, "resources": {}}


def running(run):
    run.until("main", reason=RUNNING)
    return run


def steps_of(pods):
    return {pod["metadata"]["labels"]["pullcord.dev/step"] for pod in pods}


@pytest.fixture
def widgets(kubectl):
    """A resource that no other test uses: two nodes have five each."""
    name, nodes = f"test.pullcord.dev/widget-{secrets.token_hex(4)}", ("node-1", "node-2")

    def advertise(amount):
        status = json.dumps({"status": {"capacity": {name: amount}, "allocatable": {name: amount}}})
        for node in nodes:
            kubectl("patch", "node", node, "--subresource=status", "--type=merge", "-p", status)

    advertise("5")
    yield name
    advertise(None)


@pytest.mark.simulated
def test_a_pod_that_fits_no_single_node_waits_and_holds_nobody_back(start, queue, widgets):
    name = queue.set({}, maxOvertakes=0)
    large = start(queue_job(pod_set(1, requests={widgets: 6}), queue=name))

    message = large.until("main", reason="WaitingForRoom")["message"]

    assert "no single node has room" in message
    assert f"needs {widgets} 6, and the most that a node has free is 5" in message
    start(queue_job(pod_set(2, requests={widgets: 5}), queue=name)).ends("Succeeded")
    assert large.abort().ends("Aborted").outcomes() == {}
    assert queue["demand"] == NOTHING


@pytest.mark.parametrize("limit", ["quota", pytest.param("room", marks=pytest.mark.simulated)])
def test_two_jobs_that_each_need_most_of_it_run_one_after_the_other(request, start, queue, history, limit):
    if limit == "quota":
        job = queue_job(pod_set(3, 1), queue=queue.set({"cpu": "500m"}))
    else:
        job = queue_job(pod_set(3, 1, {request.getfixturevalue("widgets"): 2}))

    for run in [start(job), start(job)]:
        assert run.ends("Succeeded")["jobs"] == counts(successful=3)

    moments = list(history.moments())
    assert max(map(len, moments)) == 3
    assert max(len(steps_of(pods)) for pods in moments) == 1


def test_a_large_job_runs_although_small_ones_keep_coming(start, queue):
    name = queue.set({"cpu": "200m"}, maxOvertakes=2)
    small = queue_job(pod_set(1, FOREVER), queue=name)
    present = running(start(small))
    large = start(queue_job(pod_set(2), queue=name))
    waiting = large.until("main", reason="WaitingForQuota")["message"]
    assert waiting == f"Place 1 in queue {name}: it needs cpu 200m, and 100m of the quota of 200m is free."

    # Each arrives before the one before it leaves, so that the quota is never wholly free.
    for _ in range(2):
        present, earlier = running(start(small)), present
        earlier.abort().ends("Aborted")
    latest = start(small)
    assert "Place 2" in latest.until("main", reason="WaitingForTurn")["message"]
    present.abort()

    large.ends("Succeeded")
    running(latest).abort().ends("Aborted")


def test_priority_goes_first_and_the_queue_shows_its_load(start, server, queue):
    name = queue.set({"cpu": "200m", "memory": "1Gi"})
    holder = running(start(queue_job(pod_set(2, FOREVER), queue=name)))
    early = start(queue_job(pod_set(2), queue=name))
    early.until("main", reason="WaitingForQuota")
    urgent = start(queue_job(pod_set(1, FOREVER, {"cpu": "150m"}), queue=name, priority=5))
    wait_for(lambda: "Place 2" in early.node("main")["message"])

    assert [(job["run"], job["state"], job["place"]) for job in queue["jobs"]] == [
        (holder.id, "admitted", None),
        (urgent.id, "waiting", 1),
        (early.id, "waiting", 2),
    ]
    assert queue["usage"] == {"cpu": 1, "memory": 0}
    assert queue["demand"] == {"jobs": 3, "resources": {"cpu": "550m", "pods": "5"}}
    assert [(level["priority"], level["waiting"]["resources"]["cpu"]) for level in queue["priorities"]] == [
        (5, "150m"),
        (0, "200m"),
    ]
    assert urgent.id[:8] in server.cli("queue", "get", name).stdout
    assert server.http.delete(f"queues/{name}").status_code == 409

    holder.abort()
    running(urgent)
    assert early["jobs"] == counts(pending=2)
    queue.set({"cpu": "350m"})
    early.ends("Succeeded")
    urgent.abort().ends("Aborted")


def test_a_preempted_job_is_queued_again_without_its_successful_pods(start, queue, history):
    name = queue.set({"cpu": "300m"}, preemption=True)
    spared = running(start(queue_job(pod_set(1, FOREVER), queue=name)))
    victim = start(queue_job(pod_set(1, FOREVER), pod_set(1, name="quick"), queue=name))
    victim.until("main", jobs=counts(running=1, successful=1))

    urgent = running(start(queue_job(pod_set(2, FOREVER), queue=name, priority=1)))

    victim.until("main", reason="WaitingForQuota", jobs=counts(pending=1, successful=1, stopped=1))
    urgent.abort().ends("Aborted")
    victim.until("main", jobs=counts(running=1, successful=1, stopped=1))
    assert spared["jobs"] == counts(running=1)
    for run in (victim.abort(), spared.abort()):
        run.ends("Aborted")
    assert max(map(len, history.moments())) == 3
    assert queue["demand"] == NOTHING


def test_a_vanished_pod_is_replaced_and_a_successful_one_is_not(start, kubectl):
    run = start(queue_job(pod_set(1, FOREVER), pod_set(1, name="quick")))
    run.until("main", jobs=counts(running=1, successful=1))

    kubectl("delete", "pods", "--all")

    run.until("main", jobs=counts(running=1, successful=1, stopped=1))
    first, _, second = run.all("jobs")
    assert (first["reason"], second["name"]) == ("Replaced", f"{first['name']}r1")
    assert kubectl("get", "pods", "--output=name").split() == [f"pod/{second['name']}"]
    run.abort().ends("Aborted")


def test_pods_that_are_not_all_scheduled_are_released_and_queued_again(pullcord, kubectl, namespace):
    server = pullcord.serve(PULLCORD_SCHEDULING_GRACE="3s")
    # Admission does not look at affinity between pods, so only the scheduler knows that this cannot be met.
    term = {"labelSelector": {"matchLabels": {"app": "friend"}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    job = queue_job(pod_set(1, FOREVER), pod_set(1, FOREVER, name="picky", affinity=affinity))

    run = server.submit(workflow(job), namespace)

    def setbacks():
        return [event["data"] for event in run.all("events") if event["type"] == "requeued"]

    # A scheduler that is slower than the grace has given its reason by a later round.
    wait_for(lambda: any("pod affinity" in setback["message"] for setback in setbacks()))
    assert {setback["reason"] for setback in setbacks()} == {"NotAllScheduled"}
    friend = {"apiVersion": "v1", "kind": "Pod", **pod_template(FOREVER, labels={"app": "friend"})}
    friend["metadata"]["name"] = "friend"
    kubectl("create", "-f", "-", input=friend)
    wait_for(lambda: run["jobs"]["running"] == 2)
    jobs = running(run)["jobs"]
    assert (jobs["running"], jobs["failed"], jobs["stopped"] >= 2) == (2, 0, True)
    assert len(kubectl("get", "pods", "--output=name").split()) == 3
    run.abort().ends("Aborted")


def test_quota_returns_when_the_step_fails_though_its_run_goes_on(start, queue):
    job = queue_job(pod_set(1, FOREVER), pod_set(1, name="bad", exit_code=2), name="work")
    job["queueJob"]["queue"], job["allowFailure"] = queue.set({"cpu": "200m"}), True

    run = start(serial("main", "work", "linger"), job, suspend("linger"))

    run.until("work", phase="Failed", reason="AtLeastOneJobHasFailed", jobs=counts(failed=1, stopped=1))
    assert queue["demand"] == NOTHING
    run.abort().ends("Aborted")


@pytest.mark.parametrize(
    ("pods", "known", "reason", "words"),
    [
        (pod_set(3), True, "NeverFits", "it needs cpu 300m, and the whole quota is 200m"),
        (pod_set(1), False, "NoSuchQueue", "pullcord queue set"),
        (pod_set(1, hostname="Not A Name"), True, "Invalid", "Pod set workers was refused"),
    ],
)
def test_a_job_that_can_never_run_fails_before_any_pod_exists(start, queue, pods, known, reason, words):
    name = queue.set({"cpu": "200m"}) if known else "elsewhere"

    run = start(queue_job(pod_set(1, name="fine", requests={"memory": "64Mi"}), pods, queue=name))

    assert words in run.ends("Failed", reason)["message"]
    assert run.outcomes() == {}


def test_demand_includes_the_namespaces_default_requests(start, queue, kubectl):
    limits = {"limits": [{"type": "Container", "defaultRequest": {"memory": "96Mi"}}]}
    defaults = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults"}, "spec": limits}
    kubectl("create", "-f", "-", input=defaults)

    run = start(queue_job(pod_set(2), queue=queue.set({"memory": "100Mi"})))

    assert "it needs memory 192Mi" in run.ends("Failed", "NeverFits")["message"]


def test_a_resource_quota_lets_in_the_whole_job_or_none_of_it(start, kubectl):
    kubectl("create", "quota", "team", "--hard=pods=3")
    wait_for(lambda: kubectl.json("get", "quota", "team")["status"].get("used"))
    start(queue_job(pod_set(4))).ends("Failed", "NeverFits")
    holder = running(start(queue_job(pod_set(2, FOREVER))))

    run = start(queue_job(pod_set(2)))

    run.until("main", message="Waiting for its namespace: it needs pods 2, and ResourceQuota team leaves 1.")
    holder.abort()
    assert run.ends("Succeeded")["jobs"] == counts(successful=2)


def test_an_mcad_file_runs_as_it_is(server, namespace, kubectl):
    item = {"replicas": 2, "type": "Pod", "template": {"kind": "PodTemplate", "template": pod_template()}}
    document = {
        "apiVersion": "arbitrator.incubator.k8s.io/v1alpha1",
        "kind": "XQueueJob",
        "metadata": {"name": "old"},
        "spec": {"schedSpec": {"minAvailable": 2}, "resources": {"Items": [item]}},
    }

    assert server.submit(document, namespace).ends("Succeeded")["jobs"] == counts(successful=2)
    assert leftovers(kubectl) == []


def test_a_one_shot_run_waits_for_a_servers_job_in_the_same_home(server, start, queue, namespace):
    name = queue.set({"pods": 1})
    holder = running(start(queue_job(pod_set(1, FOREVER), queue=name)))
    file = server.pullcord.file(workflow(queue_job(pod_set(1), queue=name)))
    command = server.pullcord.start("run", file, "-n", namespace)
    Run(server, command.wait_for_output(r"Run (\w+)")[1]).until("main", reason="WaitingForQuota")

    holder.abort()

    assert command.wait().code == 0

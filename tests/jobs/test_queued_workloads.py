"""Jobs, Deployments and StatefulSets through a queue, with their real controllers."""

import json

import pytest

from tests.support.jobs import counts, pod_set, queue_job
from tests.support.kube import leftovers
from tests.support.waiting import wait_for
from tests.support.workflows import FOREVER, job, workflow
from tests.support.wrapped import app_wrapper, asking, custom, mcad_wrapper, once, queued, service
from workflows_app.core.queues.quantities import parse_quantity

RUNNING = "AtLeastOneJobIsRunning"
NOTHING = {"jobs": 0, "resources": {}}
LASTING = {"deadline": "1h"}


def in_queue(name):
    return {"labels": {"kueue.x-k8s.io/queue-name": name}}


def setbacks(run):
    return [event["data"] for event in run.all("events") if event["type"] == "requeued"]


def with_claims(name, replicas):
    stateful = service(name, replicas, "30m", "StatefulSet")
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    stateful["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    stateful["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] = [
        {"name": "data", "mountPath": "/data"}
    ]
    return stateful


def remains(kubectl):
    return kubectl("get", "jobs,deployments,statefulsets,pods,pvc", "--output=name").split()


@pytest.mark.also_real
def test_a_wrapped_job_deployment_and_stateful_set_wait_whole_and_run_whole(
    server, start, queue, kubectl, namespace
):
    name = queue.set({"cpu": "200m"})
    holder = start(queue_job(pod_set(1, FOREVER), queue=name))
    holder.until("main", reason=RUNNING)
    wrapped = [job("work", once("10m"), parallelism=2), service("web", 2, "20m"), with_claims("db", 2)]

    run = server.submit(app_wrapper(*wrapped, **in_queue(name)), namespace)

    assert "it needs cpu 120m" in run.until("wrapped", reason="WaitingForQuota")["message"]
    assert kubectl("get", "jobs,deployments,statefulsets", "--output=name") == ""
    holder.abort().ends("Aborted")
    assert run.ends("Succeeded")["jobs"] == counts(successful=1, stopped=2)
    said = sorted(log["text"].strip() for log in run.get("logs", node=1)["results"])
    assert said == [f"asks for {cpu}" for cpu in ("10m", "20m", "30m") for _ in range(2)]
    assert (remains(kubectl), leftovers(kubectl), queue["demand"]) == ([], [], NOTHING)


def test_it_is_taken_back_until_min_available_pods_come_up(server, queue, kubectl, namespace):
    # Admission does not look at affinity between pods, so only the scheduler knows that this cannot be met.
    term = {"labelSelector": {"matchLabels": {"app": "friend"}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    wrapped = service("web", 1, "10m"), service("picky", 2, "20m", affinity=affinity)
    annotations = {"workload.codeflare.dev.appwrapper/retryPausePeriodDuration": "0.1s"}
    metadata = {**in_queue(queue.set({"cpu": "1"})), "annotations": annotations}
    scheduling = {"minAvailable": 2, "requeuing": {"timeInSeconds": 2}}

    run = server.submit(mcad_wrapper(*wrapped, metadata=metadata, schedulingSpec=scheduling), namespace)

    # A scheduler that is slower than the time allowed has given its reason by a later round.
    wait_for(lambda: any("pod affinity" in setback["message"] for setback in setbacks(run)))
    assert {setback["reason"] for setback in setbacks(run)} == {"TooFewAvailable"}
    friend = {
        "apiVersion": "v1",
        "kind": "Pod",
        **asking("0"),
        "metadata": {"name": "friend", "labels": {"app": "friend"}},
    }
    kubectl("create", "-f", "-", input=friend)
    run.until("wrapped", reason=RUNNING, jobs=counts(running=2))
    run.says("wrapped", "with 3 pods up")
    pods = kubectl.json("get", "pods", "--selector=app!=friend")["items"]
    requested = sum(
        parse_quantity(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"]) for pod in pods
    )
    assert queue["admitted"]["resources"] == {"cpu": f"{requested}m", "pods": str(len(pods))}
    run.abort().ends("Aborted")
    assert (remains(kubectl), queue["demand"]) == (["pod/friend"], NOTHING)


@pytest.mark.long
@pytest.mark.also_real
def test_a_preempted_stateful_set_comes_back_and_leaves_no_claim(start, queue, kubectl):
    name = queue.set({"cpu": "100m"}, preemption=True)
    victim = start(queued(with_claims("db", 1), queue=name, fields=LASTING))
    victim.until("main", reason=RUNNING)

    urgent = start(queued(job("urgent", once("100m", FOREVER)), queue=name, priority=1))

    urgent.until("main", reason=RUNNING)
    victim.until("main", reason="WaitingForQuota", jobs=counts(pending=1))
    assert [each for each in remains(kubectl) if "db" in each] == []
    urgent.abort().ends("Aborted")
    victim.until("main", reason=RUNNING, jobs=counts(running=1))
    assert "persistentvolumeclaim/data-db-0" in remains(kubectl)
    assert set(victim.abort().ends("Aborted").outcomes().values()) == {"deleted"}
    assert (remains(kubectl), queue["demand"]) == ([], NOTHING)


@pytest.mark.long
@pytest.mark.also_real
def test_a_failed_job_is_tried_again_and_then_kept_on_request(start, queue, kubectl):
    requeue = {"onFailure": True, "limit": 1, "pause": 0}
    main = queued(
        job("work", once("10m", exit_code=3)), service("web", 1, "10m"), queue=queue.set({}), requeue=requeue
    )

    run = start(main, keepOnFailure="1h")

    assert "Job work: BackoffLimitExceeded" in run.until("main", phase="Failed")["message"]
    assert [setback["reason"] for setback in setbacks(run)] == ["AtLeastOneJobHasFailed"]
    assert {each.partition("-")[0] for each in remains(kubectl)} == {"job.batch/work", "pod/work"}
    assert queue["demand"] == NOTHING
    run.abort()
    wait_for(lambda: run.get("receipt")["verified"])
    assert remains(kubectl) == []


@pytest.mark.long
def test_workloads_are_fitted_to_a_restricted_namespace(start, kubectl, namespace):
    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")

    start(queued(job("work", once("10m")), service("web", 1, "10m"))).ends("Succeeded")


@pytest.fixture
def widget_kind(kubectl, namespace):
    group = f"{namespace}.example.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    names = {"kind": "Widget", "plural": "widgets"}
    definition = custom(
        *("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}"),
        group=group,
        scope="Namespaced",
        names=names,
        versions=versions,
    )
    kubectl("create", "-f", "-", input=definition)
    kubectl("wait", "--for=condition=Established", f"crd/widgets.{group}")
    yield group
    kubectl("delete", "crd", f"widgets.{group}")


@pytest.mark.long
def test_a_custom_kind_is_queued_by_its_declared_pods_and_ends_by_its_condition(
    start, queue, kubectl, widget_kind
):
    incomplete = asking("10m")
    incomplete["spec"]["containers"][0]["volumeMounts"] = [{"name": "from-its-controller", "mountPath": "/x"}]
    workload = {
        "manifest": custom(f"{widget_kind}/v1", "Widget", roles=[{"pod": incomplete}]),
        "podSets": [{"path": "spec.roles[0].pod"}, {"requests": {"cpu": "20m"}, "replicas": 2}],
        "successWhen": "object.status.done",
    }
    run = start(queued(workload, queue=queue.set({"cpu": "1"})))
    run.says("main", "0 of the 1 pods it needs are up. Waiting for Widget work: object.status.done")
    assert queue["admitted"]["resources"] == {"cpu": "50m", "pods": "3"}

    # The test is the controller.
    labels = kubectl.json("get", f"widgets.{widget_kind}", "work")["spec"]["roles"][0]["pod"]["metadata"][
        "labels"
    ]
    pod = {"apiVersion": "v1", "kind": "Pod", **asking("10m"), "metadata": {"name": "made", "labels": labels}}
    kubectl("create", "-f", "-", input=pod)
    run.until("main", reason=RUNNING)
    kubectl(
        "patch",
        f"widgets.{widget_kind}",
        "work",
        "--type=merge",
        "-p",
        json.dumps({"status": {"done": True}}),
    )

    assert run.ends("Succeeded").outcomes() == {("Widget", "work"): "deleted"}


def test_the_plan_names_each_workload_and_a_missing_kind(server, namespace):
    source = workflow(
        queued(
            with_claims("db", 1),
            custom("ray.io/v1", "RayJob", rayClusterSpec={"headGroupSpec": {"template": asking("1")}}),
        )
    )

    plan = server.cli("plan", server.pullcord.file(source), "-n", namespace)

    said = " ".join((plan.stdout + plan.stderr).split())
    assert plan.code != 0
    assert all(
        words in said
        for words in ("StatefulSet", "once queue default admits it", "data-db-N", "install its CRD")
    )

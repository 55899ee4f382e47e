"""The workloads of a QueueJob: their demand, and their life in the pure engine."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.confinement.test_reach_decisions import refusal
from tests.core.jobs.test_decisions import Jobs
from tests.support.jobs import counts, pod_set, queue_job
from tests.support.simulation import SCRIPT, START
from tests.support.workflows import FOREVER, job, workflow
from tests.support.wrapped import asking, custom, once, queued, service
from workflows_app.core.base.limits import Limits
from workflows_app.core.language.loader import load
from workflows_app.core.language.source.problems import InvalidWorkflow
from workflows_app.core.model.signals import Sighting
from workflows_app.core.queues.demand import pod_demand
from workflows_app.core.queues.quantities import format_resources, times, total
from workflows_app.core.queues.room import POD_SET, TICKET, Claim, Room, Shape
from workflows_app.core.queues.workloads import QueuedWorkload

ONE, TEN, HUNDRED = asking("1"), asking("10"), asking("100")
RAY = {
    "headGroupSpec": {"template": ONE},
    "workerGroupSpecs": [
        {"replicas": 2, "numOfHosts": 2, "template": TEN},
        {"minReplicas": 1, "template": HUNDRED},
        {"replicas": 9, "maxReplicas": 2, "template": HUNDRED},
        {"replicas": 9, "suspend": True, "template": HUNDRED},
    ],
}
LWS = ("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet")
WIDGET = ("example.com/v1", "Widget")


@pytest.mark.parametrize(
    ("manifest", "declared", "pods", "cpu"),
    [
        (job("a", ONE), [], 1, "1"),
        (job("a", ONE, parallelism=3), [], 3, "3"),
        (job("a", ONE, parallelism=5, completions=2), [], 2, "2"),
        (job("a", ONE, completions=7), [], 1, "1"),
        (service("a", 4, "250m"), [], 4, "1"),
        (service("a", None, "2", "StatefulSet"), [], 1, "2"),
        ({"apiVersion": "v1", "kind": "Pod", **ONE, "metadata": {"name": "a"}}, [], 1, "1"),
        (
            custom(
                "kubeflow.org/v1",
                "PyTorchJob",
                pytorchReplicaSpecs={"Master": {"template": ONE}, "Worker": {"replicas": 3, "template": TEN}},
            ),
            [],
            4,
            "31",
        ),
        (
            custom(
                "jobset.x-k8s.io/v1alpha2",
                "JobSet",
                replicatedJobs=[
                    {"replicas": 2, "template": job("a", ONE, parallelism=3)},
                    {"template": job("b", TEN)},
                ],
            ),
            [],
            7,
            "16",
        ),
        (custom(*LWS, replicas=2, leaderWorkerTemplate={"size": 3, "workerTemplate": ONE}), [], 6, "6"),
        (
            custom(
                *LWS,
                replicas=2,
                leaderWorkerTemplate={"size": 3, "leaderTemplate": TEN, "workerTemplate": ONE},
            ),
            [],
            6,
            "24",
        ),
        (custom("ray.io/v1", "RayCluster", **RAY), [], 8, "341"),
        (custom("ray.io/v1", "RayJob", rayClusterSpec=RAY), [], 9, "341500m"),
        (custom("ray.io/v1", "RayJob", rayClusterSpec=RAY, submissionMode="HTTPMode"), [], 8, "341"),
        (custom(*WIDGET, replicas=3, template=ONE), [], 3, "3"),
        (
            custom(*WIDGET, roles=[{"pod": ONE}]),
            [{"path": "spec.roles[0].pod", "replicas": 2}, {"requests": {"cpu": 10}, "replicas": 3}],
            5,
            "32",
        ),
    ],
)
def test_demand_is_that_of_the_pods_that_run_at_once(manifest, declared, pods, cpu):
    workload = QueuedWorkload.model_validate({"manifest": manifest, "podSets": declared})

    parts = (times(pod_demand(workload.sample(each)["spec"]), each.replicas) for each in workload.sources())

    demand = format_resources(total(parts))
    assert (demand["pods"], demand["cpu"]) == (str(pods), cpu)


def with_template(**changes):
    return job("a", {**ONE, **changes})


@pytest.mark.parametrize(
    ("template", "words"),
    [
        (queued(), "give either podSets or workloads"),
        (queued(job("a"), podSets=[pod_set(1)]), "give either podSets or workloads"),
        (queued(job("a"), job("a")), "Job a is listed twice"),
        (queued(job("a"), minAvailable=2), "minAvailable is 2, but its templates give 1 pods"),
        (queue_job(pod_set(2), minAvailable=3), "minAvailable is 3"),
        (queued(job("a", parallelism="two")), "spec.parallelism must be a whole number"),
        (queued(job("a", {"spec": {}})), "needs spec.template.spec.containers"),
        (queued(job("a", asking("lots"))), "'lots' is not a quantity"),
        (queued(with_template(spec={"containers": ["a"], "initContainers": [1]})), "no valid pod template"),
        (queued(with_template(metadata={"labels": ["a"]})), "no valid pod template"),
        (queued({**job("a"), "metadata": {"name": "a", "namespace": "b"}}), "leave out metadata.namespace"),
        (queued(custom("apps/v1", "DaemonSet", template=ONE)), "how many pods a DaemonSet makes"),
        (queued(custom(*WIDGET), fields={"deadline": "1m"}), "make no pods that pullcord knows of"),
        (queued({"manifest": job("a"), "podSets": [{"replicas": 1}]}), "give either path or requests"),
        (queued({"manifest": job("a"), "podSets": [{"path": "spec.template"}] * 2}), "two pod sets have"),
        (queued(service("a", 1, "1")), "would never end"),
    ],
)
def test_mistakes_are_found_at_load(template, words):
    with pytest.raises(InvalidWorkflow, match=words):
        load(json.dumps(workflow(template)), "f.yaml", Limits())


@pytest.mark.parametrize(
    ("workload", "words"),
    [
        (job("b", once("1", hostNetwork=True)), "only an admin may use hostNetwork"),
        (custom("rbac.authorization.k8s.io/v1", "Role"), "only an admin may change a Role"),
    ],
)
def test_a_queue_gives_an_operator_no_more_than_an_apply_does(workload, words):
    assert refusal(queued(job("a"))) == ""
    assert words in refusal(queued(job("a"), workload))


def test_the_room_of_an_ended_pod_stays_reserved_only_where_a_controller_replaces_it():
    status = {"allocatable": {"cpu": "2"}, "conditions": [{"type": "Ready", "status": "True"}]}
    node = {"metadata": {"name": "n"}, "spec": {}, "status": status}
    metadata = {"labels": {TICKET: "t", POD_SET: "a"}}
    room = Room([node], [{"metadata": metadata, "spec": {"nodeName": "n"}, "status": {"phase": "Succeeded"}}])

    def free(is_renewed):
        shape = Shape(name="a", replicas=1, request={"cpu": 1000}, is_renewed=is_renewed)
        return room.free([Claim(ticket="t", shapes=[shape])])["n"]["cpu"]

    assert (free(is_renewed=False), free(is_renewed=True)) == (2000, 1000)


class Controllers(Jobs):
    """Plays the controllers of Jobs and Deployments. `up(round)` says how many of a workload's pods start."""

    def __init__(self, *templates, up=lambda round: 99, silent=False, **options):
        super().__init__(*templates, **options)
        self.up, self.silent, self.live, self.rounds, self.version, self.notes = up, silent, {}, 0, 0, []

    def inspect(self, decision):
        self.notes += [
            (round(self.now - START), data["reason"]) for kind, data in decision.notes if kind == "requeued"
        ]

    def show(self, live):
        if self.live.get(live["metadata"]["name"]) is live:
            self.version += 1
            live["metadata"]["resourceVersion"] = str(self.version)
            if not self.silent:
                self.sight(1, live)

    def make(self, manifest, name):
        assert name not in self.live, f"{name} was created while it existed"
        metadata = {**manifest["metadata"], "name": name, "namespace": "test", "uid": f"{name}/{self.rounds}"}
        self.live[name] = live = {**copy.deepcopy(manifest), "metadata": metadata, "status": {}}
        self.show(live)
        return live

    def later(self, seconds, live, **status):
        self.agenda.append((self.now + seconds, lambda: (live.update(status=status), self.show(live))))

    def _create(self, request):
        (manifest,) = request.effect.manifests
        name, spec = manifest["metadata"]["name"], manifest["spec"]
        self.created_at.append((name, round(self.now - START)))
        workload, script = self.make(manifest, name), spec["template"]["metadata"]["annotations"]
        size = spec.get("replicas") or spec.get("parallelism") or 1
        for number in range(size):
            pod = self.make({"apiVersion": "v1", "kind": "Pod", **spec["template"]}, f"{name}-{number}")
            is_up = number < self.up(self.rounds)
            state = {"running": {}} if is_up else {"waiting": {"reason": script.get(f"{SCRIPT}waiting")}}
            ready = [{"type": "Ready", "status": str(is_up)}]
            self.later(1, pod, containerStatuses=[{"name": "main", "state": state}], conditions=ready)
        if manifest["kind"] == "Job" and self.up(self.rounds):
            codes = script[f"{SCRIPT}exit-code"].split(",")
            ending = "Complete" if codes[min(self.rounds, len(codes)) - 1] == "0" else "Failed"
            seconds = 1 + float(script[f"{SCRIPT}run-for"][:-1])
            self.later(seconds, workload, conditions=[{"type": ending, "status": "True"}])
        return {"objects": [copy.deepcopy(workload)]}

    def _look(self, request):
        for known in request.effect.objects:
            live = self.live.get(known.ref.name)
            is_there = live and live["metadata"]["uid"] == known.uid
            self.send(1, Sighting(object=live if is_there else known.stub(), deleted=not is_there))

    def _collect(self, request):
        return {}

    def _perform(self, request):
        kind = request.effect.stored_as
        if kind == "Survey":
            pods = [live for live in self.live.values() if live["kind"] == "Pod"]
            self.reply(request, {"objects": pods, "version": self.version})
            return
        if kind == "JoinQueue":
            assert not self.live, "it joined its queue while its workloads ran"
            self.rounds += 1
        elif kind == "ReturnQuota":
            self.live = {}
        super()._perform(request)


def test_too_few_pods_send_it_back_and_it_gets_longer_each_time():
    main = queued(
        service("web", 3, "1"),
        job("work", once("1", 500)),
        minAvailable=3,
        requeue={"after": "10s", "pause": "5s"},
    )

    run = Controllers(main, up=lambda round: 1 if round < 3 else 2).finish()

    assert run.notes == [(10, "TooFewAvailable"), (35, "TooFewAvailable")]
    assert [at for name, at in run.created_at if name == "web"] == [0, 15, 40]
    assert (run.run.phase, run.run.jobs, run.live) == ("Succeeded", counts(successful=1, stopped=1), {})


def test_at_its_limit_it_fails_and_names_what_held_a_pod_up():
    main = queued(service("web", 3, "1"), requeue={"after": "10s", "limit": 1}, fields={"deadline": "1h"})

    run = Controllers(main, up=lambda round: 2).finish()

    assert (run.run.reason, run.rounds, run.holds_quota) == ("TooFewAvailable", 2, False)
    assert "2 of the 3 pods it needs came up in 20s (pod web-2: it waits for a node)" in run.run.message


def test_a_silent_watch_does_not_send_back_what_has_come_up():
    main = queued(service("web", 2, "1"), requeue={"after": "1.05s"}, fields={"deadline": "1m"})

    run = Controllers(main, silent=True).finish()

    assert (run.notes, run["main"].phase, run["main"].reason) == ([], "Stopped", "EndedAsPlanned")


def test_a_job_that_has_finished_is_no_success_while_the_service_beside_it_never_came_up():
    main = queued(service("web", 2, "1"), job("work", once("1")), requeue={"after": "10s", "limit": 1})

    run = Controllers(main, up=lambda round: 1).finish()

    assert (run.run.phase, run.run.reason) == ("Failed", "TooFewAvailable")
    assert [name for name, _ in run.created_at] == ["web", "work", "web"]


def test_an_image_that_cannot_be_pulled_fails_it_after_the_usual_grace():
    template = once("1")
    template["metadata"]["annotations"][f"{SCRIPT}waiting"] = "ImagePullBackOff"

    run = Controllers(queued(job("work", template)), up=lambda round: 0).finish()

    assert (run.run.phase, run.span("main"), "ImagePullBackOff" in run.run.message) == (
        "Failed",
        (0, 121),
        True,
    )


@pytest.mark.parametrize(
    ("requeue", "phase"),
    [
        ({}, "Failed"),
        ({"onFailure": True, "limit": 1}, "Failed"),
        ({"onFailure": True, "limit": 2}, "Succeeded"),
    ],
)
def test_a_failure_is_tried_again_only_as_often_as_asked(requeue, phase):
    of_workloads = Controllers(queued(job("work", once("1", exit_code="1,1,0")), requeue=requeue))
    of_pods = Jobs(queue_job(pod_set(1, exit_code="1,1,0"), requeue=requeue))

    for run in (of_workloads.finish(), of_pods.finish()):
        assert (run.run.phase, len(run.created_at)) == (phase, requeue.get("limit", 0) + 1)


def test_a_service_that_is_deleted_from_outside_fails_the_step():
    run = Controllers(queued(service("web", 1, "1"), tolerate={"failedJobs": 1}, fields={"deadline": "1h"}))

    run.at(30, lambda: run.live.clear()).finish()

    assert (run.run.phase, run.run.message) == (
        "Failed",
        "main: Deployment web: it was deleted from outside.",
    )


def test_one_refused_workload_takes_the_others_with_it():
    run = Controllers(queued(job("a", once("1", FOREVER)), job("b", once("1", FOREVER))))
    run.refusal = "denied by policy"

    assert (run.finish().run.message, run.live, run.holds_quota) == ("main: denied by policy", {}, False)


@pytest.mark.parametrize(("count", "phase"), [(2, "Succeeded"), (1, "Failed")])
def test_a_count_that_is_an_expression_is_judged_when_the_step_starts(count, phase):
    main = queued(job("work", once("1"), parallelism=f"${{{{ {count} }}}}"), minAvailable=2)

    run = Controllers(main).finish().run

    assert (run.phase, "minAvailable is 2" in run.message) == (phase, phase == "Failed")


@pytest.mark.parametrize(("least", "phase"), [(1, "Stopped"), (2, "Failed")])
def test_pod_sets_need_only_min_available_of_their_pods(least, phase):
    slow = pod_set(1, name="slow")
    slow["template"]["metadata"]["annotations"][f"{SCRIPT}waiting"] = "ContainerCreating"
    requeue = {"after": "10s", "limit": 1}

    run = Jobs(
        queue_job(pod_set(1, FOREVER), slow, minAvailable=least, requeue=requeue, fields={"deadline": "10m"})
    )

    assert (run.finish()["main"].phase, len(run.created_at)) == (phase, 2 * least)


@given(
    preempt_at=st.lists(st.floats(0, 40), max_size=4),
    abort_at=st.none() | st.floats(0, 40),
    seed=st.integers(0, 1000),
)
def test_in_any_order_of_events_it_leaves_nothing_and_returns_its_quota(preempt_at, abort_at, seed):
    main = queued(service("web", 2, "1"), job("quick", once("1", 1)), job("slow", once("1", 9)))
    run = Controllers(main, seed=seed)
    for moment in preempt_at:
        run.at(moment, run.preempt)
    for moment in range(40):
        run.at(moment, lambda: run.sightings and run.send(*run.random.choice(run.sightings)))
    if abort_at is not None:
        run.at(abort_at, run.abort)

    run.finish()

    assert (run.holds_quota, run.live) == (False, {})
    if abort_at is None:
        assert (run.run.phase, run.run.jobs) == ("Succeeded", counts(successful=2, stopped=1))

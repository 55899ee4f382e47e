"""A worker fails at the worst moments: around each kind of effect, around each decision, and mid-request."""

import re
import signal

import pytest

from tests.artifacts.steps import handing_over
from tests.faults.scene import server_pod
from tests.support.jobs import finished, group, pod_job, pod_set, queue_job
from tests.support.kube import leftovers
from tests.support.product import ROOT, Run
from tests.support.stores import production_stores
from tests.support.waiting import wait_for
from tests.support.witness import pod_creations
from tests.support.workflows import (
    FOREVER,
    IMAGE,
    apply,
    config_map,
    http_check,
    step,
    target,
    task,
    workflow,
)
from tests.torture import experiments
from tests.torture.experiments import Experiment, in_order
from tests.torture.judge import judging

RIGGED = "tests.torture.doomed_worker"
EFFECTS = {
    kind
    for module in (ROOT / "workflows_app/services/effects").glob("*.py")
    for kind in re.findall(r"@performs\((\w+)\)", module.read_text())
}


@pytest.fixture
def web(pullcord):
    with production_stores(pullcord):
        pullcord.settings["PULLCORD_ALLOWED_ADDRESSES"] = "127.0.0.1"
        pullcord.start("watcher")
        yield pullcord.serve(command="web")


@pytest.fixture
def crash_points(web, tmp_path):
    """Gives the points at which the only worker has been killed so far."""
    record = tmp_path / "crashes"
    record.touch()
    supervisor = web.pullcord.start("crash", record, module=RIGGED)
    yield lambda: set(record.read_text().splitlines())
    supervisor.popen.terminate()
    assert "Traceback" not in supervisor.wait().stderr, supervisor.stderr


def the_rarer_effects(site):
    doomed = config_map("doomed")
    measured = group("measured", 2, pod_job(stdout="7"), metrics={"seven": {"value": "double(stdout)"}})
    return [
        Experiment(in_order("locked", measured, locks=["bench"]), pods=2),
        Experiment(in_order("checking", http_check("up", site.url, {"timeoutSeconds": 60}))),
        Experiment(
            in_order(
                "deleting",
                apply("make", doomed),
                step("await", "Wait", wait={"target": target(doomed)}),
                step("delete", "Delete", delete={"target": target(doomed)}),
            )
        ),
    ]


def those_that_run_commands():
    in_pod = {"selector": {"labelSelectors": {"app": "bystander"}}, "command": ["true"]}
    probe = step("probe", "StatusCheck", statusCheck={"type": "Exec", "exec": in_pod})
    # The first call is the one that a crash hits.
    source = in_order("executing", probe, step("run", "Call", call={"exec": in_pod}))
    return Experiment(source, "Failed", foreign=[server_pod("bystander")])


@pytest.mark.also_real
def test_a_crash_before_and_after_each_kind_of_effect(
    web, crash_points, node, site, sandbox, kubectl, namespace, tmp_path
):
    def start(experiment):
        run = web.submit(experiment.source, namespace)
        experiment.run_id = run.id
        return run

    def abort_once_passed(point, source, lose_a_pod=False):
        run = web.submit(source, namespace)
        if lose_a_pod:
            wait_for(lambda: run["jobs"]["running"], 120)
            kubectl("delete", "pods", "--wait=false", f"--selector=pullcord.dev/run={run.id}")
        wait_for(lambda: point in crash_points(), 120, what=point)
        run.abort().ends("Aborted")

    firings = {"schedule": "@every 200ms", "template": "once", "historyLimit": 1}
    schedule = step("main", "Schedule", schedule=firings, deadline="1h")
    with judging(sandbox, kubectl) as judge:
        cast = [sort(sort.__name__) for sort in dict.fromkeys(experiments.SORTS)] + the_rarer_effects(site)
        cast += [those_that_run_commands()] if node == "real" else []
        judge.place([manifest for experiment in cast for manifest in experiment.foreign])

        for experiment, run in [(experiment, start(experiment)) for experiment in cast]:
            if experiment.phase == "Aborted":
                run.until("load", reason="ExactlyOneJobIsRunning", timeout=400)
                run.abort()
        for experiment in cast:
            finished(Run(web, experiment.run_id)).ends(experiment.phase)

        abort_once_passed("after Prune", workflow(schedule, task("once")))
        abort_once_passed("after RemovePods", workflow(queue_job(pod_set(1, FOREVER))), lose_a_pod=True)

        if node == "real":
            without_k6 = {"url": "http://127.0.0.1/", "rate": 1, "pod": {"image": IMAGE}}
            source = workflow(step("main", "Load", load=without_k6, deadline="1h"))
            finished(web.submit(source, namespace)).ends("Failed")
            handed_over = finished(web.submit(workflow(*handing_over()), namespace)).ends("Succeeded")
            assert [file["path"] for file in handed_over.all("artifacts")] == ["result.json"]

        # A call is never repeated, so each crash costs one, and whatever it may have done is undone.
        call = {"http": {"url": f"{site.url}/do"}, "undo": {"http": {"url": f"{site.url}/undo"}}}
        while "after MakeCall" not in crash_points():
            site.requests.clear()
            run = web.submit(workflow(step("main", "Call", call=call)), namespace)
            run.ends("Failed", "OutcomeUnknown")
            assert site.paths.count("/do") <= 1
            assert site.paths[-1:] != ["/do"]
        assert "/do" in site.paths
        assert judge.objections(cast) == []

    # CatchLateArrivals goes on for an hour.
    due = {f"{when} {kind}" for kind in EFFECTS for when in ("before", "after")} - {"after CatchLateArrivals"}
    due |= {"amid CatchLateArrivals", "before deciding on cleaning", "after deciding on cleaning"}
    missed = {point.split()[-1] for point in due - crash_points()}
    in_containers = {"ProbePods", "ChoosePods", "StartLoad", "ReadLoad", "KeepArtifacts", "MountArtifacts"}
    assert missed == (set() if node == "real" else in_containers)


def test_what_a_frozen_worker_creates_after_the_cleanup_is_removed(web, sandbox, kubectl, namespace):
    frozen = web.pullcord.start("freeze", module=RIGGED, PULLCORD_LEASE="2s")
    with pod_creations(sandbox, kubectl, namespace) as creations:
        run = web.submit(workflow(task("main", FOREVER)), namespace)
        frozen.wait_for_output("Frozen")
        run.abort()
        web.pullcord.start("worker")
        run.ends("Aborted")

        frozen.popen.send_signal(signal.SIGCONT)

        assert list(creations(at_least=1).values()) == [1]
    wait_for(lambda: leftovers(kubectl) == [])

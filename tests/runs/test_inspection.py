"""The routes behind the dashboard's step panel."""

import json

import pytest

from tests.support.jobs import group, pod_job
from tests.support.waiting import wait_for
from tests.support.workflows import FOREVER, IMAGE, apply, serial, step, task, workflow


def test_a_manifest_is_as_rendered_also_after_its_step_and_holds_no_secret(server, namespace):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "stringData": {"key": "k9"}}
    values = {
        "plain": "${{ params.size }}",
        "short": "${{ params.pin }}",
        "reshaped": "${{ params.pin + '!' }}",
    }
    templates = [
        serial("main", "make", "work", "gate", "later"),
        apply("make", secret),
        task("work", body={"annotations": values}),
        step("gate", "Approval"),
        task("later", body={"annotations": values}),
    ]
    parameters = [{"name": "size"}, {"name": "pin", "secret": True}]
    run = server.submit(workflow(*templates, parameters=parameters), namespace, size="large", pin="q7z")
    run.until("gate", reason="AwaitingApproval")

    shown = {name: run.get(f"nodes/{run.node(name)['id']}/manifest") for name in ("make", "work", "later")}

    (pod,) = shown["work"]["manifests"]
    assert pod["metadata"]["name"] == run.all("jobs")[0]["name"]
    assert {**values, "plain": "large"}.items() <= pod["metadata"]["annotations"].items()
    assert shown["make"]["manifests"] == [{**secret, "stringData": {"key": "***"}}]
    assert [each["rendered"] for each in shown.values()] == [True, True, False]
    assert shown["later"]["template"]["task"]["annotations"]["plain"] == "${{ params.size }}"
    assert not any(hidden in json.dumps(shown) for hidden in ("q7z", "k9"))
    assert server.http.get(f"runs/{run.id}/nodes/{10**30}/manifest").status_code == 404
    run.abort()


@pytest.mark.simulated
def test_logs_are_followed_a_page_at_a_time_masked_and_without_repeats(server, namespace):
    job = pod_job(FOREVER, stdout="job ${{ index }} knows ${{ params.password }}\n")
    parameters = [{"name": "password", "secret": True}]
    run = server.submit(
        workflow(group("main", 21, job), parameters=parameters), namespace, password="hunter2"
    )
    wait_for(lambda: run["jobs"]["running"] == 21, 60)

    first, rest = run.get("logs/tail"), run.get("logs/tail", page=2)

    texts = [log["text"] for log in first["results"] + rest["results"]]
    assert sorted(texts) == sorted(f"job {index} knows ***\n" for index in range(21))
    assert (first["hasMore"], rest["hasMore"]) == (True, False)
    again = run.get("logs/tail", after=first["after"])
    assert [(log["continues"], log["text"]) for log in again["results"]] == [(True, "")] * 20
    last = rest["results"][0]
    assert run.get("logs/tail", pod=last["pod"])["results"] == [last]
    assert server.http.get(f"runs/{run.id}/logs/tail", params={"after": "nonsense"}).status_code == 400

    run.abort().ends("Aborted")

    saved = run.get("logs/tail", page=2, after=rest["after"])
    assert saved["results"] == [last]
    assert run.get("logs/tail", page=2, after=saved["after"])["results"] == [
        {**last, "continues": True, "text": ""}
    ]


@pytest.mark.real
def test_a_container_that_keeps_writing_is_followed_line_by_line(server, namespace):
    script = "trap 'exit 0' TERM; i=0; while true; do echo $i; i=$((i+1)); sleep 0.05; done"
    container = {"image": IMAGE, "command": ["sh", "-c", script]}
    run = server.submit(workflow(step("main", "Task", task={"container": container})), namespace)
    lines, after = [], ""

    def has_read_enough():
        nonlocal after
        reply = run.get("logs/tail", after=after)
        after = reply["after"]
        lines.extend(line for log in reply["results"] for line in log["text"].splitlines())
        return len(lines) > 60

    wait_for(has_read_enough, 90)

    assert lines == [str(number) for number in range(len(lines))]
    run.abort()

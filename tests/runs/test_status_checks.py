import json

import httpx
import pytest
import yaml

from tests.support.kube import leftovers
from tests.support.product import ROOT
from tests.support.stores import free_port, program, running
from tests.support.waiting import wait_for
from tests.support.workflows import FOREVER, apply, deployment, http_check, serial, step, target, task

ONCE = {"failureThreshold": 1, "timeoutSeconds": 60}
PATIENT = {"failureThreshold": 30, "intervalSeconds": 0.5, "timeoutSeconds": 5}


def check(name, kind, body, options=ONCE, **fields):
    return step(name, "StatusCheck", statusCheck={"type": kind, kind.lower(): body, **options}, **fields)


def test_a_failing_continuous_check_aborts_the_run_and_is_named_as_the_cause(start, site, kubectl):
    options = {"mode": "Continuous", "intervalSeconds": 0.1, "timeoutSeconds": 60}
    stays_up = http_check("stays-up", site.url, options, background=True, abortWithStatusCheck=True)
    run = start(serial("main", "stays-up", "work"), stays_up, task("work", FOREVER))
    run.until("work", reason="ExactlyOneJobIsRunning")

    site.statuses["/"] = 503

    abort = run.ends("Aborted", "StatusCheckFailed")["abort"]
    assert (abort["source"], abort["by"], abort["stage"]) == ("statusCheck", "stays-up", "done")
    assert "status 503" in abort["reason"]
    assert [probe["passed"] for probe in run.all("probes")][-4:] == [True, False, False, False]
    assert leftovers(kubectl) == []


@pytest.mark.parametrize(
    ("path", "criteria", "words"),
    [
        ("/", {"statusCode": 200, "expression": "body == 'ok' && 'content-type' in headers"}, None),
        ("/", {"statusCode": "400-499"}, "status 200, not 400-499"),
        ("/", {"expression": "body == 'fine'"}, 'body = "ok"'),
        ("/hang", {}, "no reply from 127.0.0.1 within 1s"),
    ],
)
def test_http_criteria(start, site, path, criteria, words):
    options = {**ONCE, "timeoutSeconds": 1} if path == "/hang" else ONCE

    run = start(check("main", "HTTP", {"url": site.url + path, "criteria": criteria}, options))

    assert (words or "") in run.ends("Failed" if words else "Succeeded")["message"]


def test_a_resource_check_needs_a_match(start):
    web = deployment("web")
    available = check(
        "available", "Resource", {"target": target(web), "successWhen": "object.status.replicas == 1"}
    )

    start(serial("main", "deploy", "available"), apply("deploy", web), available).ends("Succeeded")
    assert "there is no Deployment web" in start(available).ends("Failed", "CheckFailed")["message"]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """Rules make its series, since those of a target vanish whenever a scrape is slow."""
    folder, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    rules = [
        {"record": "errors", "expr": "vector(1)", "labels": {"shard": "a"}},
        {"record": "errors", "expr": "vector(9)", "labels": {"shard": "b"}},
        {"record": "ratio", "expr": "vector(NaN)"},
    ]
    (folder / "rules.yml").write_text(
        json.dumps({"groups": [{"name": "shop", "interval": "1s", "rules": rules}]})
    )
    (folder / "config.yml").write_text(json.dumps({"rule_files": ["rules.yml"]}))
    options = ["--config.file=config.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]

    def has_the_last_series():
        try:
            return "NaN" in httpx.get(f"http://{address}/api/v1/query?query=ratio", trust_env=False).text
        except httpx.TransportError:
            return False

    with running([program("prometheus"), *options], cwd=folder):
        wait_for(has_the_last_series)
        yield f"http://{address}"


@pytest.mark.parametrize(
    ("query", "success_when", "words"),
    [
        ("errors", "value < 10", None),
        ('sum(errors{shard=~"a|b"}) + 1', "value == 11", None),
        ("scalar(max(errors))", "value == 9", None),
        ("errors[1m]", "value < 10", None),
        ("errors", "value < 5", '"shard": "b"'),
        ("no_such_metric", "true", "no series"),
        ("ratio", "!(value > 1)", "NaN"),
        ("errors / 0", "value < 5", "value = inf"),
        ("sum(", "true", "Prometheus refused the query"),
    ],
)
def test_prometheus(start, prometheus, query, success_when, words):
    run = start(check("main", "Prometheus", {"url": prometheus, "query": query, "successWhen": success_when}))

    assert (words or "") in run.ends("Failed" if words else "Succeeded")["message"]


@pytest.mark.real
def test_a_service_is_reached_by_its_cluster_name_from_outside_the_cluster(start, namespace):
    served = {"expression": "statusCode == 200 && body.startsWith('served by web-')"}
    names = ["web", f"web.{namespace}.svc", f"web.{namespace}.svc.cluster.local:80"]
    with_token = {"url": "http://web/", "headers": {"Authorization": "Bearer x"}, "criteria": served}

    run = start(
        serial("main", "deploy", "by-name", "with-token", "absent"),
        apply("deploy", *yaml.safe_load_all((ROOT / "examples/web.yaml").read_text())),
        check("by-name", "HTTP", {"url": "http://${{ item }}/", "criteria": served}, PATIENT, forEach=names),
        check("with-token", "HTTP", with_token),
        check("absent", "HTTP", {"url": "http://absent/", "criteria": {"statusCode": "404"}}),
    ).ends("Failed")

    assert run["message"].startswith("absent: ")


@pytest.mark.real
def test_an_exec_check_selects_its_pods_afresh(start):
    body = {
        "selector": {"labelSelectors": {"app": "web"}},
        "command": ["hostname"],
        "successWhen": "'web' in stdout.split('-')",
    }
    templates = check("answers", "Exec", body, PATIENT), apply("deploy", deployment("web"))

    run = start(step("main", "Parallel", children=["answers", "deploy"]), *templates).ends("Succeeded")

    assert run.node("answers")["probes"]["failed"] > 0

"""What k6 sends, and whether pullcord's figures are true."""

import json
import re
from collections import Counter

import pytest

from tests.load.stage import figures, load, nginx
from tests.support.workflows import serial, suspend, workflow
from workflows_app.sandbox.real.stand_ins import load_stand_ins

CHECKOUT = """
import { sleep } from "k6";
import { visit } from "./lib/shop.js";
// import { gone } from "./absent.js";

export const options = {
  scenarios: {
    browse: { executor: "constant-arrival-rate", rate: 10, duration: "2s", preAllocatedVUs: 20 },
    stray: { executor: "shared-iterations", vus: 2, iterations: 6, exec: "stray" },
  },
  thresholds: {
    "http_req_failed{scenario:browse}": ["rate==0"],
    "http_req_failed{method:GET}": [__ENV.LIMIT],
  },
};
export default () => visit(`/?${{ a: 1 }.a}`);
export const stray = () => visit("/absent");
"""
SHOP = """
import http from "k6/http";
const { host } = JSON.parse(open("../../hosts.json"));
export const visit = (path) => http.get(`http://${host}${path}`, { tags: { name: 'a, "b"' } });
"""
STEADY = """
import http from "k6/http";
export const options = {
  scenarios: { all: { executor: "constant-arrival-rate", rate: 30, duration: "1h", preAllocatedVUs: 60 } },
  thresholds: { http_req_failed: [__ENV.LIMIT] },
};
export default () => http.get("http://web/known");
"""


def as_milliseconds(text):
    return float(text.removesuffix("ms")) if text.endswith("ms") else float(text.removesuffix("s")) * 1000


@pytest.mark.simulated
def test_it_is_refused_on_simulated_nodes(server, namespace):
    response = server.post(workflow(load(fields={"deadline": "1m"})), namespace)

    assert response.status_code == 422
    assert "users: it needs real containers" in response.json()["detail"]


@pytest.mark.real
def test_a_mix_arrives_as_typed_from_a_restricted_namespace(stage):
    stage.kubectl("create", "secret", "generic", "login", "--from-literal=token=Bearer from-a-secret")
    stage.kubectl("label", "namespace", stage.namespace, "pod-security.kubernetes.io/enforce=restricted")
    odd = """a"b'c`${x}$(HOME)$$\\n"""
    headers = {"Authorization": {"secretKeyRef": {"name": "login", "key": "token"}}, "X-Odd": odd}
    requests = [
        {"url": f"http://web/?q={odd}", "method": "POST", "body": f"{odd}\né", "weight": 3},
        {"url": "http://web/absent", "status": 404, "headers": {"X-Odd": "${{ params.key }}"}},
    ]
    expect = ["errors == 0", "windows[0].name == 'before'", "metrics.p95 == p95"]
    fields = {"background": True, "expect": expect, "outputs": {"sent": "requests"}}
    users = load(fields=fields, requests=requests, headers=headers, timeout="30s")
    key = {"name": "key", "default": "hunter2-hunter2", "secret": True}

    run = stage.run(serial("main", "users", "pause"), users, suspend("pause", "1ms"), parameters=[key])

    assert run.ends("Succeeded").node("users")["outputs"]["sent"] >= 40
    seen = Counter(
        (method, path, sent["Authorization"], sent["X-Odd"], body)
        for method, path, sent, body in stage.state()["seen"]
    )
    posted = ("POST", f"/?q={odd}", "Bearer from-a-secret", odd, f"{odd}\né")
    got = ("GET", "/absent", "Bearer from-a-secret", "hunter2-hunter2", "")
    assert seen.keys() == {posted, got}
    assert not any("Cookie" in sent for _, _, sent, _ in stage.state()["seen"])
    assert seen[posted] / seen[got] == pytest.approx(3, abs=0.6)
    assert "hunter2" not in json.dumps([run.all("events"), run.all("logs"), run.all("loads")])


@pytest.mark.real
@pytest.mark.parametrize(
    ("limit", "code"), [("rate<1", 0), pytest.param("rate==0", 1, marks=pytest.mark.long)]
)
def test_a_script_runs_unchanged_with_its_files_scenarios_and_thresholds(stage, pullcord, limit, code):
    (folder := pullcord.folder / "tests/lib").mkdir(parents=True)
    (folder / "shop.js").write_text(SHOP)
    (folder.parent / "checkout.js").write_text(CHECKOUT)
    (pullcord.folder / "hosts.json").write_text('{"host": "web"}')
    users = load(fields={"timeout": "2m"}, script="checkout.js", env={"LIMIT": limit})
    (path := folder.parent / "workflow.yaml").write_text(json.dumps(workflow(users)))

    command = pullcord("run", path, "-n", stage.namespace, "-o", "json")

    assert command.code == code, command.stderr
    [node], state = command.json()["nodes"], stage.state()
    assert {path for _, path, _, _ in state["seen"]} == {"/?1", "/absent"}
    assert (node["load"]["requests"], node["load"]["errors"]) == (state["requests"], 6)
    if code:
        crossed = "k6: thresholds on metrics 'http_req_failed{method:GET}' have been crossed"
        assert (node["reason"], node["message"]) == ("SloViolated", crossed)
    assert stage.kubectl("get", "pods,configmaps", "--selector=pullcord.dev/run", "--output=name") == ""


@pytest.mark.real
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("export default function () {\n  let = = 1;\n}", r'k6: bad\.js:2:\d+ Unexpected "="'),
        pytest.param(
            "export default function () {\n\n  nothing();\n}",
            r"nothing is not defined.*bad\.js:3:",
            marks=pytest.mark.long,
        ),
    ],
)
def test_a_broken_script_fails_with_the_message_and_line_of_k6(k6, server, namespace, text, words):
    users = load(fields={"timeout": "2m"}, script="bad.js", sources={"bad.js": text})

    run = server.submit(workflow(users), namespace).ends("Failed", "ScriptFailed")

    assert re.search(words, run["message"]), run["message"]


@pytest.mark.real
@pytest.mark.long
def test_thresholds_count_when_a_script_is_stopped(stage):
    users = load(
        fields={"deadline": "15s"}, script="a.js", sources={"a.js": STEADY}, env={"LIMIT": "rate==0"}
    )

    assert "'http_req_failed' have been crossed" in stage.run(users).ends("Failed", "SloViolated")["message"]


@pytest.mark.real
@pytest.mark.long
@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("source", ["url", "script"])
def test_counts_agree_with_the_server_and_percentiles_with_k6(stage, source, workers):
    summary = {"K6_SUMMARY_TREND_STATS": "p(50),p(95),p(99)", "K6_NO_SUMMARY": "false", "LIMIT": "rate<1"}
    sends = {"url": "http://web/known", "rate": 30}
    sends = sends if source == "url" else {"script": "a.js", "sources": {"a.js": STEADY}}

    run = stage.run(load(fields={"deadline": "60s"}, workers=workers, env=summary, **sends))

    counted, state = run.ends("Succeeded", timeout=180).node("users")["load"], stage.state()
    assert counted["requests"] == pytest.approx(state["requests"], rel=0.02)
    assert counted["errors"] == pytest.approx(state["errors"], rel=0.02)
    rates = sorted(point["requests"] for point in figures(run)["points"])
    assert rates[len(rates) // 2] == 30
    summaries = [re.search(r"http_req_duration\.+: (.*)", log["text"])[1] for log in run.all("logs")]
    assert len(summaries) == workers
    for name in ("50", "95", "99"):
        theirs = [as_milliseconds(re.search(rf"p\({name}\)=(\S+)", each)[1]) for each in summaries]
        # Merged, a percentile lies between those of the workers.
        assert min(theirs) * 0.98 <= counted[f"p{name}"] <= max(theirs) * 1.02


@pytest.mark.real
@pytest.mark.long
def test_stages_ramp_the_rate_and_the_warm_up_is_not_counted(stage):
    stages = [{"duration": "10s", "rate": 40}]

    run = stage.run(load(fields={"deadline": "30s"}, rate=0, stages=stages, warmUp="11s")).ends("Succeeded")

    rates = [point["requests"] for point in figures(run)["points"]]
    assert (rates[5], rates[12]) == (pytest.approx(20, abs=6), pytest.approx(40, abs=6))
    assert run.node("users")["load"]["requests"] == sum(rates[11:])


@pytest.mark.real
@pytest.mark.long
def test_what_it_cannot_send_is_dropped_and_is_no_error_of_the_servers(k6, sandbox, server, namespace):
    load_stand_ins(sandbox, ["nginx"])
    users = load(fields={"deadline": "15s"}, rate=100_000)

    run = server.submit(workflow(serial("main", "web", "users"), nginx(), users), namespace)

    assert run.ends("Failed")["reason"] == "LoadNotReached"
    sent = run.node("users")["load"]
    assert sent["errors"] < 0.05 * sent["requests"] < sent["dropped"]


@pytest.mark.real
@pytest.mark.long
def test_an_image_that_cannot_be_pulled_is_named(pullcord, namespace):
    path = pullcord.file(workflow(load(fields={"deadline": "2m"})))

    command = pullcord("run", path, "-n", namespace, PULLCORD_LOAD_IMAGE="localhost:1/k6:1")

    assert command.code == 1
    assert re.search(r"LoadNotReached: .*localhost:1/k6:1.*PULLCORD_LOAD_IMAGE", command.stdout), (
        command.stdout
    )


@pytest.mark.real
@pytest.mark.long
def test_its_figures_are_held_against_a_baseline(stage):
    metrics = {"p50": {"value": "p50", "unit": "ms", "better": "lower", "maxRegression": "20%"}}

    def file_for(path):
        users = load(fields={"deadline": "15s", "metrics": metrics}, url=f"http://web/{path}")
        return stage.server.pullcord.file(workflow(users))

    quick = stage.server.cli("run", file_for(""), "-n", stage.namespace, "-o", "json").json()
    slow = stage.server.cli("run", file_for("known"), "-n", stage.namespace, "--baseline", quick["id"])

    assert (slow.code, "Regression: users: p50 went from" in slow.stdout) == (1, True), slow.stdout

"""`web`, `worker` and `watcher` on PostgreSQL and Redis: starting, being watched, and leaving."""

import json
import signal
import socket
import subprocess
from contextlib import ExitStack

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.product import Run, Server
from tests.support.stores import postgresql, program, redis_server
from tests.support.waiting import wait_for
from tests.support.workflows import serial, step, suspend, workflow

# No test waits for this to run out, so work that moves was handed over.
ENDLESS_LEASE = "1h"


def get(url):
    return httpx.get(url, trust_env=False, timeout=60)


def away(web):
    return {part["name"] for part in web.http.get("status").json()["parts"] if not part["ok"]}


def samples(url):
    families = text_string_to_metric_families(get(f"{url}/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def probes_of(role):
    return role.wait_for_output(r"metrics are at (http://[\d.:]+)")[1]


def terminate(process):
    process.popen.send_signal(signal.SIGTERM)
    return process


def call(name, url):
    return step(name, "Call", call={"http": {"url": url}, "timeoutSeconds": 600})


def test_the_life_of_an_installation(pullcord, namespace, site):
    with ExitStack() as database, redis_server() as (broker, redis):
        pullcord.settings |= {
            "DATABASE_URL": database.enter_context(postgresql()),
            "REDIS_URL": broker,
            "PULLCORD_LEASE": ENDLESS_LEASE,
            "PULLCORD_SHUTDOWN_GRACE": "1h",
            "PULLCORD_LOG_FORMAT": "json",
            "PULLCORD_LOG_LEVEL": "info",
            "PULLCORD_ALLOWED_ADDRESSES": "127.0.0.1",
        }
        # All at once, on an empty database.
        first, watcher = (pullcord.start(role, "--port", "0") for role in ("worker", "watcher"))
        web = Server(pullcord, pullcord.start("web", "--port", "0", PULLCORD_LOG_FORMAT="text"))
        for role in (first, watcher):
            assert get(f"{probes_of(role)}/healthz").text == "ok\n"
        wait_for(lambda: not away(web))
        assert get(f"{web.url}/api/v1/status").status_code == 401

        # A worker that is told to stop finishes its call, and starts no other.
        steps = call("slow", f"{site.url}/hang"), call("next", f"{site.url}/next")
        run = web.submit(workflow(serial("main", "slow", "next"), *steps), namespace)
        wait_for(lambda: site.paths)
        terminate(first).wait_for_output("for the work in flight")
        assert away(web) == {"workers"}
        site.released.set()
        assert first.wait().code == 0
        assert site.paths == ["/hang"]
        second = pullcord.start("worker", "--port", "0")
        run.ends("Succeeded")
        assert site.paths == ["/hang", "/next"]
        wait_for(lambda: samples(probes_of(second)).get(("pullcord_runs_finished_total", "Succeeded")))
        lines = [json.loads(line) for line in (second.stdout + second.stderr).splitlines()]
        assert any(line.get("run") == run.id and line["message"].startswith("Succeeded") for line in lines)

        # Told twice, it hands its claim over at once.
        site.released.clear()
        run = web.submit(workflow(call("main", f"{site.url}/hang")), namespace)
        wait_for(lambda: len(site.paths) == 3)
        third = pullcord.start("worker")
        terminate(second).wait_for_output("for the work in flight")
        assert terminate(second).wait().code == 0
        run.ends("Failed", "OutcomeUnknown")
        assert len(site.paths) == 3

        # Without Redis and the watcher, web stays ready.
        waiting = web.submit(workflow(suspend("main"), name="confidential"), namespace)
        waiting.until("main", phase="Running")
        redis.kill()
        assert terminate(watcher).wait().code == 0
        wait_for(lambda: away(web) == {"broker", "watchers"})
        assert get(f"{web.url}/readyz").status_code == 200
        wanted = {("pullcord_part_up", "broker"): 0, ("pullcord_runs", "Running"): 1}
        wait_for(lambda: wanted.items() <= samples(web.url).items())
        text = get(f"{web.url}/metrics").text
        subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, check=True)
        assert not [name for name in ("confidential", namespace, waiting.id, "tester") if name in text]
        doctor = web.cli("doctor", "-o", "json")
        results = {check["name"]: check["result"] for check in doctor.json()["checks"]}
        assert (doctor.code, results["broker"], results["workers"]) == (4, "failed", "ok")

        # Without the database it is alive, but not ready; and everything still stops when told to.
        database.close()
        assert [get(f"{web.url}/{route}").status_code for route in ("healthz", "readyz")] == [200, 503]
        wait_for(lambda: samples(web.url)["pullcord_part_up", "database"] == 0)
        for role in [terminate(third), terminate(web.process)]:
            assert role.wait().code == 0
        for role in (first, second, third, watcher, web.process):
            assert "Traceback" not in role.stderr


def test_one_server_under_pressure_and_without_its_cluster(pullcord, api_proxy, namespace, site):
    pullcord.settings["KUBECONFIG"] = str(api_proxy.kubeconfig)
    server = pullcord.serve(PULLCORD_MAX_ACTIVE_RUNS="2", PULLCORD_SHUTDOWN_GRACE="200ms")
    server.submit(workflow(suspend("main", "1ms"), name="stored"), namespace).ends("Succeeded")
    stuck = server.submit(workflow(call("main", f"{site.url}/hang")), namespace)
    lasting = server.submit(workflow(suspend("main")), namespace)

    refusal = server.post(workflow(suspend("main")), namespace)
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "10")
    assert "PULLCORD_MAX_ACTIVE_RUNS" in refusal.json()["detail"]
    removal = server.http.delete(f"workflows/{namespace}/stored")
    Run(server, removal.json()["id"]).ends("Succeeded")

    api_proxy.cut()
    wait_for(lambda: away(server) == {"cluster"})
    assert get(f"{server.url}/readyz").status_code == 200
    lasting.abort()
    api_proxy.restore()
    lasting.ends("Aborted")
    wait_for(lambda: not away(server))
    assert server.post(workflow(suspend("main")), namespace).status_code == 201

    # Neither a call that outlasts the grace nor a long poll keeps it from stopping.
    wait_for(lambda: site.paths)
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as poll:
        headers = f"Host: pullcord\r\nAuthorization: Bearer {server.token}"
        poll.sendall(f"GET /api/v1/runs/{stuck.id}?wait=5m HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert stuck["phase"] == "Running"
        assert terminate(server.process).wait().code == 0
        assert poll.recv(100).startswith(b"HTTP/1.1 200")
    assert "handing over unfinished work" in server.process.stderr
    assert "Traceback" not in server.process.stderr

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from tests.support.product import ROOT, Run
from tests.support.stores import postgresql
from tests.support.waiting import wait_for
from tests.support.workflows import apply, config_map, step, suspend, workflow


def last_sunday(month):
    """Of a year to come: when Europe changes its clocks, at 01:00 UTC."""
    day = datetime(datetime.now(UTC).year + 2, month, 31, tzinfo=UTC)
    return day - timedelta(days=(day.weekday() + 1) % 7)


def test_each_slot_runs_once_with_two_schedulers_across_a_restart_and_both_clock_changes(pullcord, namespace):
    spring, autumn, hour = last_sunday(3), last_sunday(10), timedelta(hours=1)
    cron = {"schedule": "30 2 * * *", "timezone": "Europe/Berlin", "concurrencyPolicy": "Allow"}
    nightly = pullcord.file(workflow(suspend("main"), cron={**cron, "startingDeadlineSeconds": 3600}))
    with postgresql() as url, psycopg.connect(url, autocommit=True) as database, ExitStack() as stack:

        def start():
            environment = {**os.environ, **pullcord.settings, "DATABASE_URL": url}
            command = [sys.executable, "-m", "tests.automation.scheduler"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
            return stack.enter_context(subprocess.Popen(command, env=environment, cwd=ROOT, **pipes))

        def runs_after(moment):
            for scheduler in schedulers:
                print(moment.isoformat(), file=scheduler.stdin)
            assert [scheduler.stdout.readline() for scheduler in schedulers] == ["done\n"] * 2
            return database.execute("SELECT count(*) FROM workflows_app_run").fetchone()[0]

        schedulers = [start(), start()]
        stored = pullcord("workflow", "apply", nightly, "-n", namespace, DATABASE_URL=url)
        assert stored.code == 0, stored.stderr

        assert runs_after(spring + 0.9 * hour) == 0, "all earlier slots are past their deadline"
        assert runs_after(spring + hour) == 1, "02:30 does not exist, so it runs at 03:00"
        assert runs_after(spring + 1.5 * hour) == 1
        assert runs_after(spring + 24.4 * hour) == 1
        assert runs_after(spring + 24.5 * hour) == 2

        assert runs_after(autumn + 0.4 * hour) == 2
        assert runs_after(autumn + 0.5 * hour) == 3
        for scheduler in schedulers:
            scheduler.kill()
        # As if they had died after starting the run, before they could write that down.
        slot = (autumn + 0.5 * hour).timestamp()
        database.execute(
            "UPDATE workflows_app_cronschedule SET next_at = %s, claimed_until = %s", [slot, slot + 9]
        )
        schedulers = [start(), start()]
        assert runs_after(autumn + 1.2 * hour) == 3
        assert runs_after(autumn + 1.5 * hour) == 3, "02:30 comes twice, and runs once"
        assert runs_after(autumn + 25.4 * hour) == 3
        assert runs_after(autumn + 25.5 * hour) == 4
        assert runs_after(autumn + (25.5 + 72) * hour) == 5, "of three missed slots, one is made up for"


class Stored:
    def __init__(self, server, namespace):
        self.server, self.namespace, self.route = server, namespace, f"workflows/{namespace}/test"

    def post(self, template, token=None, **cron):
        spec = {"cron": {"schedule": "@every 1s", **cron}} if cron else {}
        body = {"source": json.dumps(workflow(template, **spec)), "namespace": self.namespace}
        headers = {"Authorization": f"Bearer {token or self.server.token}"}
        return self.server.http.post("workflows", json=body, headers=headers)

    def store(self, template, token=None, **cron):
        reply = self.post(template, token, **cron)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def runs(self):
        """Oldest first."""
        return self.server.http.get("runs", params={"namespace": self.namespace}).json()["results"][::-1]

    def until(self, words):
        wait_for(lambda: words in self.server.http.get(self.route).json()["cron"]["message"], what=words)


@pytest.fixture
def stored(server, namespace):
    yield (subject := Stored(server, namespace))
    assert subject.store(suspend("main"))["cron"] is None
    for run in subject.runs():
        Run(server, run["id"]).post("abort")


def test_a_slot_is_skipped_while_a_run_goes_on_or_else_replaces_it(server, stored):
    shown = stored.store(suspend("main"), timezone="Asia/Tokyo")["cron"]
    assert (shown["timezone"], shown["storedBy"]) == ("Asia/Tokyo", "tester")
    stored.until("had not finished")
    (first,) = stored.runs()
    assert first["submittedBy"] == "tester (cron)"

    stored.store(suspend("main"), concurrencyPolicy="Replace")

    second = wait_for(lambda: stored.runs()[1:], what="a second run")[0]
    replaced = Run(server, first["id"]).ends("Aborted")
    assert "Replaced by the run for" in replaced["message"]
    assert replaced["finishedAt"] <= second["createdAt"]


def test_a_schedule_has_the_roles_of_whoever_stored_it_while_they_last(server, stored, namespace):
    made = server.http.post("tokens", json={"name": namespace, "roles": {namespace: "operator"}})
    assert made.status_code == 201, made.text
    token, elsewhere = made.json()["token"], config_map("settings")
    elsewhere["metadata"]["namespace"] = f"{namespace}-other"
    assert stored.post(apply("main", elsewhere), token, timezone="UTC").status_code == 403
    # Which namespace this names is only known once it runs.
    elsewhere["metadata"]["namespace"] = "${{ item }}"

    stored.store(apply("main", elsewhere, forEach="[run.id.substring(0, 8)]"), token, timezone="UTC")

    Run(server, wait_for(stored.runs, what="a run")[0]["id"]).ends("Failed", "NotAllowed")
    assert server.http.delete(f"tokens/{namespace}").is_success
    stored.until("no longer has the roles")


def test_a_slot_leaves_the_head_alone_and_a_rollback_says_that_it_ends_the_schedule(
    server, stored, namespace
):
    stored.store(suspend("main", 0), timezone="UTC")
    edited = server.submit(workflow(suspend("edited", 0)), namespace)

    wait_for(lambda: stored.runs()[-1]["id"] != edited.id, what="a slot after the edit")

    shown = server.http.get(stored.route).json()
    assert (shown["revision"], shown["cron"]["revision"]) == (2, 1)
    done = server.cli("workflow", "rollback", "test", 2, "-n", namespace, "--detach")
    assert "The schedule @every 1s has ended, since revision 2 has no cron." in done.stderr
    assert "stays unscheduled" in server.http.post(f"{stored.route}/rollback", json={"revision": 1}).text


def test_what_could_never_run_is_refused_when_it_is_stored(stored):
    helm = step("main", "Apply", apply={"helm": {"chart": "not-rendered"}})
    assert stored.post(helm, timezone="UTC").status_code in (400, 422)
    assert "not a time zone" in stored.post(suspend("main"), timezone="Europe/Atlantis").text


def test_only_storing_starts_a_schedule_and_it_follows_a_rollback_and_a_deletion(server, stored, namespace):
    def cron():
        return server.http.get(stored.route).json()["cron"]

    server.submit(workflow(suspend("main", 0), cron={"schedule": "@every 1000h"}), namespace).ends(
        "Succeeded"
    )
    assert cron() is None
    assert stored.store(suspend("other", 0), schedule="@every 2000h")["cron"]["revision"] == 2

    rolled_back = server.http.post(f"{stored.route}/rollback").json()
    assert rolled_back["notice"] == "The schedule now runs revision 1, at @every 1000h in UTC."
    Run(server, rolled_back["id"]).ends("Succeeded")
    assert (cron()["revision"], cron()["schedule"]) == (1, "@every 1000h")

    Run(server, server.http.delete(stored.route).json()["id"]).ends("Succeeded")
    assert server.http.get(stored.route).status_code == 404
    server.submit(workflow(suspend("main", 0)), namespace).ends("Succeeded")
    assert cron() is None

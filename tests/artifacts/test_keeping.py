import io
import tarfile

import pytest

from tests.artifacts.buckets import seaweedfs, slow_bucket
from tests.artifacts.steps import contents, handing_over, shell, shells, until_stopped
from tests.faults.scene import pod_fault, server_pod
from tests.manual.pages import ROOT, blocks
from tests.support.access import Caller
from tests.support.accounts import Account
from tests.support.cable import Cable
from tests.support.jobs import finished
from tests.support.kube import leftovers
from tests.support.product import Pullcord
from tests.support.waiting import wait_for
from tests.support.workflows import IMAGE, parallel, serial, step, workflow
from workflows_app.sandbox.real.images import Image, require, write_archive
from workflows_app.sandbox.real.layers import Layer

pytestmark = pytest.mark.real
NO_SHELL = "localhost/only-cp:1"


def reasons(run):
    return [warning["reason"] for warning in run["warnings"]]


def stored(pullcord, run):
    return list((pullcord.home / "artifacts" / run.id).glob("*"))


def are_ready(run, count):
    return sum("ready" in log["text"] for log in run.all("logs")) == count


def test_the_manuals_example_under_restricted_with_the_ready_role(sandbox, kubectl, namespace, tmp_path):
    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    ((_, source),) = blocks(ROOT / "docs/artifacts.md", "yaml")
    reports = ["--junit", tmp_path / "junit.xml", "--report", tmp_path / "report.html"]
    with (
        Account(sandbox, kubectl, namespace, tmp_path) as account,
        Pullcord(tmp_path / "limited", account.kubeconfig, PULLCORD_DEFAULT_NAMESPACE=namespace) as pullcord,
    ):
        plan = pullcord("plan", file := pullcord.file(source))
        account.bind("artifacts")
        done = pullcord("run", file, "--strict", "--artifacts", tmp_path / "out", *reports, "-o", "json")

    assert ("to copy artifacts out" in plan.stdout, "pods/exec" in plan.stdout) == (True, True), plan.stdout
    assert done.code == 0, done.stderr
    assert done.json()["nodes"][1]["metrics"]["p99"]["value"] == 42
    assert (tmp_path / "out/bench/result/result.json").read_text() == '{"p99": 42}\n'
    assert "Artifacts: 1 file, 12 B." in done.stderr
    for report in reports[1::2]:
        assert "bench/result/result.json" in report.read_text()
    assert leftovers(kubectl) == []


AWKWARD = """
cd /out; mkdir -p deep/er; echo 1 > 'deep/er/größe $(x).txt'; : > empty; echo 2 > a..b; echo 3 > '..\\up'
printf '#!/bin/sh' > tool; chmod 700 tool; ln tool twin; mkfifo pipe
ln -s a..b inside; ln -s /etc/passwd outside; ln -s ../../etc/passwd above; ln -s /etc /tmp/door
truncate -s 2G /tmp/huge; echo '<script>alert(1)</script>' > /tmp/page.html; exit 3
"""


def test_awkward_files_of_a_failed_task_and_of_an_image_with_no_shell(server, sandbox, namespace, tmp_path):
    (layer := Layer("only-cp")).copy("/cp", require("busybox", "busybox-static"))
    write_archive([Image([NO_SHELL], [layer.pack()], [])], tmp_path / "image.tar")
    sandbox.load(tmp_path / "image.tar")
    bare = {"container": {"image": NO_SHELL, "command": ["/cp", "/etc/hostname", "/out/"]}}
    paths = {"all": "/out", "huge": "/tmp/huge", "page": "/tmp/page.html", "absent": "/tmp/absent"}
    source = workflow(
        parallel("main", "awkward", "bare", continueOnFailure=True),
        shell("awkward", AWKWARD, {**paths, "door": "/tmp/door/passwd"}),
        shell("bare", "", {"host": "/out/hostname"}, body=bare),
    )

    run = server.submit(source, namespace).ends("Failed", "ExactlyOneJobIsFailed")

    found = contents(run)
    assert found.pop("host/hostname").startswith(b"bare-")
    assert {place: content for place, content in found.items() if isinstance(content, bytes)} == {
        "all/deep/er/größe $(x).txt": b"1\n",
        "all/empty": b"",
        "all/a..b": b"2\n",
        "all/inside": b"2\n",
        "all/tool": b"#!/bin/sh",
        "all/twin": b"#!/bin/sh",
        "page/page.html": b"<script>alert(1)</script>\n",
    }
    causes = {
        "all": "is not safe for a file",
        "all/pipe": "a pipe",
        "all/outside": "is outside the artifact",
        "all/above": "is outside the artifact",
        "huge": "PULLCORD_MAX_ARTIFACT_BYTES",
        "absent": "did not write it",
        "door": "a folder on its path is a link",
    }
    assert {place: words in found[place] for place, words in causes.items()} == dict.fromkeys(causes, True)
    assert reasons(run) == ["ArtifactNotKept"]
    assert {log["container"] for log in run.all("logs")} == {"main"}

    saving = server.cli("artifacts", run.id[:8], "all", "--to", tmp_path / "out")
    assert (saving.code, "not kept: it is a link" in saving.stdout) == (0, True), saving.stderr
    assert (tmp_path / "out/awkward/all/tool").stat().st_mode & 0o100
    with tarfile.open(
        fileobj=io.BytesIO(server.http.get(f"runs/{run.id}/artifacts.tar?name=all").content)
    ) as tar:
        assert {each.name: tar.extractfile(each).read() for each in tar} == {
            str(path.relative_to(tmp_path / "out")): path.read_bytes()
            for path in (tmp_path / "out").rglob("*")
            if path.is_file()
        }

    route = f"runs/{run.id}/artifacts/{run.all('artifacts', name='page')[0]['id']}"
    page = Caller.with_roles(server, {namespace: "viewer"}).get(route, params={"head": 8})
    assert (page.content, page.headers["Content-Type"]) == (b"<script>", "application/octet-stream")
    assert page.headers["Content-Disposition"].startswith("attachment")
    assert Caller.with_roles(server, {f"{namespace}-other": "operator"}).get(route).status_code == 404
    other = server.submit(workflow(step("main", "Suspend", deadline=0)), namespace)
    assert server.http.get(route.replace(run.id, other.id)).status_code == 404

    assert len(stored(server.pullcord, run)) == 6
    for path in stored(server.pullcord, run):
        path.write_bytes(b"changed")
    assert "no longer has page/page.html" in server.http.get(route).text
    assert server.http.delete(f"runs/{run.id}").status_code == 204
    assert not (server.pullcord.home / "artifacts" / run.id).exists()


def test_an_abort_keeps_what_containers_write_as_they_stop(server, kubectl, namespace):
    script, keeps = until_stopped("echo last > /out/words"), {"words": "/out/words"}
    source = workflow(
        parallel("main", "task", "job"),
        shell("task", script, keeps),
        shells("job", 1, script, keeps, kind="Job"),
    )
    run = server.submit(source, namespace)
    run.until("task", reason="ExactlyOneJobIsRunning")
    wait_for(lambda: are_ready(run, 2), what="the containers")

    run.abort().ends("Aborted")

    assert list(contents(run).values()) == [b"last\n"] * 2
    assert are_ready(run, 2)
    assert (reasons(run), leftovers(kubectl)) == ([], [])


def test_a_slow_copy_holds_up_no_fault_and_no_abort(pullcord, kubectl, namespace):
    kubectl("create", "-f-", input=server_pod("web"))
    kubectl("wait", "pod/web", "--for=condition=Ready")
    source = workflow(
        serial("main", "break", "bench"),
        pod_fault("pod-failure", "web", name="break", background=True),
        shell("bench", "cd /out; touch $(seq 900)", {"many": "/out"}),
    )
    with slow_bucket() as settings:
        server = pullcord.serve(PULLCORD_ARTIFACT_ABORT_TIMEOUT="1s", PULLCORD_WATCHDOG="false", **settings)
        run = server.submit(source, namespace)

        run.until("main", phase="Succeeded")
        assert kubectl.json("get", "pod/web")["spec"]["containers"][0]["image"] == IMAGE
        assert (run["finishedAt"], run.all("artifacts")) == (None, [])

        run.abort().ends("Succeeded")

    assert "PULLCORD_ARTIFACT_ABORT_TIMEOUT" in run.all("artifacts")[-1]["problem"]
    assert (reasons(run), leftovers(kubectl)) == (["ArtifactNotKept"], ["pod/web"])


def measured_group(count, kind):
    script = """echo '{"n": ${{ index }}}' > /out/n.json; seq ${{ index }} 9999 > /out/rows"""
    keeps = {"n": "/out/n.json", "rows": "/out/rows"}
    metrics = {"n": {"value": "json(artifacts.n).n"}}
    return workflow(
        serial("main", "many", "summary"),
        shells("many", count, script, keeps, kind=kind, metrics=metrics),
        shell("summary", "head -qn1 /in/*/rows | sort -n | xargs", mounts={"rows": "/in"}),
    )


@pytest.mark.parametrize(
    ("count", "kind"),
    [
        (2, "Pod"),
        pytest.param(50, "Pod", marks=pytest.mark.long),
        pytest.param(3, "Job", marks=pytest.mark.long),
    ],
)
def test_each_job_of_a_group_keeps_its_own(count, kind, server, kubectl, namespace):
    run = finished(server.submit(measured_group(count, kind), namespace), 900).ends("Succeeded")

    rows = ["".join(f"{row}\n" for row in range(index, 10_000)).encode() for index in range(count)]
    assert sorted(contents(run, name="rows").values()) == sorted(rows)
    assert run.node("many")["metrics"]["n"]["sum"] == sum(range(count))
    assert run.all("logs", step="summary")[0]["text"].split() == list(map(str, range(count)))
    assert (reasons(run), leftovers(kubectl)) == ([], [])


@pytest.mark.long
def test_a_bucket_holds_them_until_their_run_is_deleted(pullcord, namespace):
    large = "head -c 12000000 /dev/urandom > /out/large; cd /out; sha256sum large > sum"
    source = workflow(
        serial("main", "write", "read"),
        shell("write", large, {"files": "/out"}),
        shell("read", "cd /in; sha256sum -c sum", mounts={"files": "/in"}),
    )
    with seaweedfs() as (settings, keys):
        pullcord.settings |= settings
        refused = pullcord("run", pullcord.file(source), "-n", namespace, AWS_SECRET_ACCESS_KEY="wrong")
        assert (refused.code, "PULLCORD_ARTIFACT_STORE" in refused.stderr) == (2, True), refused.stderr

        run = pullcord.serve().submit(source, namespace).ends("Succeeded")

        assert len(contents(run)["files/large"]) == 12_000_000
        assert sum(key.startswith(f"kept/{run.id}/") for key in keys()) == 2
        assert not (pullcord.home / "artifacts").exists()
        run.server.process.kill()
        server = pullcord.serve(PULLCORD_RUN_RETENTION="1s")
        wait_for(lambda: server.http.get(f"runs/{run.id}").status_code == 404, what="retention")
        assert keys() == ["bystander"]


@pytest.mark.long
def test_loops_retries_branches_and_deadlines(server, namespace):
    stubborn = {"podSpec": {"terminationGracePeriodSeconds": 1}}
    source = workflow(
        serial("main", "loop", "lasting", "stubborn"),
        shell(
            "loop",
            "echo ${{ item }} > /out/item",
            {"item": "/out"},
            forEach=["a", "b"],
            ephemeralNamespace=True,
        ),
        shell(
            "lasting",
            "echo 7 > /out/n",
            {"n": "/out/n"},
            conditionalBranches=[{"target": "branch", "expression": "artifacts.n == '7'"}],
            retry={"limit": 1},
        ),
        shell(
            "branch",
            "cat /in/0/item /in/1/item /n/n | xargs; echo changed > /n/n",
            mounts={"item": "/in", "n": "/n"},
            expect=["stdout == 'a b 7'"],
        ),
        serial("stubborn", "beside", "gate"),
        shell(
            "beside",
            "echo 9 > /out/n; echo ready; exec sleep 100000",
            {"last": "/out/n"},
            body=stubborn,
            background=True,
            metrics={"n": {"value": "artifacts.last"}},
        ),
        step("gate", "Approval"),
    )
    run = server.submit(source, namespace)
    wait_for(lambda: run["finishedAt"] or are_ready(run, 1), 300, what="the last container")

    run.approve("gate").ends("Succeeded")

    assert (run.node("beside")["metrics"]["n"]["value"], reasons(run)) == (9, [])


@pytest.mark.long
def test_a_missing_file_fails_a_strict_run_and_a_step_that_mounts_it(pullcord, namespace):
    _, bench, summary = handing_over()
    silent = shell("bench", "true", {"result": bench["artifacts"][0]["path"]})

    def run(*templates, **settings):
        return pullcord("run", pullcord.file(workflow(*templates)), "-n", namespace, "--strict", **settings)

    assert "Warnings: bench: The artifact result of pod" in run(silent).stdout
    assert "bench kept no file of result" in run(serial("main", "bench", "summary"), silent, summary).stdout
    assert "bench has not run before it" in run(serial("main", "summary", "bench"), silent, summary).stdout
    assert "keeps no artifacts" in run(silent, PULLCORD_ARTIFACT_STORE="off").stderr


@pytest.mark.long
def test_a_deleted_pod_and_an_unreadable_file_are_reported(server, kubectl, namespace):
    as_owner = {"securityContext": {"runAsUser": 1000}}
    source = workflow(
        serial("main", "private", "lost"),
        shell(
            "private",
            "cd /out; echo 1 > a; echo 2 > b; chmod 0 a",
            {"out": "/out"},
            body={"podSpec": as_owner},
        ),
        shell("lost", until_stopped("true"), {"lost": "/out"}),
    )
    run = server.submit(source, namespace)
    wait_for(lambda: are_ready(run, 1), what="the container")

    kubectl("delete", "pod", run.all("jobs")[-1]["name"], "--grace-period=1", "--wait=false")

    found = contents(run.ends("Failed"))
    assert (found["out/b"], "Permission denied" in found["out"]) == (b"2\n", True)
    assert isinstance(found["lost"], str)


@pytest.mark.long
def test_a_copy_goes_on_after_an_outage_and_a_forced_abort_ends_one(sandbox, namespace, tmp_path):
    source = workflow(shell("main", "truncate -s 300M /out/zeros", {"zeros": "/out/zeros"}))
    with (
        Cable(sandbox.kubeconfig.with_name("internal.kubeconfig"), tmp_path) as cable,
        Pullcord(tmp_path / "pullcord", cable.kubeconfig) as pullcord,
    ):
        run = pullcord.serve().submit(source, namespace)
        begun = wait_for(lambda: stored(pullcord, run), what="the copy to begin")
        cable.unplug()
        wait_for(lambda: run.all("artifacts") or not begun[0].exists(), what="the copy to break off")
        cable.plug_in()

        run.ends("Succeeded")
        assert [(file["size"], file["problem"]) for file in run.all("artifacts")] == [(300 * 2**20, "")]
        assert len(stored(pullcord, run)) == 1
        assert run.server.http.delete(f"runs/{run.id}").is_success
        run.server.process.kill()

        with slow_bucket() as settings:
            many = workflow(shell("main", "cd /out; touch $(seq 900)", {"many": "/out"}))
            run = pullcord.serve(PULLCORD_ARTIFACT_ABORT_TIMEOUT="1h", **settings).submit(many, namespace)
            run.until("main", phase="Succeeded")
            run.abort(force=True).ends("Succeeded")
        assert "a forced abort" in run.all("artifacts")[-1]["problem"]

import os
import pty
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support.kube import leftovers
from tests.support.product import ROOT, Pullcord
from tests.support.waiting import wait_for
from tests.support.workflows import FOREVER, apply, deployment, http_check, serial, step, task, workflow


@pytest.fixture
def closed_port():
    """Bound, so that nothing else can take it, and not listening."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_success_and_reading_it_back_without_a_server(pullcord, kubectl, namespace, node):
    source = workflow(task("main", stdout="hi ${{ params.who }}"), parameters=[{"name": "who"}])

    command = pullcord("run", pullcord.file(source), "-n", namespace, "-p", "who=a=b", "-o", "json")

    run = command.json()
    assert command.code == 0
    assert command.stderr.splitlines()[0] == f"Context pullcord-sandbox, namespace {namespace}"
    assert (run["phase"], run["nodes"][0]["exitCode"], run["receipt"]["verified"]) == ("Succeeded", 0, True)
    assert run["simulated"] == ("Simulated nodes" in command.stderr) == (node == "simulated")
    assert leftovers(kubectl) == []
    assert pullcord("logs", run["id"][:6]).stdout == "hi a=b\n"
    assert pullcord("get", run["id"][:6], "-o", "json").json() == run
    assert run["id"].replace("-", "")[:10] in pullcord("list").stdout


@pytest.mark.parametrize("cause", ["failure", "check"])
def test_a_failure_or_an_abort_by_a_check_exits_with_1(pullcord, kubectl, namespace, closed_port, cause):
    url = f"http://127.0.0.1:{closed_port}/"
    main = {
        "failure": task("main", exit_code=3),
        "check": http_check("main", url, {"failureThreshold": 1}, abortWithStatusCheck=True),
    }[cause]

    command = pullcord("run", pullcord.file(workflow(main)), "-n", namespace)

    assert command.code == 1
    assert "Cleanup verified" in command.stdout
    assert leftovers(kubectl) == []


@pytest.mark.parametrize("interruption", ["SIGINT", "SIGTERM", "another command"])
def test_an_abort_exits_with_3_after_the_cleanup(pullcord, kubectl, namespace, interruption):
    source = workflow(
        serial("main", "deploy", "work"), apply("deploy", deployment("web")), task("work", FOREVER)
    )
    command = pullcord.start("run", pullcord.file(source), "-n", namespace, "-o", "json")
    command.wait_for_output(r"Pod work\S+ is running")

    if interruption in signal.Signals.__members__:
        command.popen.send_signal(signal.Signals[interruption])
    else:
        assert pullcord("abort", command.wait_for_output(r"Run (\w+)")[1]).code == 0

    assert command.wait().code == 3
    assert command.json()["abort"]["source"] == ("signal" if interruption.startswith("SIG") else "user")
    assert leftovers(kubectl) == []


def test_a_bad_file_exits_with_2_and_names_the_place(pullcord, kubectl, namespace):
    path = pullcord.file(
        (ROOT / "examples/hello.yaml").read_text().replace("children: [host", "childern: [host")
    )

    command = pullcord("run", path, "-n", namespace)

    assert command.code == 2
    assert f"{path}:17:44: spec.templates[2].childern" in command.stderr
    assert leftovers(kubectl) == []


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        (["-p", "whom=x"], {}, "did you mean 'who'"),
        (["-p", "who"], {}, "name=value"),
        (["-n", "no-such-namespace"], {}, "does not exist"),
        (["--detach"], {}, "needs a server"),
        (["--cleanup-timeout", "soon"], {}, "soon"),
        ([], {"PULLCORD_LEASE": "x"}, "PULLCORD_LEASE"),
    ],
)
def test_bad_usage_exits_with_2(pullcord, arguments, settings, words):
    command = pullcord("run", "examples/hello.yaml", *arguments, **settings)

    assert (command.code, "Traceback" in command.stderr) == (2, False)
    assert words in command.stderr


@pytest.mark.parametrize("absent", ["cluster", "kubeconfig", "server", "database"])
def test_what_cannot_be_reached_exits_with_4(pullcord, api_proxy, closed_port, absent):
    api_proxy.cut()
    settings = {
        "cluster": {"KUBECONFIG": str(api_proxy.kubeconfig)},
        "kubeconfig": {"KUBECONFIG": str(pullcord.folder / "absent")},
        "server": {"PULLCORD_URL": f"http://127.0.0.1:{closed_port}", "PULLCORD_TOKEN": "x"},
        "database": {"DATABASE_URL": f"postgresql://127.0.0.1:{closed_port}/x"},
    }

    command = pullcord("run", "examples/hello.yaml", "-o", "json", **settings[absent])

    assert (command.code, command.json()["exitCode"], "Traceback" in command.stderr) == (4, 4, False)
    assert absent in command.stderr.lower()


def test_a_terminal_gets_a_tree_in_which_users_text_stays_text(pullcord, namespace):
    source = workflow(serial("main", "gate"), step("gate", "Approval", approval={"message": "[red]\x1b[2J"}))
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "workflows_app", "run", pullcord.file(source), "-n", namespace]
    environment = os.environ | pullcord.settings | {"TERM": "xterm", "COLUMNS": "200"}
    shown = bytearray()

    def watch_the_screen():
        with suppress(OSError), os.fdopen(reader, "rb", buffering=0) as screen:
            while chunk := screen.read(4096):
                shown.extend(chunk)

    with ThreadPoolExecutor() as pool:
        pool.submit(watch_the_screen)
        process = subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment, cwd=ROOT)
        os.close(terminal)
        try:
            wait_for(lambda: rb"[red]\x1b[2J" in shown, 90, what="the message, as text")
            assert pullcord("reject", re.search(rb"Run (\w+)", bytes(shown))[1].decode(), "gate").code == 0
            assert process.wait(90) == 1
        finally:
            process.kill()

    assert "  ✗ gate" in shown.decode()
    assert b"\x1b[2J" not in shown


def test_every_command_works_against_a_server(server, namespace):
    source = server.pullcord.file(workflow(serial("main", "gate"), step("gate", "Approval")))
    following = server.pullcord.start(
        "run", source, "-n", namespace, PULLCORD_URL=server.url, PULLCORD_TOKEN=server.token
    )
    following.wait_for_output("Waiting for approval")
    run_id = following.wait_for_output(r"Run (\w+)")[1]

    assert "(paused)" in server.cli("pause", run_id).stdout
    assert not server.cli("resume", run_id, "-o", "json").json()["paused"]
    assert server.cli("delete", run_id).code == 2
    assert server.cli("reject", run_id, "gate").code == 0
    assert following.wait().code == server.cli("watch", run_id).code == 1
    assert "Rejected by tester" in server.cli("get", run_id).stdout
    assert server.cli("receipt", run_id, "-o", "json").json() == {"verified": True, "entries": []}
    assert server.cli("abort", server.cli("rerun", run_id, "--detach").stdout.strip()).code == 0
    assert server.cli("delete", run_id).code == 0
    assert [run["phase"] for run in server.cli("list", "-n", namespace, "-o", "json").json()["results"]] == [
        "Aborted"
    ]


def test_a_second_server_on_the_same_home_is_refused(server):
    second = server.pullcord("serve", "--port", "0")

    assert (second.code, "already using" in second.stderr) == (2, True)


def test_a_sandbox_ends_with_the_command_that_started_it(own_sandbox, node, tmp_path):
    with Pullcord(tmp_path, tmp_path / "no-kubeconfig", PULLCORD_HOME=str(own_sandbox.home)) as pullcord:
        command = pullcord.start(
            "run", pullcord.file(workflow(task("main", FOREVER))), "--sandbox", "--node", node
        )
        command.wait_for_output("is running")

        command.kill()

        wait_for(lambda: not own_sandbox.is_up())
        ended = pullcord("abort", command.wait_for_output(r"Run (\w+)")[1], "-o", "json")
        assert (ended.code, ended.json()["reason"]) == (0, "SandboxRemoved")

"""A user's program ends in the middle of a block."""

import signal
import time

import psutil
import pytest

from tests.python.user import through
from tests.support.waiting import wait_for
from tests.support.workflows import IMAGE

HOLDS_A_FAULT = """
import os, time, pullcord

with pullcord.Client(namespace=os.environ["PULLCORD_DEFAULT_NAMESPACE"]).pod_failure("app=web") as fault:
    if "FORKS" in os.environ and not os.fork():
        os.setsid()
        while not os.path.exists("over"):
            time.sleep(0.1)
        os._exit(0)
    print("inside", fault.run.id, "now")
    while not os.path.exists("go-on"):
        time.sleep(0.05)
"""
IN_A_DJANGO_PROJECT = """
import django
from django.conf import settings

django.setup()
assert settings.SECRET_KEY == "theirs"
"""


def inside(user, scene, prelude="", **settings):
    scene.start("web")
    program = user.script(prelude + HOLDS_A_FAULT, **settings)
    run_id = program.wait_for_output(r"inside (\S+) now")[1]
    assert scene.image("web") != IMAGE
    children = psutil.Process(program.popen.pid).children()
    (attendant,) = (each for each in children if "workflows_app.attendant" in each.cmdline())
    return program, attendant, run_id


def await_end(process):
    def has_ended():
        try:
            # Its parent cannot tell that it has ended while a thread is left.
            return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
        except psutil.NoSuchProcess:
            return True

    wait_for(has_ended, 120, what="pullcord's process to end")


def test_a_killed_interpreter_in_a_django_project_leaves_nothing(user, scene):
    user.write("their_settings.py", "SECRET_KEY = 'theirs'")
    user.write("celery.py", "raise SystemExit('their own module')")
    theirs = {
        "DJANGO_SETTINGS_MODULE": "their_settings",
        "DATABASE_URL": f"sqlite:///{user.folder}/theirs.sqlite3",
        "REDIS_URL": f"unix://{user.folder}/theirs.sock",
        "CELERY_BROKER_URL": f"redis+socket://{user.folder}/theirs.sock",
    }
    program, attendant, run_id = inside(user, scene, IN_A_DJANGO_PROJECT, FORKS="1", **theirs)

    try:
        program.signal_its_group(signal.SIGKILL)
        await_end(attendant)
    finally:
        user.write("over", "")

    assert (scene.image("web"), scene.traces(), list(user.folder.glob("theirs.*"))) == (IMAGE, [], [])
    assert "Traceback" not in program.stderr
    run = user("get", run_id, "-o", "json").json()
    assert (run["phase"], run["receipt"]["verified"]) == ("Aborted", True)


@pytest.mark.long
@pytest.mark.parametrize("where", ["here", "server"])
def test_ctrl_c_is_raised_after_the_cleanup(user, scene, where, request):
    settings = through(request.getfixturevalue("server")) if where == "server" else {}
    program, attendant, _ = inside(user, scene, **settings)

    program.signal_its_group(signal.SIGINT)

    assert program.wait().stderr.endswith("KeyboardInterrupt\n")
    assert (scene.image("web"), scene.traces(), attendant.is_running()) == (IMAGE, [], False)


@pytest.mark.long
def test_a_server_takes_back_the_fault_of_a_killed_interpreter(user, scene, server):
    program, attendant, run_id = inside(user, scene, **through(server))

    program.signal_its_group(signal.SIGKILL)
    await_end(attendant)

    assert (scene.image("web"), scene.traces()) == (IMAGE, [])
    assert server.http.get(f"runs/{run_id}").json()["phase"] == "Aborted"


@pytest.mark.long
def test_a_sigterm_to_both_processes_leaves_nothing(user, scene):
    program, attendant, _ = inside(user, scene)

    attendant.terminate()
    program.signal_its_group(signal.SIGTERM)
    await_end(attendant)

    assert (scene.image("web"), scene.traces()) == (IMAGE, [])


@pytest.mark.long
def test_a_block_outlives_pullcords_own_process(user, scene):
    program, attendant, _ = inside(user, scene, PULLCORD_LEASE="3s")

    attendant.kill()
    await_end(attendant)
    user.write("go-on", "")

    program.succeeds()
    assert (scene.image("web"), scene.traces()) == (IMAGE, [])


@pytest.mark.long
@pytest.mark.parametrize("pause", [0, 0.5, 1, 1.5, 2])
def test_ctrl_c_on_the_way_in_leaves_no_run_going(user, scene, server, namespace, pause):
    scene.start("web")
    program = user.script("print('begun')" + HOLDS_A_FAULT, **through(server))
    program.wait_for_output("begun")

    time.sleep(pause)  # any moment must do
    program.signal_its_group(signal.SIGINT)
    program.wait()

    assert server.http.get("runs", params={"namespace": namespace, "active": True}).json()["results"] == []
    assert (scene.image("web"), scene.traces()) == (IMAGE, [])


@pytest.mark.long
def test_only_a_detached_run_outlives_its_program(user, server, namespace):
    source = f"""
        import pullcord
        from tests.support.workflows import suspend, workflow
        for detach in (False, True):
            print(pullcord.start(workflow(suspend("nap")), namespace="{namespace}", detach=detach).id)
    """

    tied, detached = user.script(source, **through(server)).succeeds().stdout.split()

    assert server.http.get(f"runs/{tied}").json()["phase"] == "Aborted"
    assert server.http.post(f"runs/{detached}/abort", json={}).status_code == 202

"""20 real Tasks in a row, against what one would write by hand. Each is timed as a whole command."""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import platformdirs

from benchmarks._figures import ratios, rounds, show, timed
from benchmarks._pods import pod
from benchmarks._setups import cluster_with, fresh_namespace, installation, production
from tests.support.workflows import serial, task, workflow
from workflows_app.sandbox.programs import programs_folder

STEPS = [f"step-{number}" for number in range(20)]
KUBECTL = str(programs_folder() / "kubectl")
CHAOS_TOOLKIT = ["chaostoolkit==1.19.0", "chaostoolkit-kubernetes==0.39.0"]
# The phase is what scripts usually wait for. It follows the container's end only once the pod is torn down.
PHASE, CONTAINER = "{.status.phase}=Succeeded", "{.status.containerStatuses[0].state.terminated.exitCode}=0"
# Its extension can neither create a pod nor wait for one, so kubectl creates, and this polls its probe.
WAITING = """
import time
from chaosk8s.pod.probes import pods_in_phase

def until_succeeded(selector, ns):
    while not pods_in_phase(selector, "Succeeded", ns, raise_on_invalid_phase=False):
        time.sleep(0.05)
"""


def write_pods(folder, namespace):
    for step in STEPS:
        (folder / f"{step}.json").write_text(json.dumps(pod(namespace, step)))


def kubectl_script(condition, folder, namespace):
    write_pods(folder, namespace)
    script = f"""
        for step in {" ".join(STEPS)}; do
            "$0" apply --validate=false -f $step.json
            "$0" -n {namespace} wait --for='jsonpath={condition}' --timeout=60s pod/$step
        done
        "$0" -n {namespace} delete pods --all"""
    subprocess.run(["sh", "-ec", script, KUBECTL], cwd=folder, check=True, capture_output=True)


def installed_chaos_toolkit():
    home = platformdirs.user_cache_path("pullcord") / "-".join(CHAOS_TOOLKIT)
    if not (home / "bin/chaos").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", *CHAOS_TOOLKIT], check=True)
    return home / "bin/chaos"


def chaos_toolkit(program, folder, namespace):
    def kubectl(*arguments):
        return {"type": "process", "path": KUBECTL, "arguments": ["-n", namespace, *arguments]}

    def waiting(step):
        arguments = {"selector": f"step={step}", "ns": namespace}
        return {"type": "python", "module": "waiting", "func": "until_succeeded", "arguments": arguments}

    write_pods(folder, namespace)
    providers = [
        each
        for step in STEPS
        for each in (kubectl("apply", "--validate=false", "-f", f"{step}.json"), waiting(step))
    ]
    method = [
        {"type": "action", "name": f"activity-{number}", "provider": provider}
        for number, provider in enumerate([*providers, kubectl("delete", "pods", "--all")])
    ]
    (folder / "waiting.py").write_text(WAITING)
    (folder / "experiment.json").write_text(json.dumps({"title": "t", "description": "d", "method": method}))
    command = [program, "--no-version-check", "--no-log-file", "run", "experiment.json"]
    environment = os.environ | {"PYTHONPATH": str(folder), "HOME": str(folder)}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    journal = json.loads((folder / "journal.json").read_text())
    assert {activity["status"] for activity in journal["run"]} == {"succeeded"}, journal


def pullcord_run(command, folder, namespace):
    file = folder / "workflow.json"
    file.write_text(json.dumps(workflow(serial("main", *["step"] * len(STEPS)), task("step"))))
    done = command("run", file, "-n", namespace)
    assert done.code == 0, done.stdout + done.stderr


def main():
    cluster, seconds = cluster_with("real"), defaultdict(list)
    baselines = {
        "kubectl, waiting for the phase": (partial(kubectl_script, PHASE), 1.8),
        "kubectl, waiting for the container": (partial(kubectl_script, CONTAINER), 1.5),
        "Chaos Toolkit": (partial(chaos_toolkit, installed_chaos_toolkit()), 1),
    }
    with ExitStack() as stack:
        ours = {
            "embedded": partial(pullcord_run, stack.enter_context(installation())),
            "production": partial(pullcord_run, stack.enter_context(production()).server.cli),
        }
        drivers = {name: drive for name, (drive, _) in baselines.items()} | ours
        for _ in rounds(2):
            for name, drive in drivers.items():
                with fresh_namespace(cluster) as namespace, tempfile.TemporaryDirectory() as folder:  # noqa: SIM117
                    with timed(seconds[name]):
                        drive(Path(folder), namespace)
    for name, values in seconds.items():
        show(name, values, "s")
    for mode in ours:
        for name, (_, target) in baselines.items():
            show(f"{mode}: times as fast as {name}", ratios(seconds[name], seconds[mode]), at_least=target)


if __name__ == "__main__":
    main()

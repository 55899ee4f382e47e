"""Tekton's controller, built from a checkout and run outside the sandbox, without its webhook."""

import os
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs
import yaml

from tests.support.stores import free_port
from tests.support.waiting import wait_for
from workflows_app.cluster.watch import Watch
from workflows_app.cluster.write import apply, create
from workflows_app.core.kube.objects import dig
from workflows_app.sandbox.programs import fetch

HOME = "tekton-pipelines"
# Simulated pods run nothing, so any image serves.
_HELPERS = ("entrypoint-image", "sidecarlogresults-image", "nop-image", "shell-image", "shell-image-win")
_OPTIONS = [f"-{helper}=busybox" for helper in (*_HELPERS, "workingdirinit-image")]
_OPTIONS += ["-disable-ha", "-kube-api-qps=500", "-kube-api-burst=500", "-threads-per-controller=32"]


def built(checkout):
    """Go's own cache makes every build but the first short."""
    cache = platformdirs.user_cache_path("pullcord")
    go, program = fetch("Go", ["go-nocgo"], cache / "go") / "go", cache / "tekton-controller"
    command = [go, "build", "-mod=vendor", "-buildvcs=false", "-o", program, "./cmd/controller"]
    subprocess.run(command, cwd=checkout, env=os.environ | {"GOTOOLCHAIN": "local"}, check=True)
    return program


def _install(cluster, config):
    apply(cluster, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": HOME}})
    for path in [*config.glob("300-crds/*.yaml"), *config.glob("config-*.yaml")]:
        for manifest in filter(None, yaml.load_all(path.read_text(), yaml.CSafeLoader)):
            if manifest["kind"] == "CustomResourceDefinition":
                manifest["spec"]["conversion"] = {"strategy": "None"}
            if manifest["metadata"]["name"] == "config-observability":
                manifest["data"] = {"metrics-protocol": "none"}
            apply(cluster, manifest)


@contextmanager
def controller(cluster, checkout):
    program = built(checkout)
    _install(cluster, Path(checkout) / "config")
    settings = {"SYSTEM_NAMESPACE": HOME, "METRICS_DOMAIN": "tekton.dev", "PROBES_PORT": str(free_port())}
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen([program, *_OPTIONS], env=os.environ | settings, stdout=log, stderr=log) as it,
    ):

        def has_started():
            said = Path(log.name).read_text()
            assert it.poll() is None, said
            return "Started workers" in said

        try:
            wait_for(has_started, what="Tekton to start")
            yield
        finally:
            it.kill()


def run_pipeline(cluster, namespace, container, count, in_a_row):
    """Returns once it has succeeded."""
    tasks = [
        {"name": f"step-{at}", "taskSpec": {"steps": [container]}}
        | ({"runAfter": [f"step-{at - 1}"]} if in_a_row and at else {})
        for at in range(count)
    ]
    kind = {"apiVersion": "tekton.dev/v1", "kind": "PipelineRun"}
    spec = {"pipelineSpec": {"tasks": tasks}, "timeouts": {"pipeline": "10m"}}
    with closing(Watch(cluster, *kind.values(), namespace)) as watch:
        batches = watch.events()
        next(batches)
        create(cluster, {**kind, "metadata": {"name": "main", "namespace": namespace}, "spec": spec})
        seen = (event.object for batch in batches for event in batch)
        ended = next(run for run in seen if dig(run, "status", "completionTime"))
    assert ended["status"]["conditions"][0]["status"] == "True", ended["status"]["conditions"]

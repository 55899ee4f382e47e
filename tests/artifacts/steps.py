"""Builds steps that keep and mount files."""

import hashlib

from tests.support.jobs import group
from tests.support.kube import container
from tests.support.workflows import job, serial, step


def entries(paths):
    return [{"name": name, "path": path} for name, path in (paths or {}).items()]


def _fields(keeps, mounts, fields):
    return {"artifacts": entries(keeps), "mountArtifacts": entries(mounts), **fields}


def shell(name, script, keeps=None, mounts=None, body=None, **fields):
    body = {"container": container("main", script), **(body or {})}
    return step(name, "Task", task=body, **_fields(keeps, mounts, fields))


def shells(name, count, script, keeps=None, mounts=None, kind="Pod", body=None, **fields):
    template = {"spec": {"restartPolicy": "Never", "containers": [container("main", script)]}}
    manifest = job(name, template) if kind == "Job" else {"apiVersion": "v1", "kind": "Pod", **template}
    return group(name, count, manifest, body, **_fields(keeps, mounts, fields))


def handing_over():
    return (
        serial("main", "bench", "summary"),
        shell(
            "bench",
            """echo '{"p99": 42}' > /out/result.json""",
            {"result": "/out/result.json"},
            metrics={"p99": {"value": "json(artifacts.result).p99"}},
        ),
        shell("summary", "grep 42 /in/result.json", mounts={"result": "/in"}),
    )


def until_stopped(last_words):
    return f"trap '{last_words}; exit 0' TERM; echo ready; sleep 100000 & wait"


def contents(run, **query):
    """Each file's bytes, which must match its entry, or why it was not kept."""
    found = {}
    for file in run.all("artifacts", **query):
        place = "/".join(filter(None, (file["name"], file["path"])))
        found[place] = file["problem"]
        if not file["problem"]:
            found[place] = content = run.server.http.get(f"runs/{run.id}/artifacts/{file['id']}").content
            assert (len(content), hashlib.sha256(content).hexdigest()) == (file["size"], file["sha256"])
    return found

"""Builds Groups and QueueJobs."""

from tests.support.waiting import wait_for
from tests.support.workflows import pod_template, step


def pod_job(*script, **options):
    return {"apiVersion": "v1", "kind": "Pod", **pod_template(*script, **options)}


def group(name, count, job=None, body=None, **fields):
    return step(name, "Group", group={"count": count, "job": job or pod_job(), **(body or {})}, **fields)


def pod_set(replicas, seconds=0, requests=None, name="workers", exit_code=0, **spec):
    template = pod_template(seconds, exit_code)
    template["spec"].update(spec)
    # Extended resources must be given as limits; the requests follow them.
    template["spec"]["containers"][0]["resources"] = {"limits": requests or {"cpu": "100m"}}
    return {"name": name, "replicas": replicas, "template": template}


def queue_job(*pod_sets, name="main", fields=None, **options):
    return step(name, "QueueJob", queueJob={"podSets": list(pod_sets), **options}, **(fields or {}))


def finished(run, timeout=300):
    """For runs that may take longer than one request is held."""
    wait_for(lambda: run.get(wait="10s")["finishedAt"], timeout, what="the run to finish")
    return run


def counts(**some):
    return dict.fromkeys(("pending", "running", "successful", "failed", "terminating", "stopped"), 0) | some

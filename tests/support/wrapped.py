"""Builds workloads of the kinds that a QueueJob knows, and AppWrappers around them."""

from tests.support.workflows import FOREVER, deployment, pod_template, step


def asking(cpu, seconds=FOREVER, labels=None, restart="Always", exit_code=0, **spec):
    template = pod_template(seconds, exit_code, f"asks for {cpu}", labels, restart)
    template["spec"].update(spec)
    template["spec"]["containers"][0]["resources"] = {"requests": {"cpu": cpu}}
    return template


def once(cpu, seconds=0, **options):
    return asking(cpu, seconds, restart="Never", **options)


def service(name, replicas, cpu, kind="Deployment", **spec):
    return {**deployment(name, replicas, asking(cpu, labels={"app": name}, **spec)), "kind": kind}


def custom(api_version, kind, name="work", **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def queued(*workloads, name="main", fields=None, **options):
    """Each is a manifest, or a whole entry of `workloads`."""
    entries = [each if "manifest" in each else {"manifest": each} for each in workloads]
    return step(name, "QueueJob", queueJob={"workloads": entries, **options}, **(fields or {}))


def app_wrapper(*components, **metadata):
    entries = [each if "template" in each else {"template": each} for each in components]
    return {
        "apiVersion": "workload.codeflare.dev/v1beta2",
        "kind": "AppWrapper",
        "metadata": {"name": "wrapped", **metadata},
        "spec": {"components": entries},
    }


def mcad_wrapper(*items, metadata=None, **spec):
    entries = [each if "generictemplate" in each else {"generictemplate": each} for each in items]
    return {
        "apiVersion": "workload.codeflare.dev/v1beta1",
        "kind": "AppWrapper",
        "metadata": {"name": "wrapped", **(metadata or {})},
        "spec": {"resources": {"GenericItems": entries}, **spec},
    }

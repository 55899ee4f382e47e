"""Builds workflows whose pods behave the same on real and on simulated nodes."""

IMAGE = "busybox:1.36"
FOREVER = 100_000


def workflow(*templates, name="test", **spec):
    """The first template is the entry."""
    spec = {"entry": templates[0]["name"], "templates": list(templates), **spec}
    return {"apiVersion": "pullcord.dev/v1", "kind": "Workflow", "metadata": {"name": name}, "spec": spec}


def step(name, kind, **fields):
    return {"name": name, "templateType": kind, **fields}


def serial(name, *children, **fields):
    return step(name, "Serial", children=list(children), **fields)


def parallel(name, *children, **fields):
    return step(name, "Parallel", children=list(children), **fields)


def suspend(name, deadline="1h", **fields):
    return step(name, "Suspend", deadline=deadline, **fields)


def out_of_time_when_approved(subject):
    """Templates from `timed` down, in which the step's time is up once `gate` is approved."""
    # The steps beside a background one start when it is established, which the pause sees to.
    beside = serial("beside", "pause", subject["name"], background=True)
    return (
        serial("timed", "beside", "gate"),
        beside,
        suspend("pause", "1ms"),
        subject,
        step("gate", "Approval"),
    )


def apply(name, *manifests, options=None, **fields):
    return step(name, "Apply", apply={"manifests": list(manifests), **(options or {})}, **fields)


def _script(seconds, exit_code, stdout):
    command = f"trap 'exit 0' TERM; echo \"$0\"; sleep {seconds} & wait; exit {exit_code}"
    scripted = {"run-for": f"{seconds}s", "exit-code": str(exit_code), "stdout": stdout}
    annotations = {f"sandbox.pullcord.dev/{key}": value for key, value in scripted.items()}
    return {"name": "main", "image": IMAGE, "command": ["sh", "-c", command, stdout]}, annotations


def task(name, seconds=0, exit_code=0, stdout="", body=None, **fields):
    container, annotations = _script(seconds, exit_code, stdout)
    body = body or {}
    body = {"container": container, **body, "annotations": {**annotations, **body.get("annotations", {})}}
    return step(name, "Task", task=body, **fields)


def pod_template(seconds=0, exit_code=0, stdout="", labels=None, restart="Never"):
    container, annotations = _script(seconds, exit_code, stdout)
    spec = {"restartPolicy": restart, "terminationGracePeriodSeconds": 1, "containers": [container]}
    return {"metadata": {"annotations": annotations, "labels": labels or {}}, "spec": spec}


def with_missing_image(template):
    """For a pod template. With this policy the real node asks no registry."""
    template["spec"]["containers"][0].update(image="localhost/no-such-image:1", imagePullPolicy="Never")
    template["metadata"]["annotations"]["sandbox.pullcord.dev/waiting"] = "ErrImageNeverPull"
    return template


def job(name, template=None, **spec):
    spec = {"backoffLimit": 0, "template": template or pod_template(), **spec}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def deployment(name, replicas=1, template=None):
    template = template or pod_template(FOREVER, labels={"app": name}, restart="Always")
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def target(manifest):
    return {
        "apiVersion": manifest["apiVersion"],
        "kind": manifest["kind"],
        "name": manifest["metadata"]["name"],
    }


def http_check(name, url="http://127.0.0.1/", check=None, **fields):
    body = {"type": "HTTP", "http": {"url": url}, "intervalSeconds": 1, **(check or {})}
    return step(name, "StatusCheck", statusCheck=body, **fields)


def dag(name, continue_on_failure=False, **needs):
    tasks = [{"template": template, "dependsOn": list(needed)} for template, needed in needs.items()]
    return step(name, "DAG", dag={"tasks": tasks}, continueOnFailure=continue_on_failure)

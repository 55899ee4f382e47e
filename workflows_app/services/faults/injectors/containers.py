"""The ephemeral containers that carry network and stress faults."""

import re
from contextlib import suppress
from functools import cache
from importlib.resources import files

from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.errors import CommandInterrupted, Invalid, NotFound, Unavailable
from workflows_app.cluster.exec import CommandResult, run_command
from workflows_app.cluster.write import patch
from workflows_app.config.engine import ENGINE
from workflows_app.core.checkers.pods import main_container
from workflows_app.core.faults.image import STOCK, Tools
from workflows_app.core.faults.records import FaultRecord, carries, container_name
from workflows_app.core.kube import stock_images
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.kube.pod_specs import NOBODY, unexpanded

_EXEC_SECONDS = 15
_INCLUDE = re.compile(r"^(?:\. (\w+\.sh)|from \.(\w+) import [\w, ]+)$", re.MULTILINE)
_ONCE_READY = "until [ -e /tmp/pid ]; do sleep 0.05; done; "
ARM = _ONCE_READY + (
    "[ -e /tmp/armed ] || { touch /tmp/armed; kill -USR1 $(cat /tmp/pid); }; "
    "until [ -e /tmp/injected ]; do sleep 0.05; done"
)
RENEW = "date +%s >/tmp/renewing && mv /tmp/renewing /tmp/renewed"
# A container from before there was evidence has no such file, and the signal would end it.
MEASURE = (
    "[ -e /tmp/measurable ] || exit 0; rm -f /tmp/evidence; kill -USR2 $(cat /tmp/pid); "
    "until [ -e /tmp/evidence ]; do sleep 0.05; done; cat /tmp/evidence"
)
STOP = _ONCE_READY + "kill -TERM $(cat /tmp/pid)"


def _source(file: str, included: set[str]) -> str:
    """With the files beside it that it sources or imports, each once, in place of the line that does so."""
    if file in included:
        return ""
    included.add(file)
    text = (files(__package__) / "scripts" / file).read_text()
    return _INCLUDE.sub(lambda line: _source(line[1] or f"{line[2]}.py", included), text)


@cache
def _script(name: str) -> str:
    """It travels in the pod's spec, so any image with the usual tools will do."""
    lines = "".join(_source(f"{part}.sh", set()) for part in (name, "lifecycle")).splitlines()
    return "\n".join(line.strip() for line in lines if line.strip() and not line.strip().startswith("#"))


@cache
def _program(name: str) -> dict[str, str]:
    """The Python that a script runs, if it has any."""
    source = files(__package__) / "scripts" / f"{name}.py"
    return {"PROGRAM": _source(source.name, set())} if source.is_file() else {}


def _unprivileged_user(pod: Json) -> int:
    """One of the pod's own: OpenShift admits only those in the namespace's range."""
    containers = sorted(pod["spec"]["containers"], key=lambda each: each["name"] != main_container(pod))
    users = (dig(each, "securityContext", "runAsUser") for each in (pod["spec"], *containers))
    return next(filter(None, users), NOBODY)


def security_context(pod: Json, capabilities: list[str]) -> Json:
    """Without capabilities it meets the Pod Security level restricted."""
    return {
        "runAsUser": 0 if capabilities else _unprivileged_user(pod),
        "runAsNonRoot": not capabilities,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"], "add": capabilities},
        "seccompProfile": {"type": "RuntimeDefault"},
    }


def container_for(
    record: FaultRecord, image: str, settings: dict[str, str], arguments: list[str], security: Json
) -> Json:
    environment = {**settings, **_program(record.method), "FAULT_ID": record.id}
    return {
        "name": container_name(record.id),
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": [unexpanded(word) for word in ("sh", "-c", _script(record.method), "fault", *arguments)],
        "env": [{"name": name, "value": unexpanded(str(value))} for name, value in environment.items()],
        "securityContext": security,
    }


def entry_in(pod: Json, name: str) -> Json | None:
    return next(
        (entry for entry in pod["spec"].get("ephemeralContainers") or [] if entry["name"] == name), None
    )


def _as_read(pod: Json) -> Json:
    return {name: pod["metadata"][name] for name in ("uid", "resourceVersion")}


def add(cluster: Cluster, pod: Json, container: Json) -> Json:
    if entry_in(pod, container["name"]) is None:
        body = {"metadata": _as_read(pod), "spec": {"ephemeralContainers": [container]}}
        return patch(cluster, ObjectRef.of(pod), body, style="strategic", subresource="ephemeralcontainers")
    return pod


def set_annotation(cluster: Cluster, pod: Json, record: FaultRecord, present: bool) -> Json:
    if carries(pod, record.id) != present:
        annotations = record.annotation if present else {record.key: None}
        body = {"metadata": {**_as_read(pod), "annotations": annotations}}
        return patch(cluster, ObjectRef.of(pod), body, style="merge")
    return pod


def tell(
    cluster: Cluster, pod: ObjectRef, container: str, script: str, *arguments: str
) -> CommandResult | None:
    """None if it got no answer, as when the container has just ended. The pod's status tells the rest."""
    with suppress(CommandInterrupted, Invalid, NotFound, Unavailable):
        return run_command(
            cluster,
            pod.namespace,
            pod.name,
            container,
            ["sh", "-c", script, "fault", *arguments],
            timeout=_EXEC_SECONDS,
            limit_bytes=4096,
            cancelled=lambda: False,
        )
    return None


def fault_image(tools: Tools) -> str:
    return ENGINE.FAULT_IMAGE or stock_images.located(STOCK[tools])

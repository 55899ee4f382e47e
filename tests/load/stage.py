"""A server to send load to, and the steps around it."""

import json
from pathlib import Path

from tests.faults.scene import Scene, pod_fault, server_pod
from tests.support.waiting import wait_for
from tests.support.workflows import apply, config_map, deployment, serial, step

_SITE = "server { listen 8080; access_log off; keepalive_requests 1000000; return 200; }"
_CONTROL = """
import sys, urllib.request
print(urllib.request.urlopen("http://127.0.0.1:8080/control", sys.argv[1].encode() or None).read().decode())
"""


def load(name="users", fields=None, **body):
    sends = {} if {"requests", "script"} & body.keys() else {"url": "http://web/"}
    rate = {} if "script" in body else {"rate": 20}
    return step(name, "Load", load={**sends, **rate, **body}, **(fields or {"background": True}))


def around_a_fault(users, fault=None):
    """The fault, which by default harms nothing, lasts until `gate` is approved."""
    lasting = {**(fault or pod_fault("pod-failure", "bystander")), "background": True}
    held = serial("held", "fault", "gate")
    return serial("main", "users", "held"), users, held, lasting, step("gate", "Approval")


def web_pod():
    program = Path(__file__).with_name("target.py").read_text()
    ready = {"tcpSocket": {"port": 8080}, "periodSeconds": 1}
    main = {"name": "main", "image": "python:3.11-slim", "command": ["python", "-c", program]}
    return server_pod("web", containers=[{**main, "readinessProbe": ready}], terminationGracePeriodSeconds=0)


def nginx():
    mount = {"name": "site", "mountPath": "/etc/nginx/conf.d"}
    main = {"name": "nginx", "image": "nginx:1.28", "volumeMounts": [mount]}
    # With no request it would get next to no CPU beside the generator, and itself be the limit.
    main["resources"] = {"requests": {"cpu": "1"}}
    main["readinessProbe"] = {"tcpSocket": {"port": 8080}, "periodSeconds": 1}
    spec = {"containers": [main], "volumes": [{"name": "site", "configMap": {"name": "site"}}]}
    pods = {"metadata": {"labels": {"app": "web"}}, "spec": spec}
    site = config_map("site", **{"default.conf": _SITE})
    return apply("web", site, deployment("web", template=pods), service("web"))


def service(name):
    spec = {"selector": {"app": name}, "ports": [{"port": 80, "targetPort": 8080}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


class Stage(Scene):
    def state(self, order=""):
        return json.loads(self.kubectl("exec", "web", "-c", "main", "--", "python", "-c", _CONTROL, order))

    def behave(self, mode, seconds=100_000):
        self.state(json.dumps([mode, seconds]))


def figures(run):
    return next(iter(run.all("loads")), {"windows": [], "points": []})


def windows(run):
    return {window["name"]: window for window in figures(run)["windows"]}


def await_window(run, name, **least):
    def reached():
        assert not run["finishedAt"], run.describe()
        window = windows(run).get(name)
        return window and all(window[figure] >= value for figure, value in least.items())

    wait_for(reached, 120, what=f"the window {name} with {least}")

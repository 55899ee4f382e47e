"""The pods that run k6, and the ConfigMap that holds what they send."""

import json
import math
import posixpath
import re

from workflows_app.core.kube import marks, stock_images
from workflows_app.core.kube.objects import Json, ObjectRef
from workflows_app.core.kube.pod_specs import unexpanded
from workflows_app.core.load.fields import FromSecret, LoadBody, Request
from workflows_app.core.model.effects import ApplyObjects

CONTAINER = "k6"
# services/effects/load.py adds these to the ConfigMap.
PROGRAMS = ("run.sh", "requests.js", "sum.awk", "thin.awk")
SOURCES = "/load"
_OWN = "/pullcord"
_RESOURCES = {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "2", "memory": "1Gi"}}
# Go spends memory, within that limit, instead of time on collecting garbage.
_LESS_COLLECTING = {"GOGC": "400", "GOMEMLIMIT": "800MiB"}
_GRACE_SECONDS = 30  # for a script's teardown

# Each tag costs k6 time in each of a request's nine samples. Only a threshold can miss the optional ones.
_NEEDED_TAGS = ("status", "error", "error_code", "check", "group", "scenario", "expected_response")
_OPTIONAL_TAGS = ("method", "name", "proto", "service", "subproto", "tls_version", "url")
_MAY_CHOOSE_TAGS = re.compile(r"""systemTags|(from|import|require)[\s(]*["'`]\w+://""")


class StartLoad(ApplyObjects, stored_as="StartLoad"):
    """Its first manifest is the ConfigMap."""


def as_written(message: str) -> str:
    """With the paths of a script's files as the workflow has them."""
    return re.sub(rf"(file://|\.\./\.\.){SOURCES}/(_/)*", "", message)


def _variable(name: str, value: str | FromSecret) -> Json:
    if isinstance(value, FromSecret):
        return {"name": name, "valueFrom": value.model_dump(mode="json")}
    return {"name": name, "value": unexpanded(value)}


def system_tags(body: LoadBody) -> dict[str, str]:
    """The variable that spares k6 the tags which a script cannot be using, if that can be told."""
    text = "\n".join([*body.sources.values(), *map(str, body.env.values())])
    if _MAY_CHOOSE_TAGS.search(text) or any(name.startswith("K6_") for name in body.env):
        return {}
    named = set(re.findall(r"\w+", text)) if "thresholds" in text else set()
    return {"K6_SYSTEM_TAGS": ",".join([*_NEEDED_TAGS, *(tag for tag in _OPTIONAL_TAGS if tag in named)])}


class Generator:
    def __init__(self, body: LoadBody, template: str, label: str, namespace: str) -> None:
        self._body, self._holder = (
            body,
            ObjectRef("v1", "ConfigMap", namespace, marks.derived_name(template, label)),
        )
        suffixes = [f"{label}-{index}" for index in range(body.workers)]
        self.pods = [
            ObjectRef("v1", "Pod", namespace, marks.derived_name(template, each)) for each in suffixes
        ]
        values = (value for request in body.mix for value in request.headers.values())
        secrets = dict.fromkeys(value for value in values if isinstance(value, FromSecret))
        self._variables = {secret: f"LOAD_HEADER_{index}" for index, secret in enumerate(secrets)}

    def creation(self, seconds: float) -> StartLoad:
        """The pods stop by themselves after `seconds`."""
        files = {f"source-{index}": text for index, text in enumerate(self._body.sources.values())}
        files["plan.json"] = json.dumps(self._plan())
        metadata = {"name": self._holder.name, "namespace": self._holder.namespace}
        holder = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": files}
        pods = [self._pod(index, seconds) for index in range(len(self.pods))]
        return StartLoad(
            manifests=[holder, *pods], namespace=self._holder.namespace, as_jobs=True, hold_results=False
        )

    def _request(self, request: Request) -> Json:
        lowest, _, highest = request.status.partition("-")
        headers = request.headers.items()
        return {
            "method": request.method.upper(),
            "url": request.url.replace(" ", "%20"),
            "headers": {name: value for name, value in headers if isinstance(value, str)},
            "secretHeaders": {
                name: self._variables[it] for name, it in headers if isinstance(it, FromSecret)
            },
            "body": request.body,
            "status": [int(lowest), int(highest or lowest)],
            "weight": request.weight,
        }

    def _plan(self) -> Json:
        body = self._body
        return {
            "requests": list(map(self._request, body.mix)),
            "rate": body.rate or 0,
            "stages": [stage.model_dump() for stage in body.stages],
            "workers": body.workers,
            "timeout": body.timeout,
        }

    def _place(self, path: str) -> str:
        """Below SOURCES, deep enough for those whose path begins with `..`."""
        depth = max(posixpath.normpath(each).split("/").count("..") for each in (path, *self._body.sources))
        return posixpath.normpath(f"{'_/' * depth}./{path}")

    def _arguments(self, index: int) -> list[str]:
        script, workers = self._body.script, self._body.workers
        if script is None:
            return ["requests", f"{_OWN}/requests.js"]
        cuts = [f"{each}/{workers}" for each in range(workers + 1)]
        share = [f"--execution-segment={cuts[index]}:{cuts[index + 1]}"]
        share.append(f"--execution-segment-sequence={','.join(cuts)}")
        return ["script", *share * (workers > 1), unexpanded(f"{SOURCES}/{self._place(script)}")]

    def _environment(self, index: int) -> list[Json]:
        body = self._body
        # For a summary and for thresholds, k6 keeps every sample in memory.
        lean = system_tags(body) if body.script else {"K6_NO_SUMMARY": "true", "K6_NO_THRESHOLDS": "true"}
        values: dict[str, str | FromSecret] = {
            "K6_NO_USAGE_REPORT": "true",
            **(_LESS_COLLECTING if body.pod.resources is None else {}),
            **lean,
            **body.env,
            **{name: secret for secret, name in self._variables.items()},
            "LOAD_PATIENCE": f"{body.timeout:g}",
            "LOAD_WORKER": str(index),
        }
        return [_variable(name, value) for name, value in values.items()]

    def _pod(self, index: int, seconds: float) -> Json:
        body, wanted = self._body, self._body.pod
        own = [{"key": name, "path": name} for name in (*PROGRAMS, "plan.json")]
        sources = [{"key": f"source-{at}", "path": self._place(path)} for at, path in enumerate(body.sources)]
        folders = {folder: items for folder, items in ((_OWN, own), (SOURCES, sources)) if items}
        container = {
            "name": CONTAINER,
            "image": wanted.image or stock_images.located(stock_images.K6),
            "command": ["sh", f"{_OWN}/run.sh", *self._arguments(index)],
            "env": self._environment(index),
            "volumeMounts": [{"name": folder[1:], "mountPath": folder} for folder in folders],
            "resources": _RESOURCES if wanted.resources is None else wanted.resources,
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }
        spec = {
            "terminationGracePeriodSeconds": _GRACE_SECONDS,
            "automountServiceAccountToken": False,
            # A Service named k6 would give variables that k6 takes for its options.
            "enableServiceLinks": False,
            # Never ready, so that no Service which selects its labels sends it traffic.
            "readinessGates": [{"conditionType": "pullcord.dev/serves"}],
            **wanted.pod_spec,
            "restartPolicy": "Never",
            "activeDeadlineSeconds": min(2**31 - 1, max(1, math.ceil(seconds))),
            "containers": [container],
            "volumes": [
                {"name": folder[1:], "configMap": {"name": self._holder.name, "items": items}}
                for folder, items in folders.items()
            ],
        }
        metadata = {
            "name": self.pods[index].name,
            "namespace": self.pods[index].namespace,
            "labels": {**wanted.labels, "pullcord.dev/protected": "true"},
            "annotations": wanted.annotations,
        }
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

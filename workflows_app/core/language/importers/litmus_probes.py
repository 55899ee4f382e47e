"""Litmus's probes, as checks."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workflows_app.core.base.durations import format_duration
from workflows_app.core.kube.objects import Json
from workflows_app.core.language.importers.draft import Draft, filled, literal
from workflows_app.core.language.importers.fields import Field
from workflows_app.core.language.importers.litmus_faults import labels_in, listed, target_of
from workflows_app.core.schema.actions import service_named_by

_MODES = {
    "sot": ("before",),
    "eot": ("after",),
    "edge": ("before", "after"),
    "continuous": ("throughout",),
    "onchaos": ("during",),
}
_KINDS = {
    f"{kind.lower()}{'es' if kind.endswith('s') else 's'}": kind
    for kind in (
        *("Pod", "Service", "ConfigMap", "Secret", "PersistentVolumeClaim", "PersistentVolume", "Node"),
        *("Namespace", "ServiceAccount", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job"),
        *("CronJob", "Ingress", "PodDisruptionBudget", "HorizontalPodAutoscaler", "StorageClass"),
    )
} | {"endpoints": "Endpoints", "networkpolicies": "NetworkPolicy"}
_TEXT_TESTS = {
    "equal": "{0} == {1}",
    "equals": "{0} == {1}",  # as Litmus's manual has it
    "notequal": "{0} != {1}",
    "contains": "{0}.contains({1})",
    "matches": "{0}.matches({1})",
    "notmatches": "!{0}.matches({1})",
}
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?([eE]-?[0-9]{1,2})?")
_ADDRESS = re.compile(r"(https?://)([-a-z0-9]+)(\.[-a-z0-9]+)?(?=[:/?]|$)")
_RUNNER_IMAGE = "litmuschaos/go-runner:latest"


class _Unconverted(Exception):
    def __init__(self, field: Field, why: str) -> None:
        field.refuse(why)


@dataclass(frozen=True)
class Runner:
    """Where Litmus would run an experiment's probes."""

    namespace: str  # empty for the workflow's own
    account: Field
    image: Field


def _condition(subject: str, criteria: Field, value: Field, is_text: bool = False) -> str:
    test, wanted = criteria.required().lower(), value.raw()
    if is_text and test in _TEXT_TESTS:
        return _TEXT_TESTS[test].format(subject, literal(wanted))
    if is_text and test == "oneof":
        return f"{subject} in {literal(wanted.strip().split(','))}"
    numbers = listed(wanted.strip("[] "))
    if not is_text and not (numbers and all(map(_NUMBER.fullmatch, numbers))):
        raise _Unconverted(value, f"{wanted!r:.60} is not a number")
    if not is_text and test in ("==", "!=", "<", "<=", ">", ">=") and len(numbers) == 1:
        return f"{subject} {test} {numbers[0]}"
    if not is_text and test == "oneof":
        return f"{subject} in [{', '.join(numbers)}]"
    if not is_text and test == "between" and len(numbers) == 2:
        return f"{subject} >= {numbers[0]} && {subject} <= {numbers[1]}"
    raise _Unconverted(criteria, f"the comparison {test!r:.60} is not one that Litmus has for this value")


def _plain(field: Field) -> str:
    if "ProbeArtifacts" in field.peek():
        raise _Unconverted(field, "it reads another probe's result; use a Task's outputs and steps['NAME']")
    return field.required()


class Probe:
    def __init__(self, source: Field, runner: Runner, draft: Draft) -> None:
        self._source, self._runner, self._draft = source, runner, draft
        self._name, self._type = source["name"].required(), source["type"].required()
        self._inputs = source[f"{self._type}/inputs"]
        self._properties = source["runProperties"] or source["RunProperties"]
        mode = source["mode"]
        self.phases = _MODES.get(mode.required().lower()) or mode.reject(
            "must be SOT, EOT, Edge, Continuous or OnChaos"
        )
        self._lasts = self.phases[0] in ("throughout", "during")

    def steps(self) -> list[str]:
        """Those that last are in the background."""
        ways = {
            "httpProbe": self._http,
            "cmdProbe": self._command,
            "promProbe": self._query,
            "k8sProbe": self._objects,
        }
        properties = self._properties
        try:
            if self._type not in ways:
                raise _Unconverted(self._source["type"], f"pullcord has no probe like {self._type:.80}")
            steps = ways[self._type]()
        except _Unconverted:
            self._source.drop_unread("its probe was not converted")
            return []
        delay = properties["initialDelay"] or properties["initialDelaySeconds"]
        if (seconds := delay.seconds()) and self._lasts:
            delay.differs("the check starts at once, and must pass before the fault begins")
        elif seconds:
            steps.insert(0, self._draft.pause(f"{self._name}.delay", seconds))
        if properties["stopOnFailure"] and not properties["stopOnFailure"].flag():
            properties["stopOnFailure"].differs(
                "a failed check always ends the run, and takes the fault back"
            )
        properties["verbosity"].drop("every probe is recorded")
        self._source.refuse_unread("has no equivalent, and may be part of the check")
        return steps if self._lasts else [self._draft.serial(f"{self._name}.probe", steps)]

    @cached_property
    def _rhythm(self) -> tuple[float, int]:
        """The seconds between probes, and the failures in a row that Litmus would not sit out."""
        properties = self._properties
        retries, attempts = properties["retry"].integer(), properties["attempt"].integer()
        attempts, pause = attempts or retries or 1, properties["interval"].seconds()
        polling = properties["probePollingInterval"].seconds() or 1
        interval = max(min(pause or polling, polling) if self._lasts else pause, 0.1)
        return interval, int((attempts - 1) * pause / interval + 1e-9) + 1 if pause else attempts

    def _check(self, kind: str, probe: Json, **more: Any) -> str:
        limit, reply = self._properties["probeTimeout"], self._inputs["responseTimeout"]
        seconds = limit.seconds() or 1
        if kind == "HTTP" and seconds >= 100 and limit.peek().isdigit():
            limit.differs("without a unit it is read as milliseconds, the stricter of its two meanings")
            seconds /= 1000
        if reply.text() and not reply.peek().isdigit():
            raise _Unconverted(reply, f"{reply.peek()!r:.60} is not a number")
        seconds = min(seconds, reply.integer() / 1000 or seconds)
        body = filled(type=kind, mode=self._lasts and "Continuous", **more) | {
            "intervalSeconds": _short(self._rhythm[0]),
            "timeoutSeconds": _short(seconds),
            "failureThreshold": self._rhythm[1],
            kind.lower(): probe,
        }
        return self._draft.add(self._name, "StatusCheck", background=self._lasts, statusCheck=body)

    def _url(self, field: Field) -> tuple[str, Json]:
        """As seen from the runner's pod; and how to send a request there."""
        url, namespace = _plain(field), self._runner.namespace
        if not re.match(r"https?://[^\s/\[\]]", url):
            raise _Unconverted(field, f"{url!r:.60} is not a URL")
        if (short := _ADDRESS.match(url)) and short[2] != "localhost":
            named = short[3] or f".{namespace}" * bool(namespace)
            if named and (not short[3] or short[3][1:] in (namespace, self._draft.namespace)):
                url = f"{short[1]}{short[2]}{named}.svc{url[short.end() :]}"
        try:
            is_a_service = service_named_by(url, "")
        except ValueError:
            raise _Unconverted(field, f"{url!r:.60} is not a URL") from None
        if is_a_service and url.startswith("http:"):
            return url, {"via": "pod"}
        field.differs("the request comes from pullcord, not from a pod in the cluster")
        return url, {}

    def _http(self) -> list[str]:
        inputs = self._inputs
        method = (
            inputs["method"]["get"]
            or inputs["method"]["post"]
            or inputs.reject("it needs method.get or method.post")
        )
        url, path = self._url(inputs["url"])
        if inputs["insecureSkipVerify"].flag() and url.startswith("https:") and not service_named_by(url, ""):
            inputs["insecureSkipVerify"].differs("the certificate is verified")
        condition = _condition("statusCode", method["criteria"], method["responseCode"])
        status = re.fullmatch(r"statusCode == ([1-5][0-9][0-9])", condition)
        if not status and method["criteria"].peek().lower() != "oneof":
            # Litmus judges the page that a redirect leads to, which a check here never sees.
            condition += " && (statusCode < 300 || statusCode > 399)"
        request: Json = {"url": url}
        if not inputs["method"]["get"]:
            if method["bodyPath"] and not method["body"]:
                raise _Unconverted(
                    method["bodyPath"], "that file is in Litmus's pod; put its text in http.body"
                )
            headers = filled(**{"Content-Type": method["contentType"].text()})
            request |= filled(method="POST", headers=headers, body=method["body"].text())
        request["criteria"] = {"statusCode": status[1]} if status else {"expression": condition}
        return [self._check("HTTP", request, **path)]

    def _query(self) -> list[str]:
        inputs, comparator = self._inputs, self._inputs["comparator"]
        if inputs["queryPath"] and not inputs["query"]:
            raise _Unconverted(
                inputs["queryPath"], "that file is in Litmus's pod; put its text in prometheus.query"
            )
        url, path = self._url(inputs["endpoint"])
        comparator["type"].settle()
        condition = _condition("value", comparator["criteria"], comparator["value"])
        return [
            self._check(
                "Prometheus", {"url": url, "query": _plain(inputs["query"]), "successWhen": condition}, **path
            )
        ]

    def _command(self) -> list[str]:
        """It runs in a pod that only waits for it."""
        comparator = self._inputs["comparator"]
        is_text = comparator["type"].required().lower() == "string"
        subject = "stdout.trim()" if is_text else "double(stdout.trim())"
        condition = _condition(subject, comparator["criteria"], comparator["value"], is_text)
        labels = {
            "litmus-probe": re.sub("[^A-Za-z0-9]+", "-", self._name)[:40].strip("-"),
            "litmus-run": "${{ run.id }}",
        }
        probe = {
            "selector": {"labelSelectors": labels},
            "command": ["sh", "-c", _plain(self._inputs["command"])],
            "successWhen": f"exitCode == 0 && {condition}",
        }
        pod = self._draft.add(f"{self._name}.pod", "Task", background=True, task=self._pod(labels))
        return [pod, self._check("Exec", probe)]

    def _pod(self, labels: dict[str, str]) -> Json:
        source, runner = self._inputs["source"], self._runner
        image = source["image"].text() if source["image"] or not source.peek() else source.text()
        if image in ("", "inline"):
            image = runner.image.text(_RUNNER_IMAGE)
            self._inputs["command"].differs(
                f"it runs in a pod of {image}, without the experiment's variables"
            )
        if runner.account.text() and runner.namespace:
            runner.account.differs(
                "a command probe needs an account of this name in the workflow's namespace"
            )
        container = filled(
            image=image,
            command=["sh", "-c", "trap exit TERM; while :; do sleep 3600 & wait; done"],
            imagePullPolicy=source["imagePullPolicy"].text(),
            env=source["env"].data(),
            volumeMounts=source["volumeMount"].data(),
            securityContext=filled(privileged=source["privileged"].flag()),
        )
        source["inheritInputs"].drop("the pod gets only what source names")
        spec = {
            key: source[key].data()
            for key in ("hostNetwork", "nodeSelector", "tolerations", "imagePullSecrets")
        }
        return filled(
            container=container,
            labels=source["labels"].mapping() | labels,
            annotations=source["annotations"].data(),
            volumes=source["volumes"].data(),
            podSpec=filled(serviceAccountName=runner.account.text(), **spec),
        )

    def _objects(self) -> list[str]:
        inputs, draft = self._inputs, self._draft
        operation, namespace = inputs["operation"].required().lower(), inputs["namespace"].text()
        version = "/".join(filter(None, (inputs["group"].text(), inputs["version"].required())))
        resource, namespace = inputs["resource"].required(), namespace * (namespace != draft.namespace)
        interval, attempts = self._rhythm
        if operation != "present":
            if self._lasts:
                raise _Unconverted(inputs["operation"], "only present can be checked over a span of time")
            self._properties["probeTimeout"].settle()
        if operation == "create":
            manifests = [each.mapping() for each in self._source["data"].embedded(self._source["data"].raw())]
            for metadata in (each.get("metadata") for each in manifests if namespace):
                if isinstance(metadata, dict):
                    metadata["namespace"] = namespace
            inputs["operation"].differs("the object is deleted when the run ends")
            return [draft.add(self._name, "Apply", apply={"manifests": manifests, "wait": False})]
        if resource not in _KINDS:
            raise _Unconverted(
                inputs["resource"], "a target needs the kind, which only the cluster knows for this"
            )
        targets, condition = self._targets(version, _KINDS[resource], namespace, operation)
        if operation == "present":
            return [
                self._check("Resource", {"target": target, "successWhen": condition}) for target in targets
            ]
        if operation == "delete":
            return [draft.add(self._name, "Delete", delete={"target": target}) for target in targets]
        if operation != "absent":
            inputs["operation"].reject("must be present, absent, create or delete")
        timeout = format_duration(max((attempts - 1) * interval, 1))
        return [
            draft.add(self._name, "Wait", timeout=timeout, wait={"target": each, "for": "deleted"})
            for each in targets
        ]

    def _targets(self, version: str, kind: str, namespace: str, operation: str) -> tuple[list[Json], str]:
        """And what must hold of each object."""
        inputs = self._inputs
        selector, fields = inputs["labelSelector"], inputs["fieldSelector"]
        for text in filter(Field.peek, (selector, fields, inputs["resourceNames"])):
            _plain(text)
        place = filled(apiVersion=version, kind=kind, namespace=namespace)
        if names := listed(inputs["resourceNames"].text()):  # Litmus then reads no selector
            return [place | {"name": name} for name in names], "true"
        terms = [
            re.fullmatch(r"([A-Za-z]+(?:\.[A-Za-z]+)*) *(!=|==?) *(.*)", term)
            for term in listed(fields.raw())
        ]
        tests = [(term[1], "!=" if term[2] == "!=" else "==", term[3]) for term in terms if term]
        name = next((value for path, sign, value in tests if (path, sign) == ("metadata.name", "==")), "")
        if name and not selector.peek():
            target, tests = (
                place | {"name": name},
                [test for test in tests if test != ("metadata.name", "==", name)],
            )
        elif selector.peek():
            target = target_of(version, kind, labels_in(selector), namespace)
        else:
            raise _Unconverted(inputs["resource"], "a target needs a name or labels")
        if not all(terms) or (tests and operation != "present"):
            raise _Unconverted(fields, "a target is chosen by name or labels, not by these fields")
        if tests and "selector" in target:
            fields.differs("every object with the labels must have these fields, not just one")
        conditions = [f"string(object.{path}) {sign} {literal(value)}" for path, sign, value in tests]
        return [target], " && ".join(conditions) or "true"


def _short(seconds: float) -> float:
    return int(seconds) if seconds == int(seconds) else seconds

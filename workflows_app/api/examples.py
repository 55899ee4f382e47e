"""The examples of the API reference. They work as they stand, and none harms a live application."""

from workflows_app.core.kube.objects import Json

_WORKFLOW = """\
apiVersion: pullcord.dev/v1
kind: Workflow
metadata: {name: api-example}
spec:
  entry: main
  parameters: [{name: pause, default: 10s}]
  templates:
    - {name: main, templateType: Suspend, deadline: "${{ params.pause }}"}
"""
_LITMUS = """\
apiVersion: litmuschaos.io/v1alpha1
kind: ChaosEngine
metadata: {name: lose-a-pod}
spec:
  appinfo: {appns: shop, applabel: app=web, appkind: deployment}
  experiments: [{name: pod-delete}]
"""
_MANIFESTS = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: busybox:1.36
          command: [sh, -c, "cd /tmp && echo hello > index.html && exec httpd -f -p 8080"]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
"""
_NAME, _PASSWORD = "api-example", "choose your own password"

# By the name of the body's schema.
_BODIES: dict[str, Json] = {
    "Submission": {"source": _WORKFLOW, "parameters": {"pause": "1s"}},
    "ConversionRequest": {"source": _LITMUS},
    "AbortRequest": {"reason": "wrong cluster"},
    "AnswerRequest": {"comment": "I have looked at the graphs"},
    "AbandonRequest": {"kind": "ConfigMap", "name": "settings", "reason": "removed by hand"},
    "RollbackRequest": {"revision": 1},
    "ExplorationRequest": {"manifests": _MANIFESTS, "urls": ["http://web/"], "budget": "5m"},
    "LookupRequest": {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default"},
    "QueueSettings": {"quota": {"cpu": 8, "memory": "16Gi"}},
    "HaltRequest": {"reason": "an incident in production"},
    "CollectRequest": {"dryRun": True},
    "NewToken": {"name": _NAME, "roles": {"default": "viewer"}, "expiresIn": "1h"},
    # Anyone can read this password, so no example gives its user a role.
    "NewUser": {"name": _NAME, "password": _PASSWORD, "roles": {}},
    "PatchedUserChange": {"disabled": True},
    "SignIn": {"name": _NAME, "password": _PASSWORD},
    "PasswordChange": {"current": _PASSWORD, "new": "and then choose another"},
}
_REQUIRED_PARAMETERS = {"namespace": "default", "name": _NAME, "node": 1, "number": 1, "from": 1}


def add_examples(document: Json) -> None:
    """Without one, the reference fills each field in with "string"."""
    for methods in document["paths"].values():
        for operation in methods.values():
            for kind, body in operation.get("requestBody", {}).get("content", {}).items():
                schema = body["schema"].get("$ref", "").rpartition("/")[2]
                body["example"] = _WORKFLOW if kind == "application/yaml" else _BODIES[schema]
            for parameter in operation.get("parameters", []):
                if parameter["name"] == "id" and parameter["in"] == "path":
                    parameter["description"] = "The `id` that starting it gave, or a unique start of that."
                elif parameter.get("required") and parameter["name"] in _REQUIRED_PARAMETERS:
                    parameter["example"] = _REQUIRED_PARAMETERS[parameter["name"]]

"""A stored workflow that a test changes from revision to revision."""

from tests.support.product import Run
from tests.support.workflows import apply, serial, workflow


def kept(name, *manifests, keep="revision", **options):
    return apply(name, *manifests, options={"keep": keep, **options})


class Environment:
    def __init__(self, server, namespace, kubectl):
        self.server, self.namespace, self.kubectl = server, namespace, kubectl
        self.route = f"workflows/{namespace}/shop"

    def run(self, *steps, **spec):
        main = serial("main", *(step["name"] for step in steps))
        return self.server.submit(workflow(main, *steps, name="shop", **spec), self.namespace)

    def deploy(self, *steps, **spec):
        return self.run(*steps, **spec).ends("Succeeded")

    def get(self, route, **query):
        response = self.server.http.get(f"{self.route}/{route}", params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def _run_of(self, response):
        assert response.is_success, response.text
        return Run(self.server, response.json()["id"])

    def roll_back(self, **body):
        return self._run_of(self.server.http.post(f"{self.route}/rollback", json=body))

    def delete(self):
        return self._run_of(self.server.http.delete(self.route)).ends("Succeeded")

    def discard(self):
        """Otherwise the server would go on repairing objects in a namespace that is being deleted."""
        self.server.http.delete(self.route)

    def objects(self, kind="configmaps"):
        items = self.kubectl.json("get", kind)["items"]
        return {
            item["metadata"]["name"]: item for item in items if item["metadata"]["name"] != "kube-root-ca.crt"
        }

    def data(self):
        return {name: item.get("data") for name, item in self.objects().items()}

    def drift(self):
        return self.get("drift")["results"]

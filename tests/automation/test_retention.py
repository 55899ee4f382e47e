import json

from tests.support.waiting import wait_for
from tests.support.workflows import apply, config_map, serial, suspend, workflow


def test_old_runs_go_but_not_those_with_something_left_in_the_cluster(pullcord, kubectl, namespace):
    server = pullcord.serve(PULLCORD_RUN_RETENTION="1s")

    def start(name, *templates, **spec):
        return server.submit(workflow(*templates, name=name, **spec), namespace)

    def names():
        return {run["name"] for run in server.http.get(f"runs?namespace={namespace}").json()["results"]}

    def stubborn(name):
        manifest = config_map(name)
        manifest["metadata"]["finalizers"] = ["example.com/hold"]
        return start(name, apply("main", manifest))

    blocked, abandoned = stubborn("blocked"), stubborn("abandoned")
    going = start("going", suspend("main"))
    failing = [
        serial("main", "make", "fail"),
        apply("make", config_map("held")),
        suspend("fail", 0, expect=["false"]),
    ]
    start("held", *failing, keepOnFailure="1h").ends("Failed")
    for keep in ("revision", "forever"):
        start(keep, apply("main", config_map(keep), options={"keep": keep})).ends("Succeeded")
    wait_for(lambda: blocked["cleanup"]["state"] == abandoned["cleanup"]["state"] == "blocked")
    assert abandoned.post("cleanup/abandon", kind="ConfigMap", name="abandoned").is_success
    assert abandoned.get(wait="60s")["finishedAt"]
    # Revision 1 is the head only because it was the last to be run.
    for seconds in (0, 1):
        source = json.dumps(workflow(suspend("main", seconds), name="plain"))
        assert server.http.post("workflows", json={"source": source, "namespace": namespace}).is_success
    start("plain", suspend("main", 0))

    wait_for(lambda: "plain" not in names(), what="the plain run to be dropped")
    assert names() == {"blocked", "abandoned", "going", "held", "revision", "forever"}
    assert server.http.get(f"workflows/{namespace}/plain").json()["revision"] == 1

    for name in ("blocked", "abandoned"):
        kubectl("patch", f"configmap/{name}", "--type=merge", "--patch", '{"metadata": {"finalizers": null}}')
    going.abort()
    assert server.http.delete(f"workflows/{namespace}/revision").status_code == 202
    wait_for(lambda: names() == {"abandoned", "held", "forever"}, 90, what="what is cleaned up to be dropped")
    assert server.http.get(f"workflows/{namespace}/revision").status_code == 404
    assert "Traceback" not in server.process.stderr

import threading
from contextlib import contextmanager

import pytest

from tests.support.kube import config_map, custom_resource_definition
from tests.support.waiting import wait_for
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.errors import Forbidden
from workflows_app.cluster.watch import Watch
from workflows_app.cluster.write import create


@contextmanager
def watching(api_proxy, namespace, api_version="v1", kind="ConfigMap", **options):
    """The events so far. On leaving, it checks that `close` ends the iterator and the connection."""
    watch = Watch(Cluster(str(api_proxy.kubeconfig)), api_version, kind, namespace, **options)
    events = []
    reader = threading.Thread(target=lambda: [events.extend(batch) for batch in watch.events()], daemon=True)
    reader.start()
    try:
        yield events
    finally:
        watch.close()
    # Both sooner than silence would end the stream.
    reader.join(12)
    assert not reader.is_alive()
    wait_for(lambda: not api_proxy.open_watches, timeout=12, what="the watch's connection to close")


def history(events):
    changes = [("-" if event.deleted else "+") + event.object["metadata"]["name"] for event in list(events)]
    return [change for change in changes if change != "+kube-root-ca.crt"]


def lists(api_proxy):
    return sum("limit=" in request for request in api_proxy.requests)


def test_lists_and_then_follows(api_proxy, cluster, kubectl, namespace):
    create(cluster, config_map(namespace, "before"))
    with watching(api_proxy, namespace) as events:
        wait_for(lambda: events)
        create(cluster, config_map(namespace, "large", text="x" * 500_000))
        kubectl("delete", "configmap/before")
        wait_for(lambda: history(events) == ["+before", "+large", "-before"])
        assert {event.object["kind"] for event in events} == {"ConfigMap"}


def test_resumes_after_an_outage_and_a_new_token_without_listing_again(api_proxy, cluster, namespace):
    with watching(api_proxy, namespace) as events:
        wait_for(lambda: api_proxy.open_watches)
        api_proxy.cut()
        api_proxy.rotate_token()
        create(cluster, config_map(namespace, "meanwhile"))
        api_proxy.restore()
        wait_for(lambda: history(events) == ["+meanwhile"])
        assert lists(api_proxy) == 1


def test_a_silent_stream_is_replaced(api_proxy, cluster, namespace):
    with watching(api_proxy, namespace, silence=1) as events:
        wait_for(lambda: api_proxy.open_watches)
        api_proxy.silence_watches()
        create(cluster, config_map(namespace, "unheard"))
        wait_for(lambda: history(events) == ["+unheard"], timeout=25)


def test_410_lists_again_and_reports_what_vanished(api_proxy, cluster, kubectl, namespace):
    manifest = config_map(namespace, "replaced")
    manifest["metadata"]["labels"] = {"run": "7"}
    uid = create(cluster, manifest)["metadata"]["uid"]
    with watching(api_proxy, namespace) as events:
        wait_for(lambda: api_proxy.open_watches)
        api_proxy.silence_watches()
        kubectl("delete", "configmap/replaced")
        create(cluster, manifest)
        api_proxy.expire_watches()
        wait_for(lambda: history(events) == ["+replaced", "-replaced", "+replaced"])
        [stub] = [event.object for event in events if event.deleted]
        assert stub == {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": manifest["metadata"] | {"uid": uid},
        }


def test_waits_for_a_kind_to_be_defined(api_proxy, kubectl, namespace):
    group = f"{namespace}.example.com"
    with watching(api_proxy, namespace, f"{group}/v1", "Widget") as events:
        wait_for(lambda: api_proxy.requests)
        kubectl("create", "-f-", input=custom_resource_definition(group))
        wait_for(lambda: api_proxy.open_watches)
        kubectl(
            "create", "-f-", input={"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "w"}}
        )
        wait_for(lambda: history(events) == ["+w"])
        kubectl("delete", f"crd/widgets.{group}")
        wait_for(lambda: history(events) == ["+w", "-w"])


def test_close_ends_a_watch_that_is_still_retrying(api_proxy, namespace):
    api_proxy.rotate_token(publish=False)
    with watching(api_proxy, namespace) as events:
        wait_for(lambda: len(api_proxy.requests) > 4)
    assert events == []


def test_forbidden_is_raised(outsider, namespace):
    with pytest.raises(Forbidden):
        next(Watch(outsider, "v1", "ConfigMap", namespace).events())

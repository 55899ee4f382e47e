from playwright.sync_api import expect

from tests.support.workflows import FOREVER, pod_template, step, workflow


def test_a_queue_shows_its_use_and_who_waits(visitor, server, namespace):
    server.http.put(f"queues/{namespace}", json={"quota": {"pods": 3}}).raise_for_status()

    def queued(name, replicas=2):
        pods = [{"name": "workers", "replicas": replicas, "template": pod_template(FOREVER)}]
        train = step("train", "QueueJob", queueJob={"queue": namespace, "podSets": pods})
        return server.submit(workflow(train, name=name), namespace)

    first = queued("first")
    visitor.page.goto("/queues")
    queue = visitor.page.get_by_role("region", name=f"Queue {namespace}")
    expect(queue).to_contain_text("2 of 3")
    second = queued("second")

    expect(queue.get_by_role("row").filter(has_text="second")).to_contain_text("waiting #1")
    visitor.assert_sound()
    visitor.link("second / train").click()
    expect(visitor.panel).to_contain_text("WaitingForQuota")

    visitor.open(queued("huge", replicas=4))
    expect(visitor.page.get_by_role("main")).to_contain_text("it needs pods 4, and the whole quota is 3.")
    second.abort()
    first.abort()

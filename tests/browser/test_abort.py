from playwright.sync_api import expect

from tests.browser.network import Sockets
from tests.browser.visitor import MARKUP, PHONE
from tests.support.workflows import apply, config_map, serial, suspend, workflow
from workflows_app.core.kube.marks import short_id


def holding(server, namespace, *manifests, **spec):
    templates = [
        serial("main", "make", "hold"),
        apply("make", *(manifests or [config_map("settings")])),
        suspend("hold"),
        suspend("farewell"),
    ]
    run = server.submit(workflow(*templates, name=namespace, **spec), namespace)
    run.until("hold", phase="Running")
    return run


def test_two_browsers_see_one_abort_and_what_it_waits_for(visitor, new_visitor, server, namespace, kubectl):
    stubborn = config_map("stubborn")
    stubborn["metadata"]["finalizers"] = ["example.com/hold"]
    run = holding(server, namespace, config_map("easy"), stubborn)
    colleague = new_visitor(server, **PHONE).sign_in()
    colleague.open(run)
    visitor.page.goto(f"/?search={namespace}")

    visitor.button(f"Abort {namespace}").click()
    expect(visitor.page.get_by_role("dialog")).to_contain_text("ConfigMap \N{MULTIPLICATION SIGN} 2")
    visitor.assert_sound()
    visitor.page.get_by_label("Reason").fill("the database is suffering")
    visitor.button("Abort run").click()

    expect(visitor.run_row(namespace)).to_contain_text("Aborting, 1 of 2 objects left")
    progress = colleague.page.get_by_role("status").filter(has_text="Aborting, 1 of 2 objects left")
    expect(progress).to_contain_text("tester: the database is suffering")
    expect(progress).to_contain_text("example.com/hold")

    kubectl("patch", "configmap", "stubborn", "--type=merge", '--patch={"metadata": {"finalizers": null}}')

    expect(visitor.run_row(namespace)).to_contain_text("Aborted")
    expect(colleague.page.get_by_text("Cleanup verified: 2 deleted.")).to_be_visible()


def test_a_leftover_can_be_retried_and_once_abandoned_is_never_called_verified(
    visitor, server, namespace, kubectl
):
    stubborn = config_map("stubborn")
    stubborn["metadata"]["finalizers"] = ["example.com/hold"]
    run = holding(server, namespace, stubborn).abort()
    page = visitor.open(run)
    with page.expect_response("**/cleanup/retry") as retried:
        visitor.button("Retry now").click()
    assert retried.value.status == 202
    expect(page.get_by_text("Retry sent at")).to_be_visible()
    visitor.link("History").click()
    expect(page.get_by_role("row").filter(has_text="Retried the cleanup")).to_contain_text("tester")

    visitor.button("Abandon ConfigMap/stubborn").click()
    page.get_by_label("Reason").fill(MARKUP)
    visitor.button("Abandon it").click()

    expect(page.get_by_text("Cleanup not verified: 1 abandoned.")).to_be_visible()
    visitor.link("See the receipt").click()
    expect(page.get_by_text("The cluster may still hold something")).to_be_visible()
    expect(page.get_by_role("table", name="Receipt")).to_contain_text(f"Abandoned by tester: {MARKUP}")
    visitor.assert_sound()
    kubectl("patch", "configmap", "stubborn", "--type=merge", '--patch={"metadata": {"finalizers": null}}')


def test_abort_works_on_a_phone_with_the_socket_down(new_visitor, server, namespace, kubectl):
    run = holding(server, namespace)
    visitor = new_visitor(server, **PHONE).sign_in()
    Sockets(visitor.page).cut()
    page = visitor.open(run)
    expect(page.get_by_text("Live updates are off")).to_be_visible()
    expect(visitor.button("Abort")).to_be_in_viewport(ratio=1)
    assert visitor.button("Abort").bounding_box()["height"] >= 44

    visitor.abort()

    expect(page.get_by_text("Cleanup verified: 1 deleted.")).to_be_visible()
    assert kubectl.json("get", "configmap", "settings", "--ignore-not-found") is None
    visitor.button("Menu").click()
    visitor.assert_sound()
    visitor.link("Queues").click()
    expect(page.get_by_role("heading", name="Queues")).to_be_visible()
    expect(visitor.link("Workflows")).to_be_hidden()


def test_an_abort_that_did_not_arrive_says_so_and_an_exit_handler_can_be_forced(visitor, server, namespace):
    run = holding(server, namespace, onExit="farewell")
    page = visitor.open(run)
    visitor.expect_error("ERR_FAILED")
    page.route("**/abort", lambda request: request.abort(), times=1)

    visitor.abort()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("does not answer")
    assert run["abort"] is None
    visitor.button("Abort run").click()

    expect(visitor.step("farewell")).to_contain_text("Running")
    visitor.button("Force").click()
    visitor.button("Force abort").click()
    expect(visitor.phase).to_have_text("Aborted")


def test_halt_aborts_every_run_until_it_is_released(visitor, server, namespace):
    failing = serial("main", "make", expect=["false"]), apply("make", config_map("evidence"))
    held = server.submit(workflow(*failing, name="held", keepOnFailure="1h"), namespace).ends("Failed")
    run = holding(server, namespace)
    page = visitor.open(run)
    try:
        visitor.button("Halt").click()
        expect(page.get_by_role("dialog")).to_contain_text("keepOnFailure have left in the cluster stays")
        expect(visitor.link(f"held {held.id[:8]}")).to_be_visible()
        visitor.assert_sound()
        visitor.button("Halt all runs").click()
        expect(visitor.phase).to_have_text("Aborted")
        expect(page.get_by_text("Halted with all other runs by tester")).to_be_visible()
        assert run["message"] == "Halted with all other runs by tester."
        visitor.link("History").click()
        expect(page.get_by_role("row").filter(has_text="Halted all runs")).to_contain_text("tester")
        # A second halt adds no entry for the run.
        assert f"`pullcord abort {short_id(held.id)}` removes them now" in server.cli("halt").stdout
        entries = server.http.get("audit", params={"search": "halt", "namespace": namespace}).json()[
            "results"
        ]
        assert [(each["actor"], each["target"]) for each in entries] == [("tester", run.id)]
        assert held["cleanup"]["state"] == "held"

        visitor.expect_error("409")
        visitor.button("Rerun").click()
        visitor.button("Start again").click()
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("halt")
        visitor.button("Cancel").click()

        visitor.button("Halted").click()
        visitor.button("Release").click()
        expect(page.get_by_role("dialog")).to_be_hidden()
        expect(visitor.button("Halt")).to_be_visible()
        assert not server.http.get("halt").json()["halted"]
    finally:
        server.http.delete("halt")
        held.abort()

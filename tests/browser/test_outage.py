from playwright.sync_api import expect

from tests.support.product import Pullcord
from tests.support.waiting import wait_for
from tests.support.workflows import FOREVER, apply, deployment, pod_template, serial, suspend, workflow


def test_a_cluster_that_is_away_is_announced_and_the_logs_stay(api_proxy, new_visitor, namespace, tmp_path):
    with Pullcord(tmp_path / "pullcord", api_proxy.kubeconfig) as pullcord:
        server = pullcord.serve()
        web = deployment("web", template=pod_template(FOREVER, 0, "said before", {"app": "web"}, "Always"))
        run = server.submit(
            workflow(serial("main", "deploy", "hold"), apply("deploy", web), suspend("hold")), namespace
        )
        visitor = new_visitor(server).sign_in()
        page = visitor.open(run, "?tab=logs")
        expect(page.locator("[data-line]")).to_have_text(["said before"])
        outage = page.get_by_role("status").filter(has_text="Runs cannot go on")

        def come_back_to_the_tab_once_the_cluster_is(there):
            """That makes the page ask at once, instead of at its next poll."""
            wait_for(lambda: server.http.get("status").json()["ok"] == there, 60)
            page.evaluate("document.dispatchEvent(new Event('visibilitychange', {bubbles: true}))")

        api_proxy.cut()

        expect(page.get_by_text("New lines cannot be read")).to_be_visible()
        expect(page.locator("[data-line]")).to_have_text(["said before"])
        come_back_to_the_tab_once_the_cluster_is(there=False)
        expect(outage).to_contain_text("cluster")
        visitor.assert_sound()

        api_proxy.restore()

        come_back_to_the_tab_once_the_cluster_is(there=True)
        expect(outage).to_be_hidden()
        expect(page.get_by_text("1 line, live")).to_be_visible()
        # An open page would log errors once its server has gone.
        page.close()

from playwright.sync_api import expect

from tests.support.product import Pullcord
from tests.support.workflows import FOREVER, task, workflow


def test_a_cluster_that_is_away_is_announced_and_the_logs_stay(api_proxy, new_visitor, namespace, tmp_path):
    with Pullcord(tmp_path / "pullcord", api_proxy.kubeconfig) as pullcord:
        server = pullcord.serve()
        run = server.submit(workflow(task("main", FOREVER, stdout="said before")), namespace)
        visitor = new_visitor(server).sign_in()
        page = visitor.open(run, "?tab=logs")
        expect(page.locator("[data-line]")).to_have_text(["said before"])
        outage = page.get_by_role("status").filter(has_text="Runs cannot go on")

        api_proxy.cut()

        expect(outage).to_contain_text("cluster")
        expect(page.get_by_text("New lines cannot be read")).to_be_visible()
        expect(page.locator("[data-line]")).to_have_text(["said before"])
        visitor.assert_sound()
        visitor.abort()

        api_proxy.restore()

        expect(outage).to_be_hidden()
        expect(visitor.phase).to_have_text("Aborted", timeout=90_000)
        # An open page would log errors once its server has gone.
        page.close()

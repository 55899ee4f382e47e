from playwright.sync_api import expect

from tests.support.kube import Kubectl
from tests.support.product import Pullcord


def test_the_demos_link_shows_a_running_example_whose_abort_leaves_nothing(
    own_sandbox, node, new_visitor, tmp_path
):
    with Pullcord(tmp_path / "demo", "", PULLCORD_HOME=str(own_sandbox.home)) as pullcord:
        server = pullcord.serve("--demo", "--node", node)
        visitor = new_visitor(server)
        page = visitor.page
        page.goto(server.link)
        expect(visitor.run_row("soak")).to_contain_text("Running")
        visitor.link("soak").click()
        expect(visitor.step("soak")).to_contain_text("Running", timeout=90_000)
        expect(page.get_by_text("simulated", exact=True)).to_have_count(int(node == "simulated"))
        namespace = server.http.get("runs", params={"name": "soak"}).json()["results"][0]["namespace"]
        kubectl = Kubectl(own_sandbox, namespace)
        assert len(kubectl.json("get", "pods")["items"]) == 5

        visitor.button("Abort").click()
        expect(page.get_by_role("dialog")).to_contain_text(namespace)
        expect(page.get_by_role("dialog")).to_contain_text("Deployment")
        visitor.button("Abort run").click()

        expect(visitor.phase).to_have_text("Aborted", timeout=90_000)
        visitor.link("See the receipt").click()
        expect(page.get_by_text("Receipt verified")).to_be_visible()
        expect(page.get_by_role("row").filter(has_text="Deployment/web")).to_contain_text("deleted")
        assert kubectl.json("get", "namespace", namespace, "--ignore-not-found") is None
        assert kubectl.json("get", "pods,deployments,services")["items"] == []
        # An open page would log errors once its server has gone.
        page.close()

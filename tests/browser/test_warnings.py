import pytest
from playwright.sync_api import expect

from tests.faults.scene import Scene, chosen, network, pod_fault, server_pod, until_approved


def test_a_pass_with_a_warning_says_so_in_the_list_and_on_its_page(visitor, server, kubectl, namespace):
    scene = Scene(server, kubectl, namespace)
    scene.start("web", server_pod("web-2", {"app": "web"}))
    run = server.submit(until_approved(pod_fault("pod-failure", "web"), name=namespace), namespace)
    run.until("gate", phase="Running")
    page = visitor.open(run)
    kubectl("delete", "pod", "web-2")
    run.approve("gate").ends("Succeeded")

    notice = page.locator(".notice").filter(has_text="web-2 went away while the fault was in effect")
    notice.get_by_role("link", name="fault").click()
    expect(visitor.panel).to_contain_text("In effect")
    expect(visitor.step("fault")).to_contain_text("Containers down: 2")
    expect(visitor.panel.get_by_role("region", name="Evidence")).to_contain_text("Containers down2")
    expect(page.get_by_text("No effect seen")).to_have_count(0)
    visitor.assert_sound()
    page.goto(f"/?search={namespace}")
    expect(visitor.run_row(namespace)).to_contain_text("1 warning")


@pytest.mark.long
@pytest.mark.real
def test_a_fault_that_drops_nothing_says_so_in_its_row_and_its_panel(visitor, server, kubectl, namespace):
    scene = Scene(server, kubectl, namespace)
    scene.start("web", "db")
    run = scene.hold(network("partition", "web", target=chosen("db")))
    visitor.open(run, f"?step={run.node('fault')['id']}")
    expect(visitor.step("fault")).to_contain_text("No effect seen yetPackets dropped: 0")

    scene.release(run)

    expect(visitor.step("fault")).to_contain_text("No effect seenPackets dropped: 0")
    expect(visitor.panel.get_by_role("region", name="Evidence")).to_contain_text("No effect seen")
    visitor.assert_sound()

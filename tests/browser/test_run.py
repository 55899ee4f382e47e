import re

from playwright.sync_api import expect

from tests.browser.visitor import MARKUP
from tests.support.waiting import wait_for
from tests.support.workflows import (
    FOREVER,
    apply,
    config_map,
    dag,
    deployment,
    serial,
    step,
    suspend,
    target,
    task,
    workflow,
)


def test_a_failed_run_explains_itself_on_every_tab_and_markup_stays_text(visitor, server, namespace):
    templates = [
        serial("main", "measure", "flaky", "never"),
        task(
            "measure",
            stdout="took 42",
            forEach=[MARKUP],
            outputs={"said": "item"},
            metrics={"latency": {"regex": r"took (\d+)", "unit": "ms"}},
        ),
        task("flaky", exit_code=3, stdout=f"connecting\n{MARKUP}\ngave up", retry={"limit": 1}),
        task("never"),
    ]
    run = server.submit(workflow(*templates), namespace).ends("Failed")
    # The scheduler writes its events when it finds the time, and a finished run's page asks only once.
    events = f"nodes/{run.nodes('flaky')[-1]['id']}/cluster-events"
    wait_for(lambda: "Scheduled" in [each["reason"] for each in run.get(events)["results"]], what="its event")
    page, panel = visitor.open(run), visitor.panel

    visitor.link(f"measure {MARKUP}").click()
    expect(panel.get_by_role("region", name="Outputs")).to_contain_text(MARKUP)
    expect(panel.get_by_role("region", name="Metrics")).to_contain_text("42 ms")

    panel.get_by_text("Manifest").click()
    expect(panel.get_by_role("region", name="Manifest")).to_contain_text(
        re.compile("kind: Pod.*took 42", re.S)
    )

    expect(page.get_by_text("flaky failed: Its pod failed")).to_be_visible()
    visitor.link("Open the step").click()
    page.reload()
    expect(panel.get_by_role("heading", level=2)).to_have_text("flaky attempt 2")
    expect(panel).to_contain_text(re.compile("Exit code ?3"))
    expect(panel.get_by_role("region", name="Attempts").get_by_role("listitem")).to_have_count(2)
    expect(panel.get_by_role("region", name="Kubernetes events")).to_contain_text("Scheduled")
    lines = panel.locator("[data-line]")
    expect(lines).to_have_text(["connecting", MARKUP, "gave up"])
    panel.get_by_label("Search logs").fill("ALERT(")
    expect(lines).to_have_text([MARKUP])
    expect(lines.locator("mark")).to_have_text("alert(")
    visitor.assert_sound()
    visitor.button("Close the step").click()

    visitor.link("Graph").click()
    expect(page.get_by_role("region", name="Graph").get_by_role("link").last).to_contain_text("Skipped")
    visitor.assert_sound()

    visitor.link("Jobs").click()
    jobs = page.get_by_role("table", name="Jobs").get_by_role("link")
    expect(jobs).to_have_count(3)
    visitor.button("failed 2").click()
    expect(jobs).to_have_text([re.compile("Pod/.*flaky")] * 2)
    visitor.assert_sound()

    for tab, text in (("Logs", "took 42"), ("Receipt", "3 deleted"), ("History", "Ended as Failed")):
        visitor.link(tab).click()
        expect(page.get_by_role("main")).to_contain_text(text)
        visitor.assert_sound()


def test_logs_jobs_and_events_arrive_while_the_run_goes_on(visitor, server, namespace):
    templates = [
        serial("main", "early", "gate", "late"),
        task("early", stdout="first words"),
        step("gate", "Approval"),
        task("late", FOREVER, stdout="still going"),
    ]
    run = server.submit(workflow(*templates), namespace)
    gate = run.until("gate", reason="AwaitingApproval")
    page = visitor.open(run, f"?tab=jobs&step={run.node('main')['id']}")
    expect(visitor.panel.locator("[data-line]")).to_have_text(["first words"])

    run.post(f"nodes/{gate['id']}/approve")

    expect(visitor.panel.locator("[data-line]")).to_have_text(["first words", "still going"])
    expect(page.get_by_role("table", name="Jobs").locator(".status")).to_have_text(["successful", "running"])
    expect(visitor.panel.get_by_role("region", name="Kubernetes events")).to_contain_text("Pod late-")
    run.abort()


def test_probes_and_faults_share_the_timelines_axis(visitor, server, namespace, kubectl):
    web, flag = deployment("web"), config_map("flag")
    check = {
        "type": "Resource",
        "mode": "Continuous",
        "intervalSeconds": 0.3,
        "failureThreshold": 0,
        "resource": {"target": target(flag)},
    }
    chaos = {"action": "pod-failure", "mode": "one", "selector": {"labelSelectors": {"app": "web"}}}
    templates = [
        serial("main", "deploy", "check", "break", "hold"),
        apply("deploy", web, flag, options={"drift": "ignore"}),
        step("check", "StatusCheck", background=True, statusCheck=check),
        step("break", "PodChaos", background=True, podChaos=chaos),
        suspend("hold"),
    ]
    run = server.submit(workflow(*templates), namespace)
    page = visitor.page
    page.goto(f"/?namespace={namespace}")
    expect(visitor.run_row("test")).to_contain_text("1 fault")
    page.get_by_role("status", name="Active faults").get_by_role("button").click()
    listed = page.get_by_role("dialog").get_by_role("listitem").filter(has_text=namespace)
    expect(listed).to_contain_text("PodChaos on 1 pod")
    expect(listed.get_by_role("button", name="Abort")).to_be_visible()
    visitor.assert_sound()
    listed.get_by_role("link").click()
    expect(visitor.panel.get_by_role("region", name="Targets")).to_contain_text(f"{namespace}/web-")
    expect(page.get_by_text("1 fault in effect")).to_be_visible()
    expect(visitor.step("check")).to_contain_text(re.compile("0 failed · value 1"))

    kubectl("delete", "configmap", "flag")

    expect(visitor.step("check")).to_contain_text("value 0 to 1")
    visitor.assert_sound()
    run.abort()
    expect(visitor.phase).to_have_text("Aborted")
    expect(page.get_by_text("1 fault in effect")).to_be_hidden()
    assert run.id not in server.http.get("faults").text

    bar = visitor.step("check").locator(".step-bar").bounding_box()
    values = visitor.step("check").locator(".probe-values").bounding_box()
    fault = page.locator(".backdrop .fault-window").bounding_box()
    failures = visitor.step("check").locator("path[data-tone=failed]").bounding_box()
    assert bar["x"] - 3 <= values["x"] <= fault["x"] <= failures["x"] + 3
    assert values["x"] + values["width"] <= bar["x"] + bar["width"] + 3


def test_a_dags_edges_lead_from_each_task_to_those_that_wait_for_it(visitor, server, namespace):
    needs = {"build": [], "lint": [], "test": ["build"], "ship": ["test", "lint"]}
    templates = [dag("main", **needs), *(suspend(name, "1ms") for name in needs)]
    page = visitor.open(server.submit(workflow(*templates), namespace).ends("Succeeded"), "?tab=graph")
    edges = page.locator(".graph-dag > svg > path")
    expect(edges).to_have_attribute("d", re.compile("M"))

    def card(name):
        return page.get_by_role("link", name=re.compile(f"^{name} "))

    def is_on_an_edge(name, side):
        box, origin = card(name).bounding_box(), page.locator(".graph-dag").bounding_box()
        y = box["y"] - 3 if side == "top" else box["y"] + box["height"] + 3
        point = {"x": box["x"] + box["width"] / 2 - origin["x"], "y": y - origin["y"]}
        return edges.evaluate("(path, {x, y}) => path.isPointInStroke(new DOMPoint(x, y))", point)

    def cards_on_an_edge():
        return [[name for name in needs if is_on_an_edge(name, side)] for side in ("top", "bottom")]

    # A font that arrives late moves the cards, and the edges follow a frame later.
    page.evaluate("document.fonts.ready.then(() => {})")
    wait_for(lambda: cards_on_an_edge() == [["test", "ship"], ["build", "lint", "test"]], what="the edges")
    card("ship").click()
    expect(visitor.panel.get_by_role("region", name="Depends on").get_by_role("link")).to_have_text(
        needs["ship"]
    )
    visitor.assert_sound()

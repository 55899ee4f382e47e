"""The banner, its link, the list, the CLI and the reports blame the same step."""

from playwright.sync_api import expect

from tests.support.workflows import (
    config_map,
    parallel,
    serial,
    step,
    suspend,
    target,
    task,
    workflow,
)


def test_everything_names_the_step_that_ended_the_run(visitor, server, namespace):
    check = {"type": "Resource", "failureThreshold": 1, "resource": {"target": target(config_map("absent"))}}
    scenes = {
        "work failed": workflow(
            serial("main", "work"),
            task("work", exit_code=1),
            task("bye", exit_code=1),
            name="exit",
            onExit="bye",
        ),
        "real failed": workflow(
            parallel("main", "real", "afterwards", continueOnFailure=True),
            task("real", exit_code=1),
            serial("afterwards", "gate", "allowed", allowFailure=True),
            step("gate", "Approval"),
            task("allowed", exit_code=1),
            name="allowed",
        ),
        "Aborted by check": workflow(
            parallel("main", "hold", "check"),
            suspend("hold"),
            step("check", "StatusCheck", statusCheck=check, abortWithStatusCheck=True),
            name="checked",
        ),
    }
    runs = {title: server.submit(source, namespace) for title, source in scenes.items()}
    runs["real failed"].until("real", phase="Failed")
    runs["real failed"].approve("gate")

    for (title, run), name in zip(runs.items(), ("work", "real", "check"), strict=True):
        node = run.ends("Aborted" if name == "check" else "Failed").node(name)
        assert run["cause"] == {"node": node["id"], "step": name, "message": node["message"]}
        expect(visitor.open(run).locator(".notice").filter(has_text=title)).to_contain_text(node["message"])
        visitor.link("Open the step").click()
        expect(visitor.panel.get_by_role("heading", level=2)).to_have_text(name)
        assert f"<p>Cause: {name}</p>" in server.http.get(f"runs/{run.id}/report.html").text
        assert f'name="cause" value="{name}"' in server.http.get(f"runs/{run.id}/junit.xml").text

    visitor.link("History").click()
    expect(visitor.page.get_by_role("row").filter(has_text="check").first).to_contain_text("Aborted")
    assert f"Cause: check (step {node['id']})" in server.cli("get", run.id).stdout
    visitor.page.goto(f"/?namespace={namespace}")
    for listed, words in (("exit", "work: "), ("allowed", "real: "), ("checked", "Aborted by check: ")):
        expect(visitor.run_row(listed)).to_contain_text(words)

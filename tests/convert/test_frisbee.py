import pytest

from tests.convert.files import FOREVER, SAMPLES, Result, action, chaos, scenario, service, text_of
from workflows_app.core.base.limits import Limits
from workflows_app.core.expressions import render
from workflows_app.core.language import converting
from workflows_app.core.language.source.problems import InvalidWorkflow

JOB = "scenario.frisbee.dev/created-by"
SAY = {"say": {"container": "main", "command": ["echo", "{{.inputs.parameters.word}}"]}}
TEMPLATES = (
    service("idle", FOREVER, {"word": "none"}, callables=SAY),
    service("brief", "exit {{.inputs.parameters.code}}", {"code": "0"}),
    chaos("kill", "PodChaos", action="pod-kill", mode="one"),
    chaos("cut", "NetworkChaos", action="partition", mode="all"),
)
IDLE = action(
    "Cluster", "idle", templateRef="idle", inputs=[{"word": "one"}, {"word": "two"}, {"word": "three"}]
)


def teardown(*jobs, success=()):
    return action("Delete", "teardown", {"running": jobs, "success": success}, jobs=jobs)


def converted(*actions):
    return Result(*TEMPLATES, scenario(*actions))


def test_the_sample_keeps_its_order():
    result = Result(SAMPLES["frisbee"].read_text())

    needs = {task["template"]: task.get("dependsOn", []) for task in result["actions"]["dag"]["tasks"]}
    assert needs == {
        "stores": [],
        "warm-up": ["stores"],
        "after-10s": [],
        "readers.slot": ["warm-up", "after-10s", "stores"],
        "readers": ["readers.slot"],
        "lag.needs-readers": [],
        "lag.life": ["lag.needs-readers"],
        "greetings.needs-lag": [],
        "greetings": ["greetings.needs-lag"],
        "repair": ["greetings"],
        "waves": ["repair", "lag.life"],
    }
    assert (result["stores"]["background"], "allowEarlyEnd" in result["stores"]) == (True, False)
    assert result["waves"]["forEach"] == [{"pod": "stores-1"}, {"pod": "stores-3"}]
    assert render(result["waves.slot"]["deadline"], {"index": 1}) == 60


def test_instances_take_their_inputs_in_turn_and_get_a_name_a_share_and_a_folder():
    job = Result(SAMPLES["frisbee"].read_text())["stores"]["group"]["job"]

    third = render(job, {"index": 2, "run": {"namespace": "here"}})

    (main,) = third["spec"]["containers"]
    assert (third["metadata"]["labels"][JOB], third["spec"]["hostname"]) == ("stores-3", "stores-3")
    assert main["command"][2].startswith("echo left in here;")
    assert main["resources"]["limits"] == {"cpu": "1", "memory": "200M"}
    assert main["volumeMounts"] == [{"name": "testdata", "mountPath": "/testdata", "subPath": "stores-3"}]


@pytest.mark.parametrize(
    ("claim", "body", "why"),
    [
        ({"metrics": "avg() of query(a/1/b, 1m, now) is below(1)"}, {}, "Grafana"),
        ({"state": "{{.NumRunningJobs}} > 2"}, {}, "has no equivalent"),
        ({"state": '{{.IsSuccessful "idle"}}'}, {}, "has no equivalent"),
        ({"state": '{{.IsRunning "idle"}} == false'}, {}, "has no equivalent"),
        ({"novelty": "x"}, {}, "has no equivalent"),
        ({}, {"expect": [{"stderr": "x"}]}, "only stdout"),
        ({}, {"services": ["idle-0"]}, "count from 1"),
        ({}, {"schedule": {"cron": "0 * * * *"}}, "only @every"),
        ({}, {"schedule": {"event": {"state": "true"}}}, "on a condition"),
        ({}, {"suspendWhen": {"state": "{{.NumFailedJobs}} >= 1"}}, "only a count"),
        ({}, {"suspend": True}, "suspended"),
    ],
)
def test_what_cannot_be_carried_over_keeps_the_workflow_from_running(claim, body, why):
    call = action("Call", "ask", None, claim, **{"callable": "say", "services": ["idle-1"], **body})

    result = converted(IDLE, call)

    assert why in " ".join(result.said("unconverted"))
    assert {problem.path.partition("[")[0] for problem in result.workflow.problems} == {"unconverted"}


def test_a_missing_template_and_go_code_are_named():
    actions = [action("Service", name, templateRef=name) for name in ("absent", "clever")]

    result = Result(service("clever", "{{ range .x }}"), scenario(*actions))

    assert [message[:30] for message in result.said("unconverted")] == [
        "of Go's templates, only {{.inp",
        "no file holds the Template 'ab",
    ]


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([IDLE, IDLE], "another action has this name"),
        ([teardown("idle")], "there is no action 'idle'"),
        ([action("Service", "a", {"success": ["a"]}, templateRef="idle")], "depends makes a cycle: a -> a"),
        ([action("Service", "a", templateRef="idle", inputs=[{"wrd": "x"}])], "has no parameter 'wrd'"),
        ([action("Cluster", "a", templateRef="idle", instances=10**6)], "at most 1,000 instances"),
    ],
)
def test_a_mistake_is_refused_at_its_line(actions, message):
    with pytest.raises(InvalidWorkflow, match=rf"^input:\d+:\d+: spec.actions.*{message}"):
        converted(*actions)


def test_of_a_chart_only_the_objects_that_a_step_names_are_applied():
    maps = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}} for name in ("used", "spare")
    ]
    chart = text_of(service("app", "true", volumes=[{"name": "v", "configMap": {"name": "used"}}]), *maps)
    files = [("test", text_of(scenario(action("Service", "app", templateRef="app")))), ("chart", chart)]

    conversion = converting.convert(files, Limits())

    assert "spare" not in conversion.workflows[0].text
    assert "metadata: {name: used}" in conversion.workflows[0].text
    assert [(note.problem.file, note.fate) for note in conversion.notes] == [("chart", "dropped")]


@pytest.fixture
def run(server, namespace):
    return lambda *actions, more=(): server.submit(
        Result(*TEMPLATES, *more, scenario(*actions)).text, namespace
    )


def calls(tolerated):
    expect = [{"stdout": word} for word in ("^two$", "oops", "three")]
    body = {
        "services": ["idle-2", "idle-1", "idle-3"],
        "expect": expect,
        "tolerate": {"failedJobs": tolerated},
    }
    return action("Call", "ask", {"running": ["idle"]}, callable="say", **body)


@pytest.mark.real
def test_a_client_reaches_its_server_by_name_and_calls_are_tolerated(run):
    serve = "trap 'exit 0' TERM; echo hello > /tmp/index.html; httpd -f -h /tmp -p 8080 & wait"
    fetch = "until timeout 5 wget -qO- http://{{.inputs.parameters.host}}:8080/; do sleep 0.2; done"
    more = (
        service("server", serve, container={"ports": [{"containerPort": 8080}]}),
        service("client", fetch, {"host": ""}),
    )

    done = run(
        IDLE,
        calls(tolerated=1),
        action("Service", "server", templateRef="server"),
        action(
            "Service", "client", {"running": ["server"]}, templateRef="client", inputs=[{"host": "server"}]
        ),
        teardown("idle", "server", success=["ask", "client"]),
        more=more,
    ).ends("Succeeded")

    phases = [node["phase"] for node in done.nodes("ask.call") if node["type"] == "Call"]
    assert phases == ["Succeeded", "Failed", "Succeeded"]


@pytest.mark.real
@pytest.mark.long
def test_a_wrong_answer_fails_the_run(run):
    run(IDLE, calls(tolerated=0), teardown("idle", success=["ask"])).ends("Failed", "ExpectationFailed")


@pytest.mark.real
@pytest.mark.long
@pytest.mark.parametrize(
    ("tolerated", "end", "reasons"),
    [
        # The Group may hear of the last kill first, or the look at its pods.
        (1, "Failed", ("TooManyJobsHaveFailed", "ExpectationFailed")),
        (2, "Succeeded", ("Completed",)),
    ],
)
def test_a_cluster_tolerates_as_many_kills_as_it_says(run, tolerated, end, reasons):
    cluster = {**IDLE, "cluster": {**IDLE["cluster"], "tolerate": {"failedJobs": tolerated}}}
    body = {"inputs": [{"pod": "idle-1"}, {"pod": "idle-3"}], "schedule": {"cron": "@every 200ms"}}
    kills = action("Cascade", "kills", {"running": ["idle"]}, templateRef="kill", **body)

    done = run(cluster, kills, teardown("idle", success=["kills"])).ends(end)

    assert done["reason"] in reasons


@pytest.mark.real
@pytest.mark.long
def test_a_delete_in_the_middle_ends_a_fault_and_a_service_before_what_follows(run):
    done = run(
        IDLE,
        action("Service", "extra", templateRef="idle"),
        action("Chaos", "cut", {"running": ["idle"]}, templateRef="cut", inputs=[{"pod": "idle-2"}]),
        action("Call", "ask", {"running": ["cut", "extra"]}, callable="say", services=["extra"]),
        action("Delete", "repair", {"success": ["ask"]}, jobs=["cut", "extra"]),
        action("Service", "later", {"success": ["repair"]}, templateRef="brief"),
        teardown("idle", success=["later"]),
    ).ends("Succeeded")

    cut, extra, ask, later = map(done.node, ("cut", "extra", "ask", "later"))
    assert (len(cut["targets"]), extra["phase"]) == (1, "Stopped")
    assert cut["startedAt"] < ask["startedAt"] < cut["finishedAt"] <= later["startedAt"]
    assert extra["finishedAt"] <= later["startedAt"]


@pytest.mark.real
@pytest.mark.long
@pytest.mark.parametrize("is_deleted", [True, False])
def test_an_assertion_fails_the_run_when_its_service_ends(run, is_deleted):
    serve = "echo hello > /tmp/index.html; httpd -h /tmp -p 8080; until [ -e /tmp/end ]; do sleep 0.1; done"
    end = {"end": {"container": "main", "command": ["touch", "/tmp/end"]}}
    fetch = "timeout 5 wget -qO- http://server:8080/"
    # The client outlives the server, which is told to end once the client runs.
    more = (
        service("server", serve, container={"ports": [{"containerPort": 8080}]}, callables=end),
        service("client", FOREVER if is_deleted else f"sleep 3; while {fetch}; do sleep 0.2; done; sleep 3"),
    )
    claim = {"state": '{{.IsRunning "server"}}'}

    done = run(
        action("Service", "server", templateRef="server"),
        action("Service", "client", None, claim, templateRef="client"),
        action("Call", "end", {"running": ["client"]}, callable="end", services=["server"]),
        action("Delete", "teardown", {"success": ["client", "end"]}, jobs=["server"] * is_deleted),
        more=more,
    )

    done.ends("Failed", "EndedEarly" if is_deleted else "FailureConditionMet")

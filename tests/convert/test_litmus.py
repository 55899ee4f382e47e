import pytest

from tests.convert.files import SAMPLES, Result, command, engine, get, objects, probe
from tests.support.workflows import IMAGE, deployment
from workflows_app.core.expressions import holds
from workflows_app.core.faults.kinds import FAULT_BODIES

ONE = {"mode": "one", "selector": {"labelSelectors": {"app": "web"}}}
MINUTE = {**ONE, "duration": "1m"}
REPLY = {**MINUTE, "target": "Response", "port": 80}


@pytest.mark.parametrize(
    ("experiment", "env", "body"),
    [
        ("pod-delete", {}, {**ONE, "action": "pod-kill", "gracePeriod": 30}),
        (
            "pod-delete",
            {"FORCE": "true", "PODS_AFFECTED_PERC": 100},
            {**ONE, "action": "pod-kill", "mode": "all"},
        ),
        (
            "container-kill",
            {"TARGET_CONTAINER": "a"},
            {**ONE, "action": "container-kill", "containerNames": ["a"]},
        ),
        ("pod-network-latency", {}, {**MINUTE, "action": "delay", "delay": {"latency": "2000ms"}}),
        (
            "pod-network-loss",
            {"NETWORK_PACKET_LOSS_PERCENTAGE": 5, "DESTINATION_IPS": "10.0.0.1, 10.0.0.2"},
            {**MINUTE, "action": "loss", "loss": {"loss": "5"}, "externalTargets": ["10.0.0.1", "10.0.0.2"]},
        ),
        ("pod-network-corruption", {}, {**MINUTE, "action": "corrupt", "corrupt": {"corrupt": "100"}}),
        ("pod-network-duplication", {}, {**MINUTE, "action": "duplicate", "duplicate": {"duplicate": "100"}}),
        (
            "pod-network-rate-limit",
            {"BURST": "32kbit", "LIMIT": 1600},
            {**MINUTE, "action": "bandwidth", "bandwidth": {"rate": "1mbit", "limit": 1600, "buffer": 4096}},
        ),
        (
            "pod-network-partition",
            {"POLICY_TYPES": "ingress"},
            {**ONE, "action": "partition", "direction": "from", "mode": "all", "duration": "30s"},
        ),
        ("pod-dns-error", {"TARGET_HOSTNAMES": '["db"]'}, {**MINUTE, "action": "error", "patterns": ["db"]}),
        ("pod-http-latency", {"LATENCY": 20}, {**REPLY, "delay": "20ms"}),
        (
            "pod-http-status-code",
            {"STATUS_CODE": 503, "MODIFY_RESPONSE_BODY": "false"},
            {**REPLY, "replace": {"code": 503}},
        ),
        (
            "pod-http-modify-header",
            {"HEADERS_MAP": '{"A": "b"}'},
            {**REPLY, "replace": {"headers": {"A": "b"}}},
        ),
        (
            "pod-http-modify-body",
            {"RESPONSE_BODY": "no"},
            {**REPLY, "replace": {"body": "bm8=", "headers": {"Content-Type": "text/plain"}}},
        ),
        ("pod-http-reset-peer", {}, {**REPLY, "target": "Request", "abort": True}),
        ("pod-cpu-hog", {}, {**MINUTE, "stressngStressors": "--cpu 0 --cpu-load 100"}),
        ("pod-cpu-hog-exec", {}, {**MINUTE, "stressors": {"cpu": {"workers": 1, "load": 100}}}),
        ("pod-memory-hog", {}, {**MINUTE, "stressors": {"memory": {"workers": 4, "size": "500MiB"}}}),
        (
            "disk-fill",
            {},
            {**MINUTE, "action": "fill", "volumePath": "${{ params.volumePath }}", "size": "80%"},
        ),
        (
            "pod-autoscaler",
            {"REPLICA_COUNT": 5},
            {"action": "scale", "replicas": 5, "selector": ONE["selector"]},
        ),
        ("node-drain", {"TARGET_NODE": "n"}, {**MINUTE, "action": "drain", "selector": {"nodes": ["n"]}}),
        (
            "node-taint",
            {"TAINTS": "a=b:NoSchedule"},
            {**MINUTE, "action": "taint", "taint": {"key": "a", "value": "b", "effect": "NoSchedule"}},
        ),
    ],
)
def test_an_experiment_becomes_its_fault(experiment, env, body):
    template = Result(engine(experiment, **env))[experiment]

    assert template[FAULT_BODIES[template["templateType"]][0]] == body


def test_the_steps_are_in_the_order_of_litmus():
    result = Result(SAMPLES["litmus"].read_text())

    ready = ["pod-delete.ready", "pod-delete.ready.2"]
    assert result.document["metadata"] == {"name": "bad-day", "namespace": "shop"}
    assert result["pod-delete.experiment"]["children"] == [
        *ready,
        "rows.probe",
        "pod-delete.watched",
        "rows.probe",
    ]
    assert result["pod-delete.watched"]["children"] == [
        *("front-page", "pod-delete.ramp", "pod-delete.round", "pod-delete.ramp", *ready)
    ]
    assert result["pod-delete.round"]["forEach"] == [1, 2, 3]
    assert result["pod-network-latency.chaos"]["children"] == ["errors", "pod-network-latency"]
    assert result["front-page"]["statusCheck"]["http"]["url"] == "http://web.shop.svc:8080/"


def test_a_wrapper_gives_its_order_schedule_parameters_and_defaults():
    result = Result(SAMPLES["argo"].read_text())

    assert result.document["spec"]["cron"] == {"schedule": "0 2 * * *"}
    assert result[result.document["spec"]["entry"]]["children"] == ["pod-cpu-hog.experiment", "traffic"]
    assert result["pod-cpu-hog"]["stressChaos"]["stressors"] == {"cpu": {"workers": 2, "load": 40}}
    assert result["traffic"]["task"]["container"]["command"] == ["wget", "http://web.shop"]


@pytest.mark.parametrize(
    ("mode", "properties", "interval", "threshold"),
    [
        ("SOT", {}, 0.1, 1),
        ("SOT", {"retry": 3, "interval": 5}, 5, 3),
        ("Continuous", {"attempt": 1, "interval": "5s"}, 1, 1),
        # Litmus sits out 10 seconds here, and so do six probes.
        ("OnChaos", {"attempt": 3, "retry": 9, "interval": "5s", "probePollingInterval": "2s"}, 2, 6),
    ],
)
def test_a_check_sits_out_no_longer_an_outage_than_its_probe(mode, properties, interval, threshold):
    check = Result(engine("pod-delete", probe("http", mode, get(), **properties)))["check"]["statusCheck"]

    assert (check["intervalSeconds"], check["failureThreshold"]) == (interval, threshold)


@pytest.mark.parametrize(
    ("comparison", "passing", "failing"),
    [
        (("int", "==", "5"), "5\n", "6"),
        (("int", "oneOf", "1,5"), "5", "4"),
        (("float", "between", "0.5, 2"), "2", "2.5"),
        (("string", "equal", "${{ a'\""), "${{ a'\"\n", "a"),
        (("string", "notEqual", "a"), "ab", "a"),
        (("string", "contains", "b"), "abc", "ac"),
        (("string", "notMatches", r"^\d+$"), "a1", "11"),
        (("string", "oneOf", "a,b"), "b", "a,b"),
    ],
)
def test_a_comparator_keeps_its_meaning(comparison, passing, failing):
    result = Result(engine("pod-delete", probe("cmd", "EOT", command("true", *comparison))))

    condition = result["check"]["statusCheck"]["exec"]["successWhen"]

    outputs = [(0, passing), (0, failing), (1, passing)]
    assert [holds(condition, {"exitCode": code, "stdout": out}) for code, out in outputs] == [
        True,
        False,
        False,
    ]


def test_a_redirect_does_not_pass_for_the_page_behind_it():
    check = Result(engine("pod-delete", probe("http", "SOT", get(criteria="!=", code="500"))))["check"]

    condition = check["statusCheck"]["http"]["criteria"]["expression"]

    assert [holds(condition, {"statusCode": code}) for code in (200, 302, 500)] == [True, False, False]


def probed(*arguments, **properties):
    return engine("pod-delete", probe(*arguments, **properties))


@pytest.mark.parametrize(
    ("file", "why"),
    [
        (engine("node-restart"), "no fault like node-restart"),
        (engine("pod-network-loss", DESTINATION_PORTS=80), "all ports would be hit"),
        (engine("pod-http-latency", TOXICITY=10), "every request would be hit"),
        (engine("pod-cpu-hog", SEQUENCE="serial", PODS_AFFECTED_PERC=100), "all at once"),
        (engine("pod-delete", spec={"annotationCheck": "true"}), "annotation"),
        (engine("pod-delete", spec={"engineState": "stop"}), "stopped"),
        (
            engine("pod-delete") | {"metadata": {"name": "a", "annotations": {"probeRef": '[{"name":"b"}]'}}},
            "ChaosCenter",
        ),
        (probed("slo", "EOT", {"sloIdentifier": "a"}), "no probe like sloProbe"),
        (probed("http", "EOT", get(), novelty=1), "may be part of the check"),
        (probed("http", "EOT", get(code="200 || true")), "is not a number"),
        (
            probed("cmd", "EOT", command("echo {{ .a.ProbeArtifacts.Register }}", "int", "==", "1")),
            "another probe",
        ),
        (probed("k8s", "Continuous", objects("absent", labelSelector="a=b")), "only present"),
        (
            probed("k8s", "EOT", objects("delete", labelSelector="a=b", fieldSelector="status.phase=Failed")),
            "these fields",
        ),
        (probed("k8s", "EOT", objects("present", "widgets", labelSelector="a=b")), "needs the kind"),
    ],
)
def test_what_would_check_less_or_hit_more_keeps_the_workflow_from_running(file, why):
    result = Result(file)

    assert why in " ".join(result.said("unconverted"))
    assert {problem.path.partition("[")[0] for problem in result.workflow.problems} == {"unconverted"}


@pytest.fixture
def web(kubectl):
    """One pod, with a Service."""
    serve = "trap 'exit 0' TERM; echo hello > /tmp/index.html; httpd -f -h /tmp -p 8080 & wait"
    ready = {"tcpSocket": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 30}
    main = {"name": "main", "image": IMAGE, "command": ["sh", "-c", serve], "readinessProbe": ready}
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [main]}}
    kubectl("apply", "-f-", input=deployment("web", 1, template))
    kubectl("expose", "deployment/web", "--port=80", "--target-port=8080")
    kubectl("rollout", "status", "deployment/web")
    return kubectl.json("get", "pods")["items"][0]["metadata"]["name"]


@pytest.fixture
def run(server, namespace):
    def start(experiment, *probes, **env):
        return server.submit(Result(engine(experiment, *probes, namespace=namespace, **env)).text, namespace)

    return start


def outcomes(passing, failing):
    """The run that a probe fails is the one that `make test` makes."""
    return pytest.mark.parametrize(
        ("value", "end"),
        [pytest.param(passing, ("Succeeded",), marks=pytest.mark.long), (failing, ("Failed", "CheckFailed"))],
    )


@pytest.mark.real
@outcomes("labelSelector", "resourceNames")
def test_pod_delete(run, web, namespace, value, end):
    wanted = {"labelSelector": "app=web", "resourceNames": web}[value]
    present = probe("k8s", "Edge", objects("present", **{value: wanted}))

    done = run("pod-delete", present, FORCE="true", TOTAL_CHAOS_DURATION=1, CHAOS_INTERVAL=1).ends(*end)

    assert done.node("pod-delete")["targets"] == [f"{namespace}/{web}"]


@pytest.mark.real
@outcomes(20, 60_000)
def test_network_latency(run, web, value, end):
    patient = probe("http", "SOT", get(), probeTimeout="30s", attempt=100, interval="200ms") | {"name": "up"}
    check = probe(
        "http", "Continuous", get(), probeTimeout="8s", attempt=1 if value > 20 else 40, interval="500ms"
    )

    done = run(
        "pod-network-latency",
        patient,
        check,
        NETWORK_LATENCY=value,
        TOTAL_CHAOS_DURATION=3 if value == 20 else 600,
    )

    assert done.ends(*end).node("pod-network-latency")["targets"]


@pytest.mark.real
@outcomes("hello", "goodbye")
def test_cpu_hog(run, web, value, end):
    page = command("until timeout 5 wget -qO- http://web/; do sleep 0.2; done", "string", "equal", value)

    done = run(
        "pod-cpu-hog",
        probe("cmd", "EOT", page, probeTimeout="60s"),
        CPU_CORES=1,
        CPU_LOAD=50,
        TOTAL_CHAOS_DURATION=2,
    )

    assert done.ends(*end).node("pod-cpu-hog")["phase"] == "Succeeded"


@pytest.mark.real
@pytest.mark.long
@pytest.mark.parametrize(
    ("experiment", "env"),
    [
        ("pod-io-stress", {"NUMBER_OF_WORKERS": 1, "FILESYSTEM_UTILIZATION_BYTES": 0.01}),
        ("pod-memory-hog", {"MEMORY_CONSUMPTION": 20}),
        ("pod-http-status-code", {"STATUS_CODE": 503, "TARGET_SERVICE_PORT": 8080}),
        ("container-kill", {"TARGET_CONTAINER": "main", "CHAOS_INTERVAL": 2}),
        ("node-cpu-hog", {"NODE_CPU_CORE": 1, "CPU_LOAD": 10}),
        ("pod-autoscaler", {"REPLICA_COUNT": 2, "TOTAL_CHAOS_DURATION": 120}),
    ],
)
def test_other_experiments_run(run, web, kubectl, experiment, env):
    kubectl("label", "deployment/web", "app=web", "--overwrite")

    assert (
        run(experiment, **{"TOTAL_CHAOS_DURATION": 2, **env}).ends("Succeeded").node(experiment)["phase"]
        == "Succeeded"
    )

"""schemathesis against a server of its own. For a longer search, set FUZZ_EXAMPLES and FUZZ_SEED."""

import json
import os

import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi import checks

from tests.support.workflows import suspend, workflow

BRIEF = json.dumps(workflow(suspend("main", "10ms"), name="brief"))
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
EXAMPLES, SEED = int(os.environ.get("FUZZ_EXAMPLES", 5)), int(os.environ.get("FUZZ_SEED", 1))


def harm(operation):
    """What takes the scene away comes last."""
    return operation.method == "delete", operation.path.endswith("/halt"), operation.method != "get"


def aim(case, scene):
    """Names and files that are made up lead to little but refusals. Gives whether it replaced any."""
    if case.path_parameters:
        case.path_parameters = {name: scene[name] for name in case.path_parameters}
    elif case.path.endswith("/comparison"):
        case.query = {"runs": f"{scene['id']},{scene['id']}"}
    elif case.path.endswith(("/runs", "/validate", "/plan", "/workflows")) and isinstance(case.body, dict):
        case.query, case.body = {"namespace": scene["namespace"]}, {**case.body, "source": BRIEF}
    else:
        return False
    return True


def fuzz(operation, scene, session):
    """Gives the statuses that it met."""
    statuses = set()
    cases = st.one_of(*(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode))

    @seed(SEED)
    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(cases)
    def send(case):
        if "wait" in (case.query or {}):
            case.query["wait"] = "1ms" if case.meta.generation.mode.is_positive else "never"
        statuses.add(case.call_and_validate(session=session, checks=CHECKS).status_code)
        if aim(case, scene):
            statuses.add(case.call_and_validate(session=session, checks=CHECKS).status_code)

    send()
    return statuses


def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(pullcord, varied_run, namespace):
    server = pullcord.serve()
    run = varied_run(server)
    scene = {
        "id": run.id,
        "node": run.node("work")["id"],
        "namespace": namespace,
        "name": "test",
        "number": 1,
    }
    server.http.put("queues/test", json={"quota": {"cpu": 1}})
    server.http.post("users", json={"name": "test", "password": namespace, "roles": {}})
    schema = schemathesis.openapi.from_dict(server.http.get("openapi.json").json())
    schema.config.update(base_url=server.url, request_timeout=90)
    schema.config.generation.update(with_security_parameters=False)
    operations = sorted((each.ok() for each in schema.get_all_operations()), key=harm)

    with requests.Session() as session:
        session.trust_env = False
        session.headers["Authorization"] = f"Bearer {server.token}"
        session.headers["X-CSRFToken"] = session.get(f"{server.url}/api/v1/login").cookies["pullcord_csrf"]
        session.headers["Cookie"] = f"pullcord_csrf={session.headers['X-CSRFToken']}"
        met = {operation.label: fuzz(operation, scene, session) for operation in operations}

    assert 200 in met["GET /api/v1/runs/{id}/nodes"]
    assert 201 in met["POST /api/v1/runs/{id}/rerun"]
    assert "Traceback" not in server.process.stderr

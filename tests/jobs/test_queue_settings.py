import pytest


def test_queues_are_set_listed_and_deleted_without_a_server(pullcord):
    made = pullcord(
        *["queue", "set", "gpu", "--cpu", "1.5", "--memory", "2048Mi", "--resource", "nvidia.com/gpu=4"],
        *["--preemption", "-o", "json"],
    ).json()

    assert made["quota"] == {"cpu": "1500m", "memory": "2Gi", "nvidia.com/gpu": "4"}
    assert (made["preemption"], made["maxOvertakes"]) == (True, 5)
    rows = [line.split()[:2] for line in pullcord("queue", "list").stdout.splitlines()[1:]]
    assert rows == [["default", "-"], ["gpu", "cpu=1500m,memory=2Gi,nvidia.com/gpu=4"]]
    assert pullcord("queue", "delete", "gpu").code == 0
    gone = pullcord("queue", "get", "gpu")
    assert (gone.code, "There is no queue 'gpu'" in gone.stderr) == (2, True)


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("q", {"quota": {"cpu": "many"}}, "'many' is not a quantity"),
        ("q", {"quota": {"cpu": -1}}, "-1 is not a quantity"),
        ("q", {"quota": {"memory": "4GB"}}, "'4GB' is not a quantity"),
        ("q", {"quota": {"gpu": 1}}, "pods cannot request 'gpu'"),
        ("q", {"maxOvertakes": -1}, "maxOvertakes"),
        ("q", {"cpu": 1}, "cpu"),
        ("-q", {}, "not a valid name"),
    ],
)
def test_bad_settings_are_refused(server, name, body, words):
    response = server.http.put(f"queues/{name}", json=body)

    assert (response.status_code, words in response.json()["detail"]) == (400, True)
    assert server.http.get(f"queues/{name}").status_code == 404

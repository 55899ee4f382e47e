import json

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.workflows import parallel, suspend, task, workflow


def listen(server, route, token=None, **options):
    headers = {"Authorization": f"Bearer {token or server.token}"}
    options |= {"proxy": None, "open_timeout": 90, "max_queue": None}
    return connect(f"ws{server.url[4:]}/ws/v1/{route}", additional_headers=headers, **options)


def read_until(socket, is_last):
    frames = [json.loads(socket.recv(30))]
    while not is_last(frames[-1]):
        frames.append(json.loads(socket.recv(30)))
    return frames


def summary_with(socket, **fields):
    """The feed begins with the last few seconds, so it also tells of other tests' runs and deletions."""
    return read_until(socket, lambda frame: fields.items() <= frame["data"].items())[-1]["data"]


def is_the_end(event):
    return event["type"] == "run" and event["data"]["finishedAt"]


def test_events_come_without_gap_or_repeat_across_a_reconnect(server, namespace):
    run = server.submit(workflow(parallel("main", *["work"] * 5), task("work", 1)), namespace)

    with listen(server, f"runs/{run.id}") as socket:
        early = read_until(socket, lambda event: event["seq"] == 5)
    with listen(server, f"runs/{run.id}?after=5&batch=true") as socket:
        late = [event for batch in read_until(socket, lambda batch: is_the_end(batch[-1])) for event in batch]

    assert early + late == run.all("events")
    assert [event["seq"] for event in early + late] == list(range(1, run["seq"] + 1))
    assert {event["data"]["id"]: event["data"] for event in late if event["type"] == "node"}[1] == run.node(
        "main"
    )


def test_summaries_follow_a_run_to_its_end(server, namespace):
    with listen(server, "runs") as socket:
        run = server.submit(workflow(suspend("main")), namespace)
        summary_with(socket, id=run.id, phase="Running")

        run.abort()

        assert (
            read_until(socket, lambda frame: frame["data"]["id"] == run.id and is_the_end(frame))[-1]["data"]
            == run.get()
        )


def test_a_one_shot_run_in_the_same_home_is_shown_and_can_be_aborted(server, namespace):
    with listen(server, "runs") as socket:
        command = server.pullcord.start(
            "run", server.pullcord.file(workflow(suspend("main"))), "-n", namespace
        )
        run = summary_with(socket, namespace=namespace)

    server.http.post(f"runs/{run['id']}/abort")

    assert command.wait().code == 3


@pytest.mark.parametrize(
    ("route", "options"),
    [
        ("runs", {"token": "pc_wrong"}),
        ("runs", {"origin": "http://elsewhere.test"}),
        ("runs/ffffffffff", {}),
        ("x", {}),
    ],
)
def test_refused_connections(server, route, options):
    with pytest.raises(InvalidStatus, match="403"), listen(server, route, **options):
        pass


def test_revoking_a_token_closes_its_socket(server):
    token = server.pullcord("token", "create", "leaver").stdout.strip()
    with listen(server, "runs", token, origin=server.url) as socket:
        server.pullcord("token", "revoke", "leaver")

        with pytest.raises(ConnectionClosed, match="4401"):
            read_until(socket, lambda _: False)

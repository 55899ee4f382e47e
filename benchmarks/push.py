"""How much later than a direct watch 100 WebSocket clients learn that a pod has started or ended."""

import asyncio
import json
import time

from websockets.asyncio.client import connect

from benchmarks._figures import p95, rounds, show
from benchmarks._pods import observing
from benchmarks._setups import cluster_with, fresh_namespace, modes
from tests.support.workflows import serial, step, task, workflow

CLIENTS, STEPS = 100, 15
CLASSES = {"Running": "running", "Succeeded": "successful"}


async def arrivals(socket):
    """Frames are parsed only afterwards, so that the clients do not hold each other up."""
    frames = []
    async for frame in socket:
        frames.append((time.perf_counter(), frame))
        if "Terminating" in frame:
            break
    return frames


async def follow(run):
    url = f"{run.server.url.replace('http', 'ws')}/ws/v1/runs/{run.id}?batch=true"
    headers = {"Authorization": f"Bearer {run.server.token}"}
    sockets = [await connect(url, additional_headers=headers, proxy=None) for _ in range(CLIENTS)]
    following = asyncio.gather(*map(arrivals, sockets))
    await asyncio.to_thread(run.post, f"nodes/{run.until('gate', phase='Running')['id']}/approve")
    received = await following
    await asyncio.gather(*(socket.close() for socket in sockets))
    return [frame for frames in received for frame in frames]


def delays_ms(cluster, setup):
    seen = {}

    def notice(pod, now):
        seen.setdefault((pod["metadata"]["name"], CLASSES.get(pod["status"]["phase"])), now)

    gate = step("gate", "Approval", approval={"message": "Are all clients there?"})
    source = workflow(serial("main", "gate", *["step"] * STEPS), gate, task("step", 0.5))
    with fresh_namespace(cluster) as namespace, observing(cluster, namespace, notice):
        run = setup.server.submit(source, namespace)
        frames = asyncio.run(follow(run))
        run.ends("Succeeded")
    delays = [
        1000 * (at - seen[job["name"], job["class"]])
        for at, frame in frames
        for event in json.loads(frame)
        for job in (event["data"]["jobs"] if event["type"] == "jobs" else [])
        if job["class"] in CLASSES.values()
    ]
    assert len(delays) >= CLIENTS * STEPS
    return delays


def main():
    cluster = cluster_with("simulated")
    for name, mode in modes().items():
        with mode() as setup:
            figures = [p95(delays_ms(cluster, setup)) for _ in rounds()]
        show(f"{name}: p95 behind a direct watch, {CLIENTS} clients", figures, "ms", at_most=100)


if __name__ == "__main__":
    main()

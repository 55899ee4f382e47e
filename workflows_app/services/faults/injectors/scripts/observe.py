"""Counts a pod's calls from its TCP sockets. One that was closed in order lingers for a minute, so is seen.

A call is a new connection, or a segment of data on one that was open at the start. It writes lines of:
  CLIENT>SERVER:PORT  the new connections, at either end, and the data that the client sent
  SERVER:PORT<CLIENT  the data that the server received
  callsWaiting        the most calls at one time that the other end had ignored for LONG_SECONDS
  callsStuck          the most calls of that age that the pod still held, though their clients had left
"""

import os
import subprocess
import sys
import time

LONG_SECONDS, PAUSE_SECONDS, MOST_BYTES = 4, 0.5, 3000
Connection = tuple[str, str]  # its local and its remote end


def plain(end: str) -> str:
    return end.replace("[", "").replace("]", "").removeprefix("::ffff:")


def segments(words: list[str], name: str) -> int:
    return next((int(word[len(name) :]) for word in words if word.startswith(name)), 0)


class Tally:
    def __init__(self) -> None:
        self.calls: dict[str, int] = {}
        self.peaks = {"callsWaiting": 0, "callsStuck": 0}
        self._began: float | None = None
        self._since: dict[Connection, float] = {}
        self._data: dict[Connection, int] = {}
        self._ignored: dict[Connection, tuple[int, float]] = {}  # what was acknowledged, and since when

    def _count(self, name: str, calls: int) -> None:
        self.calls[name] = self.calls.get(name, 0) + calls

    def take(self, listing: str, now: float) -> None:
        """Of `ss -HOtani`."""
        rows = [words for line in listing.splitlines() if len(words := line.split()) >= 5]
        served = {words[3].rpartition(":")[2] for words in rows if words[0] == "LISTEN"}
        began = self._began = now if self._began is None else self._began
        since, ignored, stuck = {}, {}, 0
        for state, _, unsent, *words in rows:
            ends = local, remote = plain(words[0]), plain(words[1])
            if state == "LISTEN" or local.startswith(("127.", "::1:")):
                continue
            is_server = local.rpartition(":")[2] in served
            client, server = (remote, local) if is_server else ends
            client = client.rpartition(":")[0]
            since[ends] = self._since.get(ends, now)
            if since[ends] > began:
                self._count(f"{client}>{server}", ends not in self._since)
            elif state == "ESTAB":
                data = segments(words, "data_segs_in:" if is_server else "data_segs_out:")
                name = f"{server}<{client}" if is_server else f"{client}>{server}"
                self._count(name, max(0, data - self._data.get(ends, data)))
                self._data[ends] = data
            if is_server:
                stuck += state == "CLOSE-WAIT" and began < since[ends] <= now - LONG_SECONDS
            elif state == "SYN-SENT" or (state == "ESTAB" and unsent != "0"):
                acknowledged, earlier = segments(words, "bytes_acked:"), self._ignored.get(ends)
                ignored[ends] = earlier if earlier and earlier[0] == acknowledged else (acknowledged, now)
        self._since, self._ignored = since, ignored
        waiting = sum(at <= now - LONG_SECONDS for _, at in ignored.values())
        for name, count in (("callsWaiting", waiting), ("callsStuck", stuck)):
            self.peaks[name] = max(self.peaks[name], count)

    def text(self) -> str:
        """The busiest first, since only so much is passed on."""
        text = ""
        for name, count in (*self.peaks.items(), *sorted(self.calls.items(), key=lambda pair: -pair[1])):
            if len(text) + 9 * text.count("\n") < MOST_BYTES:
                text += f"{name} {count}\n"
        return text


def main(path: str) -> None:
    tally = Tally()
    while True:
        tally.take(subprocess.check_output(["ss", "-HOtani"], text=True), time.monotonic())
        with open(f"{path}.new", "w") as file:  # noqa: PTH123
            file.write(tally.text())
        os.replace(f"{path}.new", path)  # noqa: PTH105
        time.sleep(PAUSE_SECONDS)


if __name__ == "__main__":
    main(sys.argv[1])

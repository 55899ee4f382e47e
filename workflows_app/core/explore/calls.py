"""Who calls whom: from what the pods' sockets showed, or failing that from the names in the manifests."""

from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import urlsplit

from workflows_app.core.base.records import Record
from workflows_app.core.explore.results import GraphEdge
from workflows_app.core.explore.survey import Survey

MOST_OBSERVED_PODS = 3  # of each workload
_ENTRY_SHARE = 0.2  # of the load, that must come from one address outside; a kubelet's probes are fewer


class Calls(Record):
    edges: list[GraphEdge] = []
    entries: list[str] = []
    outside: dict[str, list[str]] = {}  # by workload, the addresses beyond the application that it calls

    @property
    def pairs(self) -> dict[tuple[str, str], float | None]:
        """Calls a second from one workload to another, on whichever port."""
        found: dict[tuple[str, str], float | None] = {}
        for edge in self.edges:
            ends, rate = (edge.from_, edge.to), edge.calls_per_second
            found[ends] = None if rate is None else rate + (found.get(ends) or 0)
        return found

    def callers(self, name: str) -> list[str]:
        return sorted({edge.from_ for edge in self.edges if edge.to == name})

    def upstream(self, name: str) -> set[str]:
        return _closure([name], [(edge.to, edge.from_) for edge in self.edges]) - {name}

    def downstream(self) -> set[str]:
        """What the load's requests may lead to."""
        return _closure(self.entries, self.pairs)

    def reached(self) -> set[str]:
        """With those that call into it, such as the worker behind a queue."""
        links = [link for ends in self.pairs for link in (ends, ends[::-1])]
        return _closure(self.entries or [start for start, _ in links], links)


def _closure(starts: Iterable[str], links: Iterable[tuple[str, str]]) -> set[str]:
    following, found = defaultdict(list), set(starts)
    for start, end in links:
        following[start].append(end)
    waiting = list(found)
    while waiting:
        new = set(following[waiting.pop()]) - found
        found |= new
        waiting += new
    return found


def _named_by(urls: list[str], survey: Survey) -> set[str]:
    hosts = {(urlsplit(url).hostname or "").partition(".")[0] for url in urls}
    return {route.workload for route in survey.routes if route.service in hosts}


def guessed(survey: Survey, urls: list[str]) -> Calls:
    ports = {route.workload: route.target for route in reversed(survey.routes)}
    edges = [
        GraphEdge(from_=name, to=hint, port=ports[hint], calls_per_second=None)
        for name, workload in survey.workloads.items()
        for hint in workload.hints
    ]
    return Calls(edges=edges, entries=sorted(_named_by(urls, survey)))


def observed(survey: Survey, urls: list[str], rates: dict[str, float], load_rate: float) -> Calls:
    """`rates` is an observer's evidence, for each second that it watched."""
    workloads = survey.workloads
    owners = {
        address: name for name, each in workloads.items() for pod in each.pods for address in pod.addresses
    }
    services = defaultdict(list)
    for route in survey.routes:
        for address in route.addresses:
            services[f"{address}:{route.port}"].append((route.workload, route.target))
    inside: dict[tuple[str, str, int], float] = defaultdict(float)
    entering: dict[tuple[str, str], float] = defaultdict(float)
    outside = defaultdict(list)

    def share_seen(name: str) -> float:
        return min(1, MOST_OBSERVED_PODS / max(len(workloads[name].pods), 1))

    for name, rate in rates.items():
        if ">" not in name and "<" not in name:
            continue
        client, server = name.split(">") if ">" in name else name.split("<")[::-1]
        address, _, port = server.rpartition(":")
        ends = [(owners[address], int(port))] if address in owners else services[server]
        caller = owners.get(client)
        if caller and not ends and port != "53":
            outside[caller].append(server)
        for callee, target in ends:
            if caller is None:
                entering[client, callee] += rate / share_seen(callee)
            elif caller != callee:
                # Data is counted where it is sent. Either end shows that the edge is there.
                inside[caller, callee, target] += (
                    rate / min(map(share_seen, (caller, callee))) * (">" in name)
                )
    busy = {callee for (_, callee), rate in entering.items() if rate >= load_rate * _ENTRY_SHARE}
    return Calls(
        edges=[
            GraphEdge(from_=caller, to=callee, port=port, calls_per_second=round(rate, 1))
            for (caller, callee, port), rate in sorted(inside.items())
        ],
        entries=sorted(_named_by(urls, survey) or busy),
        outside={name: sorted(set(servers)) for name, servers in outside.items()},
    )

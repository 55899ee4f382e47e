"""A `with` block for each word of `pullcord fault`, with the same options and defaults."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict, Unpack

from pullcord._handles import Block

Count = int | str  # such as 2, "50%" or "all"
Percent = float | str
Names = str | Sequence[str]


class Held(TypedDict, total=False):
    namespace: str
    at_most: str


class _Fault(Held, total=False):
    require_effect: bool


class _OnPods(_Fault, total=False):
    pods: Count


class _OnLinks(_OnPods, total=False):
    to: str
    to_namespace: str
    to_host: Names
    direction: Literal["to", "from", "both"]


class _OnPackets(_OnLinks, total=False):
    correlation: Percent


class _OnNodes(_Fault, total=False):
    nodes: Count
    node_labels: bool


class _OnWorkloads(_Fault, total=False):
    workloads: Count


class Faults(ABC):
    """`selector` is what kubectl takes, such as `app=web` or `deployment/web`. By default one is hit."""

    @abstractmethod
    def _fault(self, kind: str, selector: str, common: Mapping[str, object], **own: object) -> Block: ...

    def pod_kill(self, selector: str, *, grace_period: int | None = None, **more: Unpack[_OnPods]) -> Block:
        """Deletes pods, on entry."""
        return self._fault("pod-kill", selector, more, grace_period=grace_period)

    def container_kill(self, selector: str, *, container: Names, **more: Unpack[_OnPods]) -> Block:
        """Sends SIGKILL to a container's processes, on entry."""
        return self._fault("container-kill", selector, more, container=container)

    def pod_failure(self, selector: str, *, container: Names = (), **more: Unpack[_OnPods]) -> Block:
        """Keeps pods from running."""
        return self._fault("pod-failure", selector, more, container=container)

    def partition(self, selector: str, **more: Unpack[_OnLinks]) -> Block:
        """Cuts pods off from others."""
        return self._fault("partition", selector, more)

    def delay(
        self, selector: str, *, latency: str, jitter: str | None = None, **more: Unpack[_OnPackets]
    ) -> Block:
        """Delays packets."""
        return self._fault("delay", selector, more, latency=latency, jitter=jitter)

    def loss(self, selector: str, *, percent: Percent, **more: Unpack[_OnPackets]) -> Block:
        """Drops packets."""
        return self._fault("loss", selector, more, percent=percent)

    def duplicate(self, selector: str, *, percent: Percent, **more: Unpack[_OnPackets]) -> Block:
        """Sends packets twice."""
        return self._fault("duplicate", selector, more, percent=percent)

    def corrupt(self, selector: str, *, percent: Percent, **more: Unpack[_OnPackets]) -> Block:
        """Flips a bit in packets."""
        return self._fault("corrupt", selector, more, percent=percent)

    def bandwidth(
        self,
        selector: str,
        *,
        rate: str,
        burst: int | None = None,
        queue: int | None = None,
        **more: Unpack[_OnLinks],
    ) -> Block:
        """Limits the rate at which pods send."""
        return self._fault("bandwidth", selector, more, rate=rate, burst=burst, queue=queue)

    def cpu(
        self, selector: str, *, workers: int | None = None, load: int | None = None, **more: Unpack[_OnPods]
    ) -> Block:
        """Keeps processors busy."""
        return self._fault("cpu", selector, more, workers=workers, load=load)

    def memory(self, selector: str, *, size: str, **more: Unpack[_OnPods]) -> Block:
        """Takes up memory."""
        return self._fault("memory", selector, more, size=size)

    def dns(
        self,
        selector: str,
        *,
        name: Names = (),
        answer: Literal["error", "random"] | None = None,
        **more: Unpack[_OnPods],
    ) -> Block:
        """Fails name lookups, or answers them wrongly."""
        return self._fault("dns", selector, more, name=name, answer=answer)

    def http(
        self,
        selector: str,
        *,
        port: int,
        path: str | None = None,
        method: str | None = None,
        abort: bool = False,
        latency: str | None = None,
        status: int | None = None,
        body: str | None = None,
        **more: Unpack[_OnPods],
    ) -> Block:
        """Aborts, delays or rewrites the plain HTTP that pods serve."""
        which = {"port": port, "path": path, "method": method, **more}
        return self._fault("http", selector, which, abort=abort, latency=latency, status=status, body=body)

    def disk(
        self, selector: str, *, path: str, size: str, container: Names = (), **more: Unpack[_OnPods]
    ) -> Block:
        """Fills a mounted volume."""
        return self._fault("disk", selector, more, path=path, size=size, container=container)

    def drain(
        self,
        selector: str,
        *,
        only_selected_pods: bool = False,
        timeout: str | None = None,
        **more: Unpack[_OnNodes],
    ) -> Block:
        """Cordons nodes and evicts their pods, within their disruption budgets."""
        return self._fault("drain", selector, more, only_selected_pods=only_selected_pods, timeout=timeout)

    def cordon(self, selector: str, **more: Unpack[_OnNodes]) -> Block:
        """Closes nodes to new pods."""
        return self._fault("cordon", selector, more)

    def taint(self, selector: str, *, taint: str | None = None, **more: Unpack[_OnNodes]) -> Block:
        """Taints nodes."""
        return self._fault("taint", selector, more, taint=taint)

    def restart(self, selector: str, *, timeout: str | None = None, **more: Unpack[_OnWorkloads]) -> Block:
        """Restarts workloads pod by pod. The block begins when that is done."""
        return self._fault("restart", selector, more, timeout=timeout)

    def scale(self, selector: str, *, replicas: Count, **more: Unpack[_OnWorkloads]) -> Block:
        """Scales workloads, and then back."""
        return self._fault("scale", selector, more, replicas=replicas)

"""Runs that are under way."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from types import TracebackType
from typing import Any, Self

from pullcord._attendant import Attendant
from pullcord._errors import CleanupIncomplete, Error, RunFailed, RunWarning, StillRunning
from pullcord._results import Event, Evidence, Json, Run


def _require_cleanup(run: Run) -> Run:
    __tracebackhide__ = True
    if not run.receipt.verified:
        advice = f"`pullcord abort {run.id[:8]}` takes the cleanup up again."
        raise CleanupIncomplete(run, f"The cluster has not confirmed that all is gone. {advice}")
    return run


class Handle:
    """A run that has been started. As a `with` block, it aborts the run if that is still going at the end."""

    def __init__(self, attendant: Attendant, run: Json) -> None:
        self.id: str = run["id"]
        self.namespace: str = run["namespace"]
        self._attendant = attendant
        self._ended: Run | None = None
        self._was_awaited = False  # to its end, or for as long as a cleanup may take

    def _await(self, what: str, /, **arguments: object) -> Run:
        __tracebackhide__ = True
        run = Run._of(self._attendant.ask(what, run=self.id, **arguments), self._attendant)
        self._ended, self._was_awaited = run if run.finished_at else None, True
        return run

    def get(self) -> Run:
        """The run as it is now."""
        return self._ended or Run._of(self._attendant.ask("get", run=self.id), self._attendant)

    def wait(self, timeout: float | None = None) -> Run:
        """Until the run has ended and cleaned up. After `timeout` seconds it raises StillRunning."""
        __tracebackhide__ = True
        if timeout is not None and not self._attendant.ask("ends_within", run=self.id, seconds=timeout):
            raise StillRunning(f"Run {self.id} has not ended within {timeout:g} s.")
        return self._await("wait")

    def abort(self, reason: str = "", *, force: bool = False) -> Run:
        """Stops the run unless it has ended, and waits for the cleanup. `force` cuts `onExit` short."""
        return self._await("abort", reason=reason, force=force)

    def events(self, after: int = 0) -> Iterator[Event]:
        """Those so far, and then each as it comes, until the run has ended."""
        page: Json = {"isLast": False}
        while not page["isLast"]:
            page = self._attendant.ask("events", run=self.id, after=after)
            for each in page["results"]:
                after = each["seq"]
                yield Event(after, each["type"], datetime.fromisoformat(each["at"]), each["data"])

    def _stop(self, error: BaseException | None) -> None:
        """What `error` says may be secret, so only its type is stored."""
        __tracebackhide__ = True
        if self._was_awaited:
            return
        reason = f"its Python caller met {type(error).__name__}" if error else "its Python caller is done"
        is_leaving = isinstance(error, KeyboardInterrupt | SystemExit)
        try:
            _require_cleanup(self._await("let_go", reason=reason, recover=not is_leaving))
        except Error as trouble:
            if not (error and is_leaving):
                raise
            error.add_note(str(trouble))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        __tracebackhide__ = True
        self._stop(error)

    def __repr__(self) -> str:
        return f"Handle({self.id!r})"


class Block:
    """For `with`: a run that is in place on entry, and confirmed gone on exit."""

    def __init__(self, start: Callable[[], Handle], step: str | None) -> None:
        self._start, self._step_name = start, step
        self._started: Handle | None = None
        self._gate: int | None = None

    @property
    def _handle(self) -> Handle:
        if self._started is None:
            raise Error("Nothing has happened yet: use this in a `with` statement.")
        return self._started

    def __enter__(self) -> Self:
        __tracebackhide__ = True
        if self._gate is not None:
            raise Error("This block is in use already.")
        handle = self._started = self._start()
        try:
            self._gate = handle._attendant.ask("await_gate", run=handle.id)
            if self._gate is None:
                raise RunFailed(_require_cleanup(handle.wait()), "It could not be put in place.")
        except BaseException as error:
            handle._stop(error)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        __tracebackhide__ = True
        handle, gate, self._gate = self._handle, self._gate, None
        if error:
            handle._stop(error)
            return
        try:
            has_lasted = handle._attendant.ask("open_gate", run=handle.id, gate=gate)
            run = handle.wait()
        except BaseException as interruption:
            handle._stop(interruption)
            raise
        _require_cleanup(run)
        if not has_lasted:
            raise RunFailed(run, "It ended before the `with` block did.")
        if not run.succeeded:
            raise RunFailed(run, "It did not succeed.")
        for doubt in run.warnings:
            warnings.warn(doubt, RunWarning, stacklevel=2)

    @property
    def run(self) -> Run:
        """Inside the block, this and the properties below ask anew each time."""
        return self._handle.get()

    @property
    def namespace(self) -> str:
        return self._handle.namespace

    @property
    def results(self) -> Mapping[str, Any]:
        """Of its step. A load has its figures after the block."""
        return self.run.step(self._step_name).results if self._step_name else {}

    @property
    def targets(self) -> tuple[str, ...]:
        """What the fault hit, each as namespace/name."""
        return tuple(self.results.get("targets", ()))

    @property
    def evidence(self) -> Evidence:
        """What the fault was seen to do. The counts are complete after the block."""
        return Evidence(self.results.get("evidence", {}))

"""The client, and the functions that use one which the environment describes."""

import copy
import os  # in place of pathlib, which is slow to import
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any, Literal, Self, TypedDict, Unpack

from pullcord._attendant import Attendant, as_json
from pullcord._errors import Error, Refused
from pullcord._explorations import Exploration
from pullcord._faults import Faults, Held, Names
from pullcord._handles import Block, Handle
from pullcord._results import Json, Plan, Run

File = str | os.PathLike[str]
Workflow = File | Mapping[str, Any] | Sequence[Mapping[str, Any]]
_SETTINGS = ("PULLCORD_", "KUBECONFIG")


class _PlanOptions(TypedDict, total=False):
    params: Mapping[str, object]
    namespace: str


class _RunOptions(_PlanOptions, total=False):
    strict: bool
    baseline: Run | File


class _ExploreOptions(TypedDict, total=False):
    live: str
    namespace: str
    url: Names
    script: File
    rate: float
    slo: Mapping[str, object]
    budget: str
    skip: Names
    fix: bool
    out: File
    baseline: Exploration | File


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def _absolute(path: File | None) -> str | None:
    """The working directory may have changed since the attendant started."""
    return None if path is None else os.path.join(os.getcwd(), path)  # noqa: PTH109, PTH118


def _baseline(given: Run | Exploration | File | None) -> File | None:
    if isinstance(given, Run | Exploration):
        return given.id
    return _absolute(given) if given and os.path.isfile(given) else given  # noqa: PTH113


def _source(workflow: Workflow) -> Json:
    """The files that a text names are looked for in the working directory."""
    if isinstance(workflow, str) and ("\n" in workflow or workflow.lstrip().startswith("{")):
        text = workflow
    elif isinstance(workflow, str | os.PathLike):
        return {"path": _absolute(workflow)}
    else:
        documents = [workflow] if isinstance(workflow, Mapping) else workflow
        text = "\n---\n".join(as_json(each, indent=1, ensure_ascii=False) for each in documents)
    return {"path": _absolute("<workflow>"), "text": text}


def _check_names(options: Mapping[str, object], known: Any) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"There is no option {min(unknown)}; there are {', '.join(known.__annotations__)}.")


class Client(Faults):
    """Runs workflows on the server at `url`, or else on a cluster of the kubeconfig.

    With no arguments it goes by PULLCORD_URL and PULLCORD_TOKEN, as the command does. Its runs are aborted
    and cleaned up when it is closed, and when the interpreter ends or is killed.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        namespace: str | None = None,
        context: str | None = None,
        kubeconfig: File | None = None,
        sandbox: bool | Literal["real", "simulated"] = False,
        cleanup_timeout: float = 300,
    ) -> None:
        self.url = url or os.environ.get("PULLCORD_URL") or None
        self.namespace = namespace
        if self.url and (context or kubeconfig or sandbox):
            raise Refused("With a URL, or with PULLCORD_URL set, the server decides which cluster is used.")
        if sandbox and (context or kubeconfig):
            raise Refused("Give either sandbox, or a context or kubeconfig.")
        if token and not self.url:
            raise Refused("A token is for a server: give its URL too.")
        settings = {"PULLCORD_URL": self.url, "PULLCORD_TOKEN": token, "KUBECONFIG": kubeconfig}
        self._attendant = Attendant(
            {"context": context, "sandbox": sandbox, "cleanup_timeout": cleanup_timeout},
            {name: os.fspath(value) for name, value in settings.items() if value},
        )
        self._handles: list[Handle] = []  # only a part needs them: the attendant knows all
        self._is_a_part = False

    def within(self, namespace: str | None) -> Self:
        """A client for another namespace, which costs nothing. Closing it ends only its own runs."""
        part = copy.copy(self)
        part.namespace, part._handles, part._is_a_part = namespace, [], True
        return part

    def close(self) -> None:
        """Aborts the runs that are still going, and waits for their cleanup."""
        if not self._is_a_part:
            self._attendant.close()
        handles, self._handles = self._handles, []
        with ExitStack() as stack:
            for handle in handles:
                stack.push(handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Runs

    def _start(self, order: Json, detach: bool = False) -> Handle:
        __tracebackhide__ = True
        # An interruption may come between the run's creation and the news of it.
        ticket = os.urandom(16).hex()
        try:
            run = self._attendant.ask("start", ticket=ticket, order=order, detach=detach)
        except BaseException as error:
            if not isinstance(error, Error) and (run := self._attendant.ask("withdraw", ticket=ticket)):
                Handle(self._attendant, run)._stop(error)
            raise
        handle = Handle(self._attendant, run)
        if not detach and self._is_a_part:
            self._handles.append(handle)
        return handle

    def _order(self, options: Mapping[str, object], **fields: object) -> Json:
        return {**fields, **options, "namespace": options.get("namespace") or self.namespace}

    def start(self, workflow: Workflow, *, detach: bool = False, **options: Unpack[_RunOptions]) -> Handle:
        """Starts a run of a path, a text or a dict. With `detach`, it goes on at the server without us."""
        __tracebackhide__ = True
        _check_names(options, _RunOptions)
        if detach and not self.url:
            raise Refused("detach needs a server: start `pullcord serve`, and give its URL.")
        order = self._order(options, **_source(workflow)) | {"baseline": _baseline(options.get("baseline"))}
        return self._start(order, detach)

    def run(self, workflow: Workflow, **options: Unpack[_RunOptions]) -> Run:
        """Runs it to its end, whatever that is. Ctrl-C aborts it, and is raised after the cleanup."""
        __tracebackhide__ = True
        handle = self.start(workflow, **options)
        try:
            return handle.wait()
        except BaseException as error:
            handle._stop(error)
            raise

    def plan(self, workflow: Workflow, **options: Unpack[_PlanOptions]) -> Plan:
        """What a run would create, change and hit, and what is missing. Nothing is changed."""
        __tracebackhide__ = True
        _check_names(options, _PlanOptions)
        return Plan._of(self._attendant.ask("plan", order=self._order(options, **_source(workflow))))

    def explore(
        self, manifests: File | Sequence[File] = (), **options: Unpack[_ExploreOptions]
    ) -> Exploration:
        """Finds out how an application fails: a copy of `manifests`, or what runs in the namespace `live`."""
        __tracebackhide__ = True
        _check_names(options, _ExploreOptions)
        paths, live = list(map(_absolute, _listed(manifests))), options.get("live")
        if bool(paths) == bool(live) or (live and options.get("namespace")):
            raise Refused(
                "Give either manifests, to explore a copy, or live, a namespace to break things in."
            )
        if bool(options.get("url")) == bool(options.get("script")):
            raise Refused("Give either url or script: the requests that your users make.")
        fields = {name: value for name, value in options.items() if name in ("rate", "slo", "budget", "fix")}
        fields["urls"], fields["skip"] = _listed(options.get("url", ())), _listed(options.get("skip", ()))
        fields["namespace"] = live or options.get("namespace") or self.namespace
        fields["baseline"] = _baseline(options.get("baseline"))
        files = {
            "paths": paths,
            "script": _absolute(options.get("script")),
            "out": _absolute(options.get("out")),
        }
        ticket = os.urandom(16).hex()
        try:
            return Exploration._of(self._attendant.ask("explore", ticket=ticket, fields=fields, **files))
        except BaseException as error:
            if not isinstance(error, Error) and (started := self._attendant.ask("withdraw", ticket=ticket)):
                reason = f"its Python caller met {type(error).__name__}"
                if not self._attendant.ask("stop_exploring", exploration=started["id"], reason=reason):
                    error.add_note(f"The cleanup is not over. `pullcord abort {started['id']}` takes it up.")
            raise

    def attach(self, run_id: str) -> Handle:
        """To any run, by its id or enough of its start."""
        return Handle(self._attendant, self._attendant.ask("find", run=run_id))

    def request(
        self, method: str, path: str, body: Mapping[str, Any] | None = None, **query: object
    ) -> dict[str, Any]:
        """Any route of the REST API, such as `runs` or `queues`, also without a server."""
        return dict(self._attendant.ask("call", method=method, path=path, body=body, query=query))

    # Blocks

    def _block(self, name: str | None, options: Mapping[str, object], **fields: object) -> Block:
        order = self._order(options, is_block=True, **fields)
        return Block(lambda: self._start(order), name)

    def _fault(self, kind: str, selector: str, common: Mapping[str, object], **own: object) -> Block:
        given = {**own, **common}
        held = {name: given.pop(name) for name in Held.__annotations__ if name in given}
        return self._block(kind, held, fault={"kind": kind, "selector": selector, "given": given})

    def hold(self, step: Mapping[str, Any], **options: Unpack[Held]) -> Block:
        """Any step that can run in the background: a fault of Chaos Mesh or of a plug-in, or a check."""
        _check_names(options, Held)
        step = {"name": "step", **step}
        return self._block(step["name"], options, step=step, path=_absolute("<step>"))

    def load(
        self,
        url: str | None = None,
        *,
        rate: float | None = None,
        slo: Mapping[str, object] | None = None,
        namespace: str | None = None,
        at_most: str = "1h",
        **fields: object,
    ) -> Block:
        """Sends requests from inside the cluster. `fields` are the other fields of a Load step's `load`."""
        body = {}
        for name, value in {"url": url, "rate": rate, "slo": slo, **fields}.items():
            first, *rest = name.split("_")
            if value is not None:
                body[first + "".join(map(str.capitalize, rest))] = value
        step = {"name": "load", "templateType": "Load", "load": body}
        return self.hold(step, namespace=namespace or "", at_most=at_most)

    def apply(
        self,
        manifests: Workflow,
        *,
        ephemeral_namespace: bool = False,
        params: Mapping[str, object] | None = None,
        namespace: str | None = None,
        at_most: str = "24h",
    ) -> Block:
        """Deploys what `run` takes. The block begins when all is ready, and its objects go at the end."""
        options = {"namespace": namespace, "at_most": at_most, "params": params or {}}
        return self._block(None, options, ephemeral_namespace=ephemeral_namespace, **_source(manifests))


@cache
def _client_for(settings: frozenset[tuple[str, str]]) -> Client:
    return Client()


def _usual() -> Client:
    """Another one whenever the settings have changed, so that no run goes to a cluster that was left."""
    return _client_for(frozenset(each for each in os.environ.items() if each[0].startswith(_SETTINGS)))


def run(workflow: Workflow, **options: Unpack[_RunOptions]) -> Run:
    """Runs a path, a text or a dict to its end: on the kubeconfig's cluster, or at PULLCORD_URL."""
    __tracebackhide__ = True
    return _usual().run(workflow, **options)


def start(workflow: Workflow, *, detach: bool = False, **options: Unpack[_RunOptions]) -> Handle:
    """As `run`, but it returns at once."""
    __tracebackhide__ = True
    return _usual().start(workflow, detach=detach, **options)


def plan(workflow: Workflow, **options: Unpack[_PlanOptions]) -> Plan:
    """What a run would create, change and hit, and what is missing. Nothing is changed."""
    __tracebackhide__ = True
    return _usual().plan(workflow, **options)


def explore(manifests: File | Sequence[File] = (), **options: Unpack[_ExploreOptions]) -> Exploration:
    """Finds out how an application fails: a copy of `manifests`, or what runs in the namespace `live`."""
    __tracebackhide__ = True
    return _usual().explore(manifests, **options)

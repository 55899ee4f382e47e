from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pullcord._results import Run


class Error(Exception):
    """The base of all that pullcord raises."""


class Refused(Error):
    """The workflow or an argument is wrong, or it is not allowed. Nothing was changed."""

    def __init__(self, message: str, missing_rules: str = "") -> None:
        super().__init__(message)
        self.missing_rules = missing_rules
        """The permissions that are lacking in the cluster, as YAML for `kubectl apply`."""


class NotFound(Error, LookupError):
    """There is no such run, step or artifact."""


class Unreachable(Error):
    """The cluster, the server or pullcord's own process does not answer."""


class StillRunning(Error, TimeoutError):
    """The time given to `wait` is up. The run goes on."""


class RunFailed(Error):
    """What a `with` block asked for could not be put in place, did not last, or missed its limits."""

    def __init__(self, run: "Run", headline: str) -> None:
        super().__init__(run, headline)
        self.run = run

    def __str__(self) -> str:
        return f"{self.args[1]}\n{self.run.explain()}"


class CleanupIncomplete(RunFailed):
    """The cluster has not confirmed that all of a `with` block's changes are gone."""


class RunWarning(UserWarning):
    """A doubt that did not fail a `with` block, such as a fault that was not seen to do anything."""

"""Refusals, in words for the person who asked."""


class Refusal(Exception):
    def __init__(self, message: str, missing_rules: str = "") -> None:
        super().__init__(message)
        self.missing_rules = missing_rules  # in the cluster, as YAML for `kubectl apply`


class Missing(Refusal):
    pass


class BadRequest(Refusal):
    pass


class WrongState(Refusal):
    pass


class CannotRunHere(Refusal):
    """The file is valid, but this release or this cluster cannot run it."""


class StoreFailed(Refusal):
    """The place where artifacts are kept cannot be used."""


class NotAllowed(Refusal):
    """The one who asked lacks the role for it."""


class NotSignedIn(Refusal):
    pass


class TooManyAttempts(Refusal):
    def __init__(self, message: str, retry_after_seconds: int) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class AtCapacity(Refusal):
    retry_after_seconds = 10

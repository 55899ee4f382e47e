"""Refusals, in words for the person who asked."""


class Refusal(Exception):
    pass


class Missing(Refusal):
    pass


class BadRequest(Refusal):
    pass


class WrongState(Refusal):
    pass


class CannotRunHere(Refusal):
    """The file is valid, but this release or this cluster cannot run it."""

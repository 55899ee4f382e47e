"""The kinds of probe that a StatusCheck can send."""

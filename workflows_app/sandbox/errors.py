class SandboxError(Exception):
    """The sandbox cannot do what was asked. The message says why, and what to do about it."""

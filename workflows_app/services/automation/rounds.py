import threading


def start(stop: threading.Event) -> None:
    """Starts the rounds in this process."""

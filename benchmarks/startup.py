"""How much longer than `python -c pass` the commands take that need no cluster."""

import subprocess
import sys

from benchmarks._figures import excess, rounds, show, timed

TARGETS = {"--help": 0.2, "lint examples/web-and-client.yaml": 0.5}


def seconds_of(*arguments):
    seconds = []
    for _ in [None, *rounds(10)]:
        with timed(seconds):
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return seconds[1:]  # the first may have compiled the source


def main():
    bare = seconds_of("-c", "pass")
    for command, target in TARGETS.items():
        more = excess(seconds_of("-m", "workflows_app", *command.split()), bare)
        show(f"pullcord {command}", more, "s more", at_most=target)


if __name__ == "__main__":
    main()

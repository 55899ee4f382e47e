"""Each question comes as a socket, over a lifeline whose end means that the caller has gone."""

import json
import os
import signal
import socket
import sys
import threading
from contextlib import suppress

from workflows_app.attendant.answers import Answers
from workflows_app.cli import plugins
from workflows_app.cli.client import NotThere
from workflows_app.cli.exits import Exit
from workflows_app.cli.main import explain, trim_start_up
from workflows_app.core.kube.objects import Json


def _reply(answers: Answers, what: str, arguments: Json) -> Json:
    try:
        return {"answer": getattr(answers, what)(**arguments)}
    except Exception as error:
        failure = explain(error)
        kind = "refused" if failure.code is Exit.INVALID else "unreachable"
        return {
            "error": "missing" if isinstance(failure, NotThere) else kind,
            "message": str(failure),
            "missingRules": failure.missing_rules,
        }


def _answer(answers: Answers, descriptor: int) -> None:
    # An interrupted caller leaves half a question, or does not wait for the answer.
    with socket.socket(fileno=descriptor) as line, suppress(ConnectionError, json.JSONDecodeError):
        with line.makefile("rb") as reader:
            question = json.load(reader)
        line.sendall(json.dumps(_reply(answers, *question)).encode())


def main() -> None:
    lifeline = socket.socket(fileno=int(sys.argv[1]))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: lifeline.shutdown(socket.SHUT_RD))
    trim_start_up()
    plugins.load()
    answers = Answers(**json.loads(sys.argv[2]))
    try:
        while descriptors := socket.recv_fds(lifeline, 1, 1)[1]:
            threading.Thread(target=_answer, args=(answers, descriptors[0]), daemon=True).start()
    finally:
        answers.leave()
    # Worker threads have nothing to save: all they do is in the database first.
    os._exit(0)


main()

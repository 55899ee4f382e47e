"""`pullcord worker`, rigged to fail at chosen moments.

crash FILE   is killed once at each point of each kind of effect and each stage, and starts again
freeze       stops just before it first creates an object, until it is sent SIGCONT
"""

import gc
import os
import signal
import sys
from pathlib import Path

from django.db import connection, transaction

from workflows_app.cli import startup
from workflows_app.cli.main import main


def crash_everywhere(record):
    from workflows_app.services import perform, reconcile
    from workflows_app.services.effects.context import Again

    carry_out, commit, passed = perform._carry_out, reconcile.commit, set(record.read_text().splitlines())

    def crash_once(point):
        if point not in passed:
            with record.open("a") as points:
                points.write(f"{point}\n")
            os.kill(os.getpid(), signal.SIGKILL)

    def carry_out_or_crash(context):
        crash_once(f"before {context.row.kind}")
        ending = carry_out(context)
        crash_once(f"{'amid' if isinstance(ending, Again) else 'after'} {context.row.kind}")
        return ending

    def commit_or_crash(run, before, decision, stored):
        transaction.on_commit(lambda: crash_once(f"after deciding on {decision.run.stage}"))
        commit(run, before, decision, stored)
        crash_once(f"before deciding on {decision.run.stage}")

    perform._carry_out, reconcile.commit = carry_out_or_crash, commit_or_crash


def freeze_before_creating():
    from workflows_app.services.keeper import dispatch

    create = dispatch.create

    def create_late(*arguments):
        print("Frozen.", flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
        return create(*arguments)

    dispatch.create = create_late


def fork_again_after_each_crash():
    """Only the children return. A fork spares each of some sixty workers its imports."""
    import kubernetes.client.api_client  # noqa: F401

    import workflows_app.tasks.workers  # noqa: F401
    from workflows_app.services.effects.registry import load_all

    load_all()
    connection.close()
    gc.freeze()
    while child := os.fork():
        signal.signal(signal.SIGTERM, lambda *_, child=child: (os.kill(child, signal.SIGKILL), os._exit(0)))
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
            sys.exit("The worker ended by itself.")


if __name__ == "__main__":
    startup.open_database()
    if sys.argv[1] == "crash":
        fork_again_after_each_crash()
        crash_everywhere(Path(sys.argv[2]))
    else:
        freeze_before_creating()
    sys.argv[1:] = ["worker"]
    main()

"""Names that databases and annotations hold. Runs in flight need every one: add to these, never remove."""

from typing import get_args

import django
import pytest

from tests.support.access import inside
from workflows_app.core.base.records import Stored

NAMES = {
    "effects": """
        ApplyObjects AwaitLocks AwaitRecovery AwaitStanding CatchLateArrivals CheckFault ChoosePods Clean
        Collect CreateNamespace DeleteObjects DrawTargets Fetch Inject JoinQueue Look MakeCall PatchObjects
        ProbePods Prune ReadOutputs RemovePods ReturnQuota Revert StopJobs Survey
        ReadLoad StartLoad KeepArtifacts MountArtifacts""",
    "undo records": "Deletion Eviction FaultRecord KillContainers RestoreFields UndoCall Watchdog",
    "memories": """
        Attempts Calls Coverage Firings Injection Launched Notes Progress Roster Samples Streaks Surveyed
        LoadCourse Muster Sender Tally Turn ArtifactErrands""",
    "signals": "answer delay loss outcome sighting",
    "injectors": "container-kill delegated disk dns http network node pod-failure pod-kill stress workload "
    "observe",
    "reasons": """
        BadKubeconfig CommandInterrupted Conflict EvictionRefused Expired Forbidden Invalid NotFound
        UnansweredUpgrade Unavailable UnknownKind Unseen""",
}


def descendants(base):
    return [each for child in base.__subclasses__() for each in (child, *descendants(child))]


def declared():
    from workflows_app.cluster.errors import ClusterError
    from workflows_app.core.model.effects import Effect
    from workflows_app.core.model.signals import Signal
    from workflows_app.services.effects import load_all
    from workflows_app.services.faults.injectors.registry import INJECTORS
    from workflows_app.services.handlers.registry import HANDLERS, UNDOERS

    load_all()
    named = [each for each in descendants(Stored) if each.stored_as]
    return {
        "effects": list(HANDLERS),
        "undo records": list(UNDOERS),
        "memories": [each.stored_as for each in named if not issubclass(each, Effect)],
        "signals": [each.model_fields["signal"].default for each in get_args(Signal)],
        "injectors": list(INJECTORS),
        "reasons": [each.reason for each in descendants(ClusterError)],
        "all": [each.stored_as for each in named],
    }


def test_no_name_has_gone_and_none_is_used_twice(tmp_path):
    present = inside({"PULLCORD_HOME": str(tmp_path)}, "-m", "tests.test_stored_names")

    gone = {group: set(names.split()) - set(present[group]) for group, names in NAMES.items()}
    assert gone == {group: set() for group in NAMES}
    assert len(present["all"]) == len(set(present["all"]))


def test_a_name_is_neither_derived_nor_inherited():
    from workflows_app.core.model.effects import Collect

    with pytest.raises(TypeError, match="stored_as"):

        class Nameless(Collect):
            pass


if __name__ == "__main__":
    import json

    django.setup()
    print(json.dumps(declared()))

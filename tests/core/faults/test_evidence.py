"""How what was measured becomes a step's evidence and verdict."""

import pytest

from tests.core.engine.test_coverage import POD, Slowed
from tests.faults.scene import network
from tests.support.workflows import workflow
from workflows_app.core.faults.evidence import counts_in


class Measured(Slowed):
    """The measures at the fault's end give `answers` in turn; None is silence, and so is a name."""

    def __init__(self, source, answers):
        super().__init__(source)
        self.answers = list(answers)

    def _perform(self, request):
        if request.effect.stored_as == "CheckFault" and self["fault"].control.ending:
            assert request.effect.measures
            count = self.answers.pop(0)
            silent = {"unmeasured": [count or "test/web"]}
            found = {"evidence": {"1": {"hits": count}}} if isinstance(count, int) else silent
            self.reply(request, {"live": {"targets": [POD]}, **found})
        else:
            super()._perform(request)


@pytest.mark.parametrize(
    ("answers", "required", "verdict", "evidence"),
    [
        ([7], True, ("Completed", []), {"hits": 7}),
        ([0], False, ("Completed", ["NoEffect"]), {"hits": 0}),
        ([0], True, ("NoEffect", []), {"hits": 0}),
        ([None, None, 7], True, ("Completed", []), {"hits": 7}),
        ([None, None, None], False, ("Completed", ["NoEffect"]), {}),
        ([None, None, None], True, ("NoEffect", []), {}),
    ],
)
def test_the_last_measure_decides(answers, required, verdict, evidence):
    fault = network("partition", "web", fields={"deadline": "5s"}, requireEffect=required)
    run = Measured(workflow(fault), answers).finish()

    assert (run.verdict, run["fault"].results["evidence"], run.answers) == (verdict, evidence, [])


@pytest.mark.parametrize(("silent", "is_named"), [(["test/a", "test/b"], False), (["test/a"] * 3, True)])
def test_a_pod_has_given_its_last_counts_once_it_has_answered(silent, is_named):
    run = Measured(workflow(network("partition", "web", fields={"deadline": "5s"})), silent).finish()

    assert ("did not give its last counts" in run["fault"].message, run.answers) == (is_named, [])


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("evidence hits 3\nevidence hits 4\nevidence cpuSeconds 0.25\n", {"hits": 7, "cpuSeconds": 0.25}),
        ("its lease ran out\nevidence hits 0", {"hits": 0}),
        ("evidence hits nan\nevidence hits -1\nevidence a.b 1\nno evidence hits 1", {}),
    ],
)
def test_counts_are_read_from_among_other_lines(text, counts):
    assert counts_in(text) == counts

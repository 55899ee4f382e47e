import pytest

from workflows_app.core.jobs.verdicts import judge


@pytest.mark.parametrize(
    ("jobs", "tolerated", "phase", "reason"),
    [
        ({"failed": 1, "running": 3}, 0, "Failed", "AtLeastOneJobHasFailed"),
        ({"failed": 4}, 0, "Failed", "AtLeastOneJobHasFailed"),
        ({"failed": 2, "pending": 2}, 1, "Failed", "TooManyJobsHaveFailed"),
        ({"failed": 4}, 4, "Failed", "TooManyJobsHaveFailed"),
        ({"failed": 4}, 9, "Failed", "TooManyJobsHaveFailed"),
        ({"successful": 4}, 1, "Succeeded", "AllJobsAreSuccessful"),
        ({"successful": 2, "failed": 2}, 2, "Succeeded", "JobSuccessfulDespiteErrors"),
        ({"running": 4}, 0, "Running", "AtLeastOneJobIsRunning"),
        ({"running": 1, "successful": 2, "failed": 1}, 1, "Running", "AtLeastOneJobIsRunning"),
        ({"pending": 4}, 0, "Pending", "AtLeastOneJobIsNotScheduled"),
        ({}, 0, "Pending", "AtLeastOneJobIsNotScheduled"),
        ({"running": 1, "pending": 3}, 0, "Running", "AtLeastOneJobIsNotScheduled"),
        ({"successful": 3}, 0, "Running", "AtLeastOneJobIsNotScheduled"),
        ({"successful": 4, "stopped": 2}, 0, "Succeeded", "AllJobsAreSuccessful"),
    ],
)
def test_the_result_of_four_jobs(jobs, tolerated, phase, reason):
    assert judge(jobs, 4, tolerated)[:2] == (phase, reason)


def test_no_jobs_is_skipped():
    assert judge({}, 0, 0).phase == "Skipped"

"""What Group and QueueJob have in common."""

from workflows_app.core.jobs.job_set import JobSet
from workflows_app.core.jobs.workload import Workload
from workflows_app.core.model.effects import Effect
from workflows_app.core.model.state import Phase
from workflows_app.core.steps.step import Step
from workflows_app.core.steps.template import COMMON_NAMES, EACH_METRIC, Nature, Presentation, Template


class ManyJobs(Template):
    nature = Nature.WORK
    presentation = Presentation("M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z", has_many_jobs=True)
    own_names = COMMON_NAMES | {
        "statistics": {
            EACH_METRIC: {name: {} for name in ("minimum", "median", "p95", "maximum", "sum", "count")}
        }
    }

    def job_set(self, step: Step) -> JobSet:
        return JobSet(step, self.metrics)

    def establish_at(self, step: Step, enough: int) -> None:
        begun = sum(step.node.jobs[name] for name in ("running", "successful", "failed"))
        if begun >= enough and self.job_set(step).progress.started:
            step.establish()

    def poll(self, step: Step) -> Effect | None:
        return self.job_set(step).poll()

    def last_look(self, step: Step) -> Effect | None:
        return Workload(step).poll()  # the job set's own poll trusts a watch that it has heard from

    def end(self, step: Step) -> None:
        if self.job_set(step).progress.started:
            step.conclude(Phase.STOPPED, "EndedAsPlanned")
        else:
            super().end(step)

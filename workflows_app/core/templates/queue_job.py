from collections.abc import Iterator

from workflows_app.core.expressions import has_placeholders
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.model.effects import ApplyObjects, Effect
from workflows_app.core.model.signals import Outcome, Sighting
from workflows_app.core.queues.body import QueueJobBody
from workflows_app.core.queues.gang import Gang
from workflows_app.core.queues.turn import Queued
from workflows_app.core.queues.workload_gang import WorkloadGang
from workflows_app.core.schema.intents import OWNING, Intent
from workflows_app.core.steps.step import Step
from workflows_app.core.templates.apply import claims_of
from workflows_app.core.templates.many_jobs import ManyJobs


class QueueJob(ManyJobs):
    """Runs pods or workloads that are admitted all together or not at all."""

    queue_job: QueueJobBody

    def needs_end(self) -> bool:
        workloads = self.queue_job.workloads
        may_finish = any(each.finishes or has_placeholders(each.manifest["kind"]) for each in workloads)
        return bool(workloads) and not may_finish and self.deadline is None

    def foreseen_effects(self, namespace: str) -> Iterator[Effect]:
        pods = [
            {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": {key: dig(each.template, "metadata", key) for key in ("labels", "annotations")},
                "spec": each.template["spec"],
            }
            for each in self.queue_job.pod_sets
        ]
        workloads = [each.manifest for each in self.queue_job.workloads]
        yield ApplyObjects(manifests=pods + workloads, namespace=namespace, as_jobs=True)

    @classmethod
    def intents_as_written(cls, source: Json, namespace: str) -> Iterator[Intent]:
        if dig(source, "queueJob", "workloads"):
            # To try their pods by a dry run, and to count them.
            yield Intent(
                "create", "v1", "Pod", namespace, requests=("create", "patch", "list"), is_shown=False
            )
        else:
            yield Intent("create", "v1", "Pod", namespace, requests=OWNING)

    def intents(self, namespace: str) -> Iterator[Intent]:
        for workload in self.queue_job.workloads:
            ref, detail = ObjectRef.of(workload.manifest), f"once queue {self.queue_job.queue} admits it"
            yield Intent("create", ref.api_version, ref.kind, namespace, ref.name, OWNING, detail)
            yield from claims_of(workload.manifest, namespace, "run")

    def manifests(self, namespace: str, label: str) -> list[Json]:
        pods = [{"apiVersion": "v1", "kind": "Pod", **each.template} for each in self.queue_job.pod_sets]
        return pods + [each.manifest for each in self.queue_job.workloads]

    def _gang(self, step: Step) -> Queued:
        return (WorkloadGang if self.queue_job.workloads else Gang)(step, self.queue_job, self.job_set(step))

    def poll(self, step: Step) -> Effect | None:
        return self._gang(step).poll()

    def start(self, step: Step) -> None:
        self._gang(step).start()

    def on_outcome(self, step: Step, outcome: Outcome) -> None:
        gang = self._gang(step)
        gang.on_outcome(outcome)
        gang.advance()

    def on_sighting(self, step: Step, sighting: Sighting) -> None:
        gang = self._gang(step)
        gang.on_sighting(sighting)
        gang.advance()

    def on_timer(self, step: Step, name: str) -> None:
        gang = self._gang(step)
        gang.on_timer(name)
        gang.advance()

    def end(self, step: Step) -> None:
        if step.node.control.established:
            super().end(step)
        else:
            step.fail("NeverStarted", f"Its time was up before all its pods ran. {step.node.message}")

    def wind_down(self, step: Step) -> None:
        gang = self._gang(step)
        gang.stop()
        gang.advance()

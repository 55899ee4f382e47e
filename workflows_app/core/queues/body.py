"""The fields of a QueueJob."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from workflows_app.core.jobs.verdicts import JobTolerance
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.queues.admission import DEFAULT_QUEUE
from workflows_app.core.queues.workloads import QueuedWorkload, judged_once_rendered
from workflows_app.core.schema.fields import Duration, KubernetesJson, Name, Schema

_MOST_WORKLOADS, _MOST_GROWTHS = 100, 20


class PodSet(Schema):
    name: Name
    replicas: int = Field(1, ge=0)
    template: KubernetesJson
    """A pod template: `metadata` and `spec`."""

    @field_validator("name")
    @classmethod
    def _fits_a_label(cls, name: str) -> str:
        if len(name) > 63:
            raise ValueError("a pod set's name becomes a label, so it may have at most 63 characters")
        return name

    @field_validator("template")
    @classmethod
    def _is_a_pod(cls, template: Json) -> Json:
        if not dig(template, "spec", "containers"):
            raise ValueError("a pod template needs spec.containers")
        return template


class Requeue(Schema):
    after: Duration = Field(300.0, gt=0)
    """How long `minAvailable` pods have to come up."""
    factor: float = Field(2.0, ge=1, le=10)
    """What `after` is multiplied by each time."""
    cap: Duration | None = Field(None, gt=0)
    """The most that `after` grows to."""
    pause: Duration | None = None
    """Before it joins its queue again. By default it grows each time."""
    limit: int | None = Field(None, ge=0)
    """How often it may be queued again, preemptions aside. The next time it fails."""
    on_failure: bool = False
    """Also queue it again when a job fails."""

    def patience(self, setbacks: int) -> float:
        grown = self.after * self.factor ** min(setbacks, _MOST_GROWTHS)
        return min(grown, max(self.after, self.cap or grown))


class QueueJobBody(Schema):
    queue: Name = DEFAULT_QUEUE
    priority: int = Field(0, gt=-(2**31), lt=2**31)
    """Higher goes first."""
    pod_sets: list[PodSet] = Field(default_factory=list)
    """Pods that pullcord makes itself."""
    workloads: list[QueuedWorkload] = Field(default_factory=list, max_length=_MOST_WORKLOADS)
    """Objects whose controllers make the pods."""
    min_available: int | None = Field(None, ge=1)
    """How many pods must come up, or all is taken back and queued again. By default all of them."""
    requeue: Requeue = Field(default_factory=Requeue)
    tolerate: JobTolerance = Field(default_factory=JobTolerance)

    @model_validator(mode="after")
    def _is_one_job(self) -> Self:
        if bool(self.pod_sets) == bool(self.workloads):
            raise ValueError("give either podSets or workloads")
        names = [pod_set.name for pod_set in self.pod_sets]
        if len(set(names)) < len(names):
            raise ValueError(f"two pod sets are named {max(names, key=names.count)}")
        refs = [ObjectRef.of(workload.manifest) for workload in self.workloads]
        identities = [ref.identity for ref in refs]
        if repeated := [ref for ref in refs if identities.count(ref.identity) > 1]:
            raise ValueError(f"{repeated[0]} is listed twice")
        with judged_once_rendered([workload.model_dump() for workload in self.workloads]):
            self.pods_needed()
        return self

    @property
    def counts_pods(self) -> bool:
        """Otherwise it is enough that each pod finds a node."""
        return bool(self.workloads or self.min_available or "after" in self.requeue.model_fields_set)

    def pods_needed(self) -> int:
        """Raises ValueError if there can never be as many."""
        sources = [source for workload in self.workloads for source in workload.sources()]
        if self.workloads and not any(source.replicas for source in sources):
            raise ValueError("its workloads make no pods that pullcord knows of; give them podSets")
        # Only a template can carry the labels by which pods are found.
        visible = self.size + sum(source.replicas for source in sources if source.path is not None)
        if (self.min_available or 0) > visible:
            raise ValueError(f"minAvailable is {self.min_available}, but its templates give {visible} pods")
        return self.min_available or visible

    @property
    def size(self) -> int:
        return sum(pod_set.replicas for pod_set in self.pod_sets)

    def pod_set_at(self, index: int) -> PodSet:
        """Pods are numbered through all the sets."""
        for pod_set in self.pod_sets:
            if (index := index - pod_set.replicas) < 0:
                return pod_set
        raise IndexError(index)

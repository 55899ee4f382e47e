"""Saves logs and Kubernetes events before their pods go."""

from collections import defaultdict
from contextlib import suppress

from workflows_app.cluster.concurrency import WIDTH, attempt_each
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.errors import ClusterError, Unavailable
from workflows_app.cluster.excerpt import Excerpt
from workflows_app.cluster.logs import read_log
from workflows_app.cluster.read import list_objects
from workflows_app.config.limits import LIMITS
from workflows_app.core.artifacts.helpers import HELPERS
from workflows_app.core.checkers import pods
from workflows_app.core.checkers.classifier import is_pod
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.kube.redaction import Redactor
from workflows_app.core.schema.targets import requiring, selector_text
from workflows_app.models import Log, ManagedResource
from workflows_app.services.handlers.context import Context
from workflows_app.services.store import resources
from workflows_app.services.store.transactions import writing

_EVENTS_PER_OBJECT = 50


def pods_of(cluster: Cluster, live: Json) -> list[Json]:
    if is_pod(live):
        return [live]
    namespace, labels = live["metadata"].get("namespace"), dig(live, "spec", "selector", "matchLabels")
    if not namespace or not (dig(live, "spec", "template") or dig(live, "metadata", "labels", marks.STEP)):
        return []
    if workload := dig(live, "metadata", "labels", marks.WORKLOAD):
        return list_objects(cluster, "v1", "Pod", namespace, labels=f"{marks.WORKLOAD}={workload}").items
    selector = selector_text(requiring(labels)) if isinstance(labels, dict) else ""
    found = []
    for pod in list_objects(cluster, "v1", "Pod", namespace, labels=selector).items:
        owner = marks.controller_of(pod) or {}
        through_replica_set = owner.get("name", "").rpartition("-")[0] == live["metadata"]["name"]
        if owner.get("uid") == live["metadata"]["uid"] or through_replica_set:
            found.append(pod)
    return found


def read_logs(cluster: Cluster, pod: Json) -> dict[str, bytes]:
    """By container, for those that have started. Only an absent cluster is an error."""
    logs, metadata = {}, pod["metadata"]
    for status in pods.container_statuses(pod):
        crashed = bool(dig(status, "lastState", "terminated"))
        is_waiting = "waiting" in (status.get("state") or {"waiting": {}})
        if (is_waiting and not crashed) or status["name"] in HELPERS:
            continue
        try:
            logs[status["name"]] = read_log(
                cluster,
                metadata["namespace"],
                metadata["name"],
                status["name"],
                limit_bytes=LIMITS.log_bytes,
                previous=is_waiting,
            )
        except Unavailable:
            raise
        except ClusterError:
            continue
    return logs


def log_rows(entry: ManagedResource, pod: Json, logs: dict[str, bytes], redactor: Redactor) -> list[Log]:
    return [
        Log(
            node=entry.node,
            namespace=entry.namespace,
            pod=pod["metadata"]["name"],
            container=container,
            text=redactor.text(content.decode(errors="replace")),
        )
        for container, content in logs.items()
    ]


def events_by_uid(cluster: Cluster, namespace: str, only: str | None) -> dict[str, list[Json]]:
    by_uid = defaultdict(list)
    with suppress(ClusterError):
        fields = f"involvedObject.uid={only}" if only else ""
        for event in list_objects(cluster, "v1", "Event", namespace, fields=fields).items:
            subject = event["involvedObject"]
            by_uid[subject.get("uid", "")].append(
                {
                    **{key: event.get(key) or "" for key in ("type", "reason", "message")},
                    "object": f"{subject.get('kind')} {subject.get('name')}",
                    "at": event.get("lastTimestamp") or event.get("eventTime"),
                }
            )
    return by_uid


def _as_stdout(content: bytes) -> str:
    excerpt = Excerpt(LIMITS.stdout_bytes)
    excerpt.add(content)
    return bytes(excerpt).decode(errors="replace").strip()


def save(
    context: Context, subjects: list[tuple[ManagedResource, Json]], with_events: bool, needed: bool = False
) -> dict[str, str]:
    """Gives each pod's `stdout` by name. Unless it is `needed`, a log that cannot be had holds nothing up."""
    cluster, outputs = context.cluster, {}
    events: dict[str, dict[str, list[Json]]] = {}
    only = subjects[0][1]["metadata"]["uid"] if len(subjects) == 1 and is_pod(subjects[0][1]) else None
    for namespace in {entry.namespace for entry, _ in subjects if with_events} - {""}:
        events[namespace] = events_by_uid(cluster, namespace, only)

    def gather(subject: tuple[ManagedResource, Json]) -> list[tuple[Json, dict[str, bytes]]]:
        entry, live = subject
        if entry.logs_saved and not needed:
            return [(live, {})]
        return [(pod, read_logs(cluster, pod)) for pod in pods_of(cluster, live)]

    for start in range(0, len(subjects), WIDTH):
        batch, rows = subjects[start : start + WIDTH], []
        for (entry, live), gathered in zip(batch, attempt_each(gather, batch), strict=True):
            if isinstance(gathered, Unavailable) and needed:
                raise gathered
            found = [] if isinstance(gathered, ClusterError) else gathered
            entry.logs_saved |= not isinstance(gathered, ClusterError)
            for pod, logs in found:
                rows += log_rows(entry, pod, logs, context.redactor)
                if (main := logs.get(pods.main_container(pod))) is not None:
                    outputs[pod["metadata"]["name"]] = _as_stdout(main)
            uids = {subject["metadata"]["uid"] for subject in [live, *(pod for pod, _ in found)]}
            seen = [event for uid in uids for event in events.get(entry.namespace, {}).get(uid, [])]
            latest = sorted(seen, key=lambda event: event["at"] or "")[-_EVENTS_PER_OBJECT:]
            entry.cluster_events = [*map(context.redactor.record, latest)] or entry.cluster_events
        with writing():
            resources.save_logs(context.run.id, rows)
            for entry, _ in batch:
                resources.update(entry, logs_saved=entry.logs_saved, cluster_events=entry.cluster_events)
    return outputs

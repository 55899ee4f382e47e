"""Reads an application from its namespace."""

import re
from contextlib import suppress

from workflows_app.cluster import capabilities
from workflows_app.cluster.concurrency import request_each
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.errors import Forbidden
from workflows_app.cluster.read import list_objects
from workflows_app.core.explore.survey import Survey, survey_of
from workflows_app.core.kube.objects import Json

_NEEDED = (("v1", "Pod"), ("v1", "Service"), ("apps/v1", "Deployment"))
_OPTIONAL = (("apps/v1", "StatefulSet"), ("apps/v1", "DaemonSet"))
_AT_FIRST = (("policy/v1", "PodDisruptionBudget"), ("v1", "ConfigMap"), ("v1", "Node"))
_SLEEPS_SINCE = 30


def _list(cluster: Cluster, kind: tuple[str, str], namespace: str) -> list[Json]:
    with suppress(*[Forbidden] * (kind not in _NEEDED)):
        return list_objects(cluster, *kind, "" if kind[1] == "Node" else namespace).items
    return []


def of_namespace(cluster: Cluster, namespace: str, is_first: bool = True) -> Survey:
    kinds = [*_NEEDED, *_OPTIONAL, *(_AT_FIRST if is_first else ())]
    lists = request_each(lambda kind: _list(cluster, kind, namespace), kinds)
    survey = survey_of(live for objects in lists for live in objects)
    if is_first:
        survey.can_sleep = (
            int(re.sub(r"\D", "", capabilities.version(cluster)["minor"]) or 0) >= _SLEEPS_SINCE
        )
    return survey


def of_manifests(cluster: Cluster, manifests: list[Json]) -> Survey:
    return survey_of([*manifests, *_list(cluster, ("v1", "Node"), "")])

"""Creating objects, and reading them."""

from workflows_app.cluster.errors import ClusterError, Forbidden
from workflows_app.cluster.lookup import described, find, read_many
from workflows_app.cluster.read import get
from workflows_app.core.checkers.classifier import is_pod
from workflows_app.core.checkers.registry import runs_once
from workflows_app.core.engine.tree import LAST_POLL
from workflows_app.core.kube import marks
from workflows_app.core.kube.objects import Json, ObjectRef, dig
from workflows_app.core.kube.pod_specs import naming_its_main_container
from workflows_app.core.model.effects import ApplyObjects, CreateNamespace, Look, Survey
from workflows_app.core.model.signals import Delay, Sighting
from workflows_app.core.steps.step import POLL
from workflows_app.models import ManagedResource
from workflows_app.services.handlers import pod_security
from workflows_app.services.handlers.context import Context
from workflows_app.services.handlers.endings import Again, EffectFailed
from workflows_app.services.handlers.registry import performs
from workflows_app.services.keeper import evidence, namespace_renewal
from workflows_app.services.keeper.apply import Dispatch
from workflows_app.services.keeper.causes import Causes

_POD_SECURITY = "pod-security.kubernetes.io/"


def _apply_jobs(context: Context, effect: ApplyObjects) -> Json:
    cluster, first = context.cluster, effect.manifests[0]
    if is_pod(first) or not pod_security.would_be_refused(cluster, first, effect.namespace):
        try:
            return Dispatch(context, effect).run()
        except EffectFailed as error:
            if not pod_security.asks_for_restricted(error):
                raise
    manifests = pod_security.fitted(cluster, effect.manifests, effect.namespace)
    return Dispatch(context, effect.model_copy(update={"manifests": manifests})).run()


@performs(ApplyObjects)
def apply_objects(context: Context, effect: ApplyObjects) -> Json:
    # A kept job runs again whenever its manifest changes, so it stays as it was written.
    if effect.keeping.keep == "run":
        effect.manifests = [
            naming_its_main_container(each) if effect.as_jobs or runs_once(each) else each
            for each in effect.manifests
        ]
    applied = _apply_jobs(context, effect) if effect.as_jobs else Dispatch(context, effect).run()
    context.sightings_follow = effect.as_jobs
    return applied


def _inherited_labels(context: Context) -> dict[str, str]:
    try:
        home = get(context.cluster, ObjectRef("v1", "Namespace", "", context.run.home_namespace))
    except Forbidden:
        return {}
    labels = dig(home, "metadata", "labels") or {}
    return {key: value for key, value in labels.items() if key.startswith(_POD_SECURITY)}


@performs(CreateNamespace)
def create_namespace(context: Context, effect: CreateNamespace) -> None:
    labels = {**_inherited_labels(context), marks.RUN: str(context.run.id)}
    manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": effect.name, "labels": labels}}
    Dispatch(context, ApplyObjects(manifests=[manifest], namespace=effect.name), ephemeral=True).run()
    namespace_renewal.renew(
        context.cluster, ManagedResource.objects.filter(tracker__run=context.run, name=effect.name)
    )
    try:
        # Until its controller has made the account, the namespace refuses pods.
        if get(context.cluster, ObjectRef("v1", "ServiceAccount", effect.name, "default")) is None:
            raise Again(min(2, 0.02 * context.row.claims))
    except Forbidden:
        return


@performs(Look)
def look(context: Context, effect: Look) -> None:
    found = read_many(context.cluster, [wanted.ref for wanted in effect.objects])
    causes = Causes(context.cluster)
    for wanted in effect.objects:
        live = found[wanted.ref]
        if isinstance(live, ClusterError):
            if not any(isinstance(signal, Delay) for signal in context.signals):
                context.signals.append(Delay(message=f"Waiting for the cluster: {live}"))
        elif live and live["metadata"]["uid"] == wanted.uid:
            if effect.with_pods and not is_pod(live):
                context.signals += [Sighting(object=pod) for pod in evidence.pods_of(context.cluster, live)]
            context.signals.append(Sighting(object=causes.added_to(described(context.cluster, live))))
        else:
            context.signals.append(Sighting(object=wanted.stub(), deleted=True))


@performs(Survey)
def survey(context: Context, effect: Survey) -> Json:
    objects, version = find(context.cluster, effect.target)
    shows_ready: dict[str, bool] = {}
    objects = [described(context.cluster, live, shows_ready) for live in objects]
    if context.row.tag in (POLL, LAST_POLL):  # not for a probe, which is timed
        objects = list(map(Causes(context.cluster).added_to, objects))
    return {"objects": objects, "version": version}

"""Once a second: keeps this process's claims alive, and picks up timers and whatever was lost."""

import threading
import time
from collections.abc import Callable
from functools import partial

from django.db.models import Min, Q

from workflows_app import config
from workflows_app.cluster.errors import ClusterError
from workflows_app.models import EffectRow, Presence, Run
from workflows_app.models.runs import CHAOS_MESH
from workflows_app.services import alarms, broker, halting, leases, mirror, namespace_renewal, runtime
from workflows_app.services.database import surviving_errors, writing
from workflows_app.services.perform import release_expired_claim
from workflows_app.services.presence import announce_presence

INTERVAL_SECONDS = 1.0


def withdraw_presence() -> None:
    """Whatever this process leaves unfinished is anyone's at once."""
    me = runtime.current()
    with surviving_errors("leaving"), writing():
        Presence.objects.filter(pk=me.id).delete()
        Run.objects.filter(owner=me.id).update(owner="")


def _renew_claims() -> None:
    for subject, token in leases.held():
        with writing():
            leases.renew(subject, token)


def _take_over_ownerless_runs() -> None:
    present = Presence.objects.filter(expires_at__gte=time.time()).values("pk")
    abandoned = Run.objects.filter(active=True).exclude(owner__in=("", CHAOS_MESH)).exclude(owner__in=present)
    with writing():
        abandoned.update(owner="")
        Presence.objects.filter(expires_at__lt=time.time()).delete()


def _resend_work() -> None:
    me, now = runtime.current(), time.time()
    horizon = now + alarms.HORIZON_SECONDS
    effects = EffectRow.objects.filter(me.drives("run__"))
    for effect_id, run_id in list(effects.filter(claimed_until__lt=now).values_list("pk", "run_id")):
        release_expired_claim(effect_id, run_id)
    runs = Run.objects.filter(
        me.drives(), Q(dirty=True) | Q(wake_at__lte=horizon), active=True, lease_until__lt=now
    )
    for run_id, dirty, wake_at, abort in runs.values_list("pk", "dirty", "wake_at", "abort"):
        alarms.set_alarm(
            0 if dirty else wake_at or 0, run_id, partial(broker.send_reconcile, run_id, bool(abort))
        )
    waiting = effects.filter(claimed_until=None, not_before__lte=horizon)
    for run_id, lane, due in waiting.values_list("run_id", "lane").annotate(Min("not_before")):
        alarms.set_alarm(due, (run_id, lane), partial(broker.send_perform, run_id, lane))


def _sweep_until(stop: threading.Event, chores: list[Callable[[], None]], interval: float) -> None:
    while True:
        for chore in chores:
            with surviving_errors("the sweep"):
                try:
                    chore()
                except ClusterError:
                    # Until the cluster has said once who it is, no run is known to be this process's.
                    break
        if stop.wait(interval):
            return


def start(stop: threading.Event) -> threading.Thread:
    chores = [_renew_claims, announce_presence, _resend_work, halting.enforce]
    if not runtime.current().one_shot:
        chores.insert(2, _take_over_ownerless_runs)
        mirror.start(stop)
    # Apart, since it waits for the cluster, and the claims must be renewed on time.
    renewal = (stop, [namespace_renewal.renew_those_of_live_runs], config.NAMESPACE_TTL_SECONDS / 5)
    threading.Thread(target=_sweep_until, args=renewal, name="namespace renewal", daemon=True).start()
    thread = threading.Thread(
        target=_sweep_until, args=(stop, chores, INTERVAL_SECONDS), name="sweep", daemon=True
    )
    thread.start()
    return thread

"""Which stored workflows run by themselves, and with whose roles."""

import time

from django.db.models import Q

from workflows_app.core.access.principal import Principal
from workflows_app.core.schema.timetable import next_slot
from workflows_app.core.schema.workflow import Cron
from workflows_app.models import CronSchedule, Revision, User
from workflows_app.services.access import tokens
from workflows_app.services.process.driver import Driver

SUBMITTER_SUFFIX = " (cron)"
STARTED_BY_A_SLOT = Q(submitted_by__endswith=SUBMITTER_SUFFIX, idempotency_key__isnull=False)


def of_workflow(namespace: str | None, name: str) -> CronSchedule | None:
    return CronSchedule.objects.filter(workflow__namespace=namespace, workflow__name=name).first()


def has_credentials(who: Principal) -> bool:
    """Whether a user or a token of this name has all these roles now, so that a token can be rotated."""
    holders = [*User.objects.filter(name=who.name, disabled=False), *tokens.listed().filter(name=who.name)]
    return any(all(each.principal.may(role, scope) for scope, role in who.roles.items()) for each in holders)


def terms_for(driver: Driver, cron: Cron | None, by: Principal) -> CronSchedule | None:
    """Not yet saved. It may ask the cluster who it is, so this comes before the transaction."""
    if cron is None:
        return None
    now = time.time()
    return CronSchedule(
        cron=cron.model_dump(mode="json", by_alias=True),
        principal=by.model_dump(mode="json"),
        revocable=has_credentials(by),
        cluster=driver.cluster_id,
        sandboxed=driver.sandboxed,
        next_at=next_slot(cron.schedule, now, now, cron.timezone),
    )


def replace(revision: Revision, schedule: CronSchedule | None) -> None:
    """Within a transaction. Unless the times have changed, the slots go on from where they were."""
    present = CronSchedule.objects.select_for_update().filter(workflow_id=revision.workflow_id)
    earlier = present.first()
    present.delete()
    if schedule is None:
        return
    if earlier and all(earlier.cron[name] == schedule.cron[name] for name in ("schedule", "timezone")):
        for name in ("pk", "next_at", "last_at", "claimed_until", "message"):
            setattr(schedule, name, getattr(earlier, name))
    schedule.workflow_id, schedule.revision = revision.workflow_id, revision
    schedule.save()

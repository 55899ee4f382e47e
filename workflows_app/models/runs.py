import uuid

from django.db import models

from workflows_app.core.access.principal import Principal
from workflows_app.core.checkers.classifier import no_jobs as no_jobs  # migrations name it here
from workflows_app.core.model.state import CleanupState, Phase, Stage
from workflows_app.models.sealing import SealedJSONField
from workflows_app.models.workflows import Revision

# The owner of a run that only shows what Chaos Mesh does, so that no process drives it.
CHAOS_MESH = "chaos-mesh"
_LIST_FILTERS = ("phase", "name", "namespace", "home_namespace")


class Run(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="runs")
    revision_number = models.PositiveIntegerField()
    name = models.CharField(max_length=253)
    namespace = models.CharField(max_length=63)
    home_namespace = models.CharField(max_length=63)  # where it was submitted, if it runs in one of its own
    shown_parameters = models.JSONField(default=dict)
    submitted_by = models.CharField(max_length=128)
    submitter_roles = models.JSONField(default=dict)
    baseline = models.JSONField(null=True)
    idempotency_key = models.CharField(max_length=64, null=True, unique=True)
    request_digest = models.CharField(max_length=64, null=True)  # of the request that brought that key
    cluster = models.CharField(max_length=128)
    simulated = models.BooleanField()
    sandboxed = models.BooleanField()
    seed = models.BigIntegerField()
    created_at = models.FloatField(db_index=True)

    # The fields of `core.engine.state.RunState`.
    phase = models.CharField(max_length=16, default=Phase.PENDING.value)
    reason = models.CharField(max_length=128, default="")
    message = models.TextField(default="")
    stage = models.CharField(max_length=16, default=Stage.NEW.value)
    started_at = models.FloatField(null=True)
    finished_at = models.FloatField(null=True)
    jobs = models.JSONField(default=no_jobs)
    cleanup_state = models.CharField(max_length=16, default=CleanupState.PENDING.value)
    control = SealedJSONField(default=dict)
    # The database's defaults are for the earlier release's processes, during a rolling upgrade.
    warnings = models.JSONField(default=list, db_default=[])
    strict = models.BooleanField(default=False, db_default=False)
    exploration = models.UUIDField(null=True, db_index=True)
    abort = models.JSONField(null=True)
    paused = models.BooleanField(default=False)
    forced = models.BooleanField(default=False)
    hold_released = models.BooleanField(default=False)

    cause = models.JSONField(null=True)  # a `CauseView`
    rerun_of = models.UUIDField(null=True)  # it may have been deleted since
    cleanup_remaining = models.PositiveIntegerField(default=0)
    cleanup_total = models.PositiveIntegerField(default=0)
    last_seq = models.BigIntegerField(default=0)
    updated_at = models.FloatField(db_index=True)

    # Reconciliation.
    active = models.BooleanField(default=True)
    owner = models.CharField(max_length=32, default="")  # the one-shot process that drives it, if any
    dirty = models.BooleanField(default=True)
    wake_at = models.FloatField(null=True)
    lease_token = models.BigIntegerField(default=0)
    lease_until = models.FloatField(default=0)
    orders = models.PositiveIntegerField(
        default=0
    )  # counts aborts and pauses, which void a decision under way
    lost_a_claim = models.BooleanField(default=False)

    class Meta:
        indexes = (
            # Django asks for `WHERE active`, which in SQLite only a partial index serves.
            models.Index(fields=("created_at",), condition=models.Q(active=True), name="active_runs"),
            *(models.Index(fields=(field, "created_at")) for field in _LIST_FILTERS),
        )

    @property
    def submitter(self) -> Principal:
        return Principal(name=self.submitted_by, roles=self.submitter_roles)

    @property
    def mirrored(self) -> bool:
        return self.owner == CHAOS_MESH


class Node(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="nodes", db_index=False)
    number = models.PositiveIntegerField()
    parent = models.PositiveIntegerField(null=True)
    path = models.TextField()
    template = models.CharField(max_length=300)
    phase = models.CharField(max_length=16)
    wake_at = models.FloatField(null=True)
    parked = models.BooleanField()
    state = SealedJSONField()  # a `core.engine.state.NodeState`; the columns above are there to find it by
    shown = models.JSONField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("run", "number"), name="one_node_per_number"),)
        indexes = (
            models.Index(fields=("run", "parent")),
            models.Index(fields=("run", "template")),
            models.Index(fields=("run", "wake_at")),
        )


class Job(models.Model):
    """The fields of `core.engine.state.JobState`."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="job_rows", db_index=False)
    node = models.PositiveIntegerField()
    key = models.TextField()
    api_version = models.TextField()
    kind = models.TextField()
    namespace = models.TextField()
    name = models.TextField()
    uid = models.CharField(max_length=64)
    job_class = models.CharField(max_length=16)
    reason = models.TextField()
    message = models.TextField()
    exit_code = models.IntegerField(null=True)
    stuck_since = models.FloatField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("run", "node", "key"), name="one_job_per_key"),)


class Event(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    seq = models.BigIntegerField()
    type = models.CharField(max_length=32)
    at = models.FloatField()
    data = models.JSONField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("run", "seq"), name="one_event_per_seq"),)


class Log(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="logs", db_index=False)
    node = models.PositiveIntegerField()
    namespace = models.CharField(max_length=63)
    pod = models.CharField(max_length=300)
    container = models.CharField(max_length=63)
    text = models.TextField()

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("run", "node", "namespace", "pod", "container"), name="one_log_each"
            ),
        )

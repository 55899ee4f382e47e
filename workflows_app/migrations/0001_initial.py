import django.db.models.deletion
import time
import uuid
import workflows_app.models.runs
import workflows_app.models.sealing
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.FloatField(db_index=True)),
                ("actor", models.CharField(db_index=True, max_length=128)),
                ("via", models.CharField(max_length=16)),
                ("address", models.CharField(default="", max_length=64)),
                ("action", models.CharField(max_length=200)),
                ("namespace", models.CharField(default="", max_length=63)),
                ("target", models.CharField(default="", max_length=300)),
                ("outcome", models.CharField(max_length=16)),
                ("status", models.PositiveSmallIntegerField(null=True)),
                ("detail", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="DeletedRun",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("home_namespace", models.CharField(max_length=63)),
                ("at", models.FloatField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("roles", models.JSONField()),
                ("broker_problem", models.TextField()),
                ("cluster_problem", models.TextField()),
                ("expires_at", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.UUIDField(default=uuid.uuid4)),
                ("key_fingerprint", models.CharField(max_length=64)),
                ("halt", models.JSONField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Presence",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("cluster", models.CharField(max_length=128)),
                ("serves_all", models.BooleanField()),
                ("expires_at", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="Queue",
            fields=[
                ("name", models.CharField(max_length=253, primary_key=True, serialize=False)),
                ("quota", models.JSONField()),
                ("preemption", models.BooleanField()),
                ("max_overtakes", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("digest", models.CharField(max_length=64)),
                ("spec", workflows_app.models.sealing.SealedJSONField()),
                ("parameters", workflows_app.models.sealing.SealedJSONField()),
                ("created_at", models.FloatField()),
                ("stored_at", models.FloatField(default=0)),
                ("removes", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="SignInAttempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name_digest", models.CharField(max_length=64)),
                ("address", models.CharField(max_length=64)),
                ("at", models.FloatField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=128)),
                ("roles", models.JSONField(default=dict)),
                ("created_at", models.FloatField()),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("is_link", models.BooleanField(default=False)),
                ("created_by", models.CharField(default="", max_length=128)),
                ("expires_at", models.FloatField(null=True)),
                ("used_at", models.FloatField(null=True)),
                ("revoked_at", models.FloatField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("roles", models.JSONField(default=dict)),
                ("created_at", models.FloatField()),
                ("name", models.CharField(max_length=128, unique=True)),
                ("password", models.CharField(default="", max_length=256)),
                ("subject", models.CharField(max_length=64, null=True, unique=True)),
                ("disabled", models.BooleanField(default=False)),
                ("generation", models.PositiveIntegerField(default=0)),
                ("signed_in_at", models.FloatField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("message_id", models.UUIDField(default=uuid.uuid4)),
                ("webhook", models.CharField(max_length=64)),
                ("event", models.CharField(max_length=32)),
                ("run", models.UUIDField()),
                ("node", models.PositiveIntegerField()),
                ("owner", models.CharField(max_length=32)),
                ("message", models.JSONField()),
                ("created_at", models.FloatField()),
                ("state", models.CharField(default="pending", max_length=16)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("due_at", models.FloatField(db_index=True, null=True)),
                ("result", models.TextField(default="")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("run", "node", "event", "webhook"), name="one_delivery_each"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("revision_number", models.PositiveIntegerField()),
                ("name", models.CharField(max_length=253)),
                ("namespace", models.CharField(max_length=63)),
                ("home_namespace", models.CharField(max_length=63)),
                ("shown_parameters", models.JSONField(default=dict)),
                ("submitted_by", models.CharField(max_length=128)),
                ("submitter_roles", models.JSONField(default=dict)),
                ("baseline", models.JSONField(null=True)),
                ("idempotency_key", models.CharField(max_length=64, null=True, unique=True)),
                ("cluster", models.CharField(max_length=128)),
                ("simulated", models.BooleanField()),
                ("sandboxed", models.BooleanField()),
                ("seed", models.BigIntegerField()),
                ("created_at", models.FloatField(db_index=True)),
                ("phase", models.CharField(default="Pending", max_length=16)),
                ("reason", models.CharField(default="", max_length=128)),
                ("message", models.TextField(default="")),
                ("stage", models.CharField(default="new", max_length=16)),
                ("started_at", models.FloatField(null=True)),
                ("finished_at", models.FloatField(null=True)),
                ("jobs", models.JSONField(default=workflows_app.models.runs.no_jobs)),
                ("cleanup_state", models.CharField(default="pending", max_length=16)),
                ("control", workflows_app.models.sealing.SealedJSONField(default=dict)),
                ("abort", models.JSONField(null=True)),
                ("paused", models.BooleanField(default=False)),
                ("forced", models.BooleanField(default=False)),
                ("hold_released", models.BooleanField(default=False)),
                ("cleanup_remaining", models.PositiveIntegerField(default=0)),
                ("cleanup_total", models.PositiveIntegerField(default=0)),
                ("last_seq", models.BigIntegerField(default=0)),
                ("updated_at", models.FloatField(db_index=True)),
                ("active", models.BooleanField(default=True)),
                ("owner", models.CharField(default="", max_length=32)),
                ("dirty", models.BooleanField(default=True)),
                ("wake_at", models.FloatField(null=True)),
                ("lease_token", models.BigIntegerField(default=0)),
                ("lease_until", models.FloatField(default=0)),
                ("orders", models.PositiveIntegerField(default=0)),
                ("lost_a_claim", models.BooleanField(default=False)),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="workflows_app.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ResourceTracker",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("cluster", models.CharField(max_length=128)),
                ("collected", models.BooleanField(default=False)),
                ("outdated", models.BooleanField(default=False)),
                (
                    "revision",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="trackers",
                        to="workflows_app.revision",
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tracker",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="QueueEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("node", models.PositiveIntegerField()),
                ("template", models.CharField(max_length=300)),
                ("asked_at", models.FloatField()),
                ("considered_at", models.FloatField(default=0)),
                ("ticket", models.CharField(max_length=63)),
                ("shapes", models.JSONField()),
                ("queue", models.CharField(max_length=253)),
                ("priority", models.IntegerField()),
                ("queued_at", models.FloatField()),
                ("state", models.CharField(max_length=16)),
                ("overtaken", models.PositiveIntegerField(default=0)),
                ("place", models.PositiveIntegerField(default=0)),
                ("reason", models.CharField(default="", max_length=64)),
                ("message", models.TextField(default="")),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="queue_entries",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Node",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("parent", models.PositiveIntegerField(null=True)),
                ("path", models.TextField()),
                ("template", models.CharField(max_length=300)),
                ("phase", models.CharField(max_length=16)),
                ("wake_at", models.FloatField(null=True)),
                ("parked", models.BooleanField()),
                ("state", workflows_app.models.sealing.SealedJSONField()),
                ("shown", models.JSONField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="nodes",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mirror",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.CharField(max_length=64, unique=True)),
                ("numbers", models.JSONField(default=dict)),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mirror",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ManagedResource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("node", models.PositiveIntegerField()),
                ("node_path", models.TextField()),
                ("api_version", models.TextField()),
                ("kind", models.TextField()),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                ("uid", models.CharField(default="", max_length=64)),
                ("outcome", models.CharField(default="pending", max_length=16)),
                ("message", models.TextField(default="")),
                ("identity", models.TextField(db_index=True)),
                ("runs_once", models.BooleanField(default=False)),
                ("ephemeral", models.BooleanField(default=False)),
                ("logs_saved", models.BooleanField(default=False)),
                ("cluster_events", models.JSONField(default=list)),
                ("deleting_since", models.FloatField(null=True)),
                ("mark", models.CharField(default="", max_length=64)),
                ("adoption", workflows_app.models.sealing.SealedJSONField(default=None)),
                ("history_of", models.CharField(default="", max_length=300)),
                ("applied_at", models.FloatField(default=0)),
                ("manifest", workflows_app.models.sealing.SealedJSONField(default=None)),
                ("ignore_fields", models.JSONField(default=list)),
                ("governs", models.BooleanField(default=False)),
                ("fingerprint", models.CharField(default="", max_length=64)),
                ("check_at", models.FloatField(default=0)),
                ("repairing_until", models.FloatField(default=0)),
                ("repaired_at", models.FloatField(default=0)),
                ("repairs_in_a_row", models.PositiveIntegerField(default=0)),
                (
                    "tracker",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="resources",
                        to="workflows_app.resourcetracker",
                    ),
                ),
                (
                    "applied_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Log",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("node", models.PositiveIntegerField()),
                ("namespace", models.CharField(max_length=63)),
                ("pod", models.CharField(max_length=300)),
                ("container", models.CharField(max_length=63)),
                ("text", models.TextField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="logs",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LockClaim",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=253)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lock_claims",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("node", models.PositiveIntegerField()),
                ("key", models.TextField()),
                ("api_version", models.TextField()),
                ("kind", models.TextField()),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                ("uid", models.CharField(max_length=64)),
                ("job_class", models.CharField(max_length=16)),
                ("reason", models.TextField()),
                ("message", models.TextField()),
                ("exit_code", models.IntegerField(null=True)),
                ("stuck_since", models.FloatField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="job_rows",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="InterestRow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("node", models.PositiveIntegerField()),
                ("api_version", models.TextField()),
                ("kind", models.TextField()),
                ("namespace", models.TextField()),
                ("key", models.TextField()),
                ("requirements", models.JSONField(default=list)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="interests",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FaultTarget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("node", models.PositiveIntegerField()),
                ("namespace", models.CharField(max_length=63)),
                ("uid", models.CharField(max_length=64)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="fault_targets",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.BigIntegerField()),
                ("type", models.CharField(max_length=32)),
                ("at", models.FloatField()),
                ("data", models.JSONField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="EffectRow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("node", models.PositiveIntegerField()),
                ("node_path", models.TextField(default="")),
                ("kind", models.CharField(max_length=64)),
                ("lane", models.CharField(max_length=16)),
                ("payload", workflows_app.models.sealing.SealedJSONField()),
                ("tag", models.TextField(default="")),
                ("awaited", models.BooleanField(default=False)),
                ("replies", models.BooleanField(default=True)),
                ("on_exit", models.BooleanField(default=False)),
                ("cancelled", models.BooleanField(default=False)),
                ("not_before", models.FloatField(default=0)),
                ("claims", models.PositiveIntegerField(default=0)),
                ("claimed_until", models.FloatField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="effects",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("node", models.PositiveIntegerField()),
                ("node_path", models.TextField()),
                ("api_version", models.TextField()),
                ("kind", models.TextField()),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                ("uid", models.CharField(default="", max_length=64)),
                ("outcome", models.CharField(default="pending", max_length=16)),
                ("message", models.TextField(default="")),
                ("effect", models.BigIntegerField()),
                ("made_at", models.FloatField(default=time.time)),
                ("undo_kind", models.CharField(default="", max_length=64)),
                ("undo", workflows_app.models.sealing.SealedJSONField(default=dict)),
                ("undoing_effect", models.BigIntegerField(null=True)),
                ("tries", models.PositiveIntegerField(default=0)),
                ("retry_at", models.FloatField(default=0)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="workflows_app.run",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SignalRow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("node", models.PositiveIntegerField()),
                ("payload", workflows_app.models.sealing.SealedJSONField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="signals",
                        to="workflows_app.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Workflow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("namespace", models.CharField(max_length=63)),
                ("name", models.CharField(max_length=253)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("namespace", "name"), name="one_workflow_per_name")
                ],
            },
        ),
        migrations.AddField(
            model_name="revision",
            name="workflow",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="revisions",
                to="workflows_app.workflow",
            ),
        ),
        migrations.AddField(
            model_name="resourcetracker",
            name="workflow",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="trackers",
                to="workflows_app.workflow",
            ),
        ),
        migrations.CreateModel(
            name="Drift",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("shown", models.JSONField()),
                (
                    "workflow",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drifts",
                        to="workflows_app.workflow",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CronSchedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("cron", models.JSONField()),
                ("principal", models.JSONField()),
                ("revocable", models.BooleanField()),
                ("cluster", models.CharField(max_length=128)),
                ("sandboxed", models.BooleanField()),
                ("next_at", models.FloatField(db_index=True)),
                ("claimed_until", models.FloatField(default=0)),
                ("last_at", models.FloatField(null=True)),
                ("message", models.TextField(default="")),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="workflows_app.revision",
                    ),
                ),
                (
                    "workflow",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="schedule",
                        to="workflows_app.workflow",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("active", True)), fields=["created_at"], name="active_runs"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["phase", "created_at"], name="workflows_a_phase_22fca7_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["name", "created_at"], name="workflows_a_name_df1b33_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["namespace", "created_at"], name="workflows_a_namespa_dc4f79_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["home_namespace", "created_at"], name="workflows_a_home_na_9a9ce4_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="queueentry",
            constraint=models.UniqueConstraint(fields=("run", "node"), name="one_entry_per_node"),
        ),
        migrations.AddIndex(
            model_name="node",
            index=models.Index(fields=["run", "parent"], name="workflows_a_run_id_db9844_idx"),
        ),
        migrations.AddIndex(
            model_name="node",
            index=models.Index(fields=["run", "template"], name="workflows_a_run_id_326b0a_idx"),
        ),
        migrations.AddIndex(
            model_name="node",
            index=models.Index(fields=["run", "wake_at"], name="workflows_a_run_id_152a27_idx"),
        ),
        migrations.AddConstraint(
            model_name="node",
            constraint=models.UniqueConstraint(fields=("run", "number"), name="one_node_per_number"),
        ),
        migrations.AddIndex(
            model_name="managedresource",
            index=models.Index(condition=models.Q(("governs", True)), fields=["check_at"], name="governing"),
        ),
        migrations.AddConstraint(
            model_name="managedresource",
            constraint=models.UniqueConstraint(fields=("tracker", "identity"), name="one_entry_per_object"),
        ),
        migrations.AddConstraint(
            model_name="log",
            constraint=models.UniqueConstraint(
                fields=("run", "node", "namespace", "pod", "container"), name="one_log_each"
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("run", "node", "key"), name="one_job_per_key"),
        ),
        migrations.AddIndex(
            model_name="interestrow",
            index=models.Index(fields=["kind", "namespace", "key"], name="workflows_a_kind_ae3ceb_idx"),
        ),
        migrations.AddIndex(
            model_name="interestrow",
            index=models.Index(fields=["run", "node"], name="workflows_a_run_id_7b1ec6_idx"),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(fields=("run", "seq"), name="one_event_per_seq"),
        ),
        migrations.AddIndex(
            model_name="effectrow",
            index=models.Index(fields=["run", "lane", "claimed_until"], name="workflows_a_run_id_a7e053_idx"),
        ),
        migrations.AddIndex(
            model_name="effectrow",
            index=models.Index(fields=["run", "node"], name="workflows_a_run_id_373f5b_idx"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("workflow", "number"), name="one_revision_per_number"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(
                fields=("workflow", "digest"), name="one_revision_per_content"
            ),
        ),
    ]

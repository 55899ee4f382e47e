from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("workflows_app", "0002_warnings_and_recovery")]

    operations = [
        migrations.CreateModel(
            name="ArtifactFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("node", models.PositiveIntegerField()),
                ("step", models.CharField(max_length=300)),
                ("job", models.TextField()),
                ("pod", models.TextField()),
                ("name", models.CharField(max_length=253)),
                ("path", models.TextField()),
                ("size", models.BigIntegerField(default=0)),
                ("sha256", models.CharField(default="", max_length=64)),
                ("executable", models.BooleanField(default=False)),
                ("key", models.CharField(default="", max_length=100)),
                ("problem", models.TextField(default="")),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=models.CASCADE,
                        related_name="artifacts",
                        to="workflows_app.run",
                    ),
                ),
            ],
            options={"indexes": [models.Index(fields=["run", "node", "job"], name="artifacts_of_a_job")]},
        ),
    ]

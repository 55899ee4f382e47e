from typing import Any

from django.db import migrations, models

from workflows_app.core.results import cause


def name_causes(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("workflows_app", "Run").objects.using(schema_editor.connection.alias)
    ended = runs.filter(phase__in=("Terminating", "Failed", "Aborted"))
    for run in list(ended.only("phase", "reason", "message", "abort")):
        shown, found = run.nodes.values_list("shown", flat=True), None
        if run.abort and run.abort["source"] in ("statusCheck", "system", "load"):
            found = cause.of_abort(run.abort, shown.filter(template=run.abort["by"]))
        elif run.phase != "Aborted":
            found = cause.of_failure(run.reason, run.message, shown.filter(phase__in=cause.BLAMED_PHASES))
        if found:
            runs.filter(pk=run.pk).update(cause=found)


class Migration(migrations.Migration):
    dependencies = [
        ("workflows_app", "0005_request_digests"),
    ]

    operations = [
        migrations.AddField(model_name="run", name="cause", field=models.JSONField(null=True)),
        migrations.AddField(model_name="run", name="rerun_of", field=models.UUIDField(null=True)),
        migrations.RunPython(name_causes, migrations.RunPython.noop),
    ]

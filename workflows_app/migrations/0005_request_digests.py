from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows_app", "0004_explorations"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="request_digest",
            field=models.CharField(max_length=64, null=True),
        ),
        migrations.AddField(
            model_name="exploration",
            name="idempotency_key",
            field=models.CharField(max_length=64, null=True, unique=True),
        ),
        migrations.AddField(
            model_name="exploration",
            name="request_digest",
            field=models.CharField(max_length=64, null=True),
        ),
    ]

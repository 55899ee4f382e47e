"""Stores copies of the newest run until there are as many as the argument says."""

import copy
import sys
import uuid

from workflows_app.cli import startup

startup.open_database()

from django.db import connection  # noqa: E402

from workflows_app.models import Run  # noqa: E402

model, stored = Run.objects.latest("created_at"), Run.objects.count()


def older_copy(age):
    run = copy.copy(model)
    run.id, run.created_at, run.updated_at = uuid.uuid4(), model.created_at - age, model.updated_at - age
    return run


Run.objects.bulk_create(map(older_copy, range(stored, int(sys.argv[1]))), batch_size=2000)
if connection.vendor == "postgresql":
    connection.cursor().execute("VACUUM ANALYZE")  # or its own would run during the measurement

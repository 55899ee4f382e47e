"""Imports what no setting affects: the libraries, and `core` with its validators built."""

import gc
import importlib
import pkgutil

from pydantic import BaseModel

from workflows_app import core

LIBRARIES = """
    asyncio celery.app.amqp celery.app.trace celery.apps.worker celery.concurrency.thread
    celery.worker.consumer channels_redis.pubsub cryptography.hazmat.primitives.ciphers.aead
    django.contrib.admin django.core.handlers.asgi django.core.handlers.wsgi
    django.core.management.commands.migrate django.db.backends.sqlite3.base
    django.db.migrations.autodetector django.test httpcore httpx kombu.transport.memory
    kombu.transport.redis kubernetes.client.api_client kubernetes.config prometheus_client psycopg requests
    rich.live rich.table typer uvicorn websockets.server yaml
"""

for name in LIBRARIES.split():
    importlib.import_module(name)
for module in pkgutil.walk_packages(core.__path__, f"{core.__name__}."):
    importlib.import_module(module.name)

models = BaseModel.__subclasses__()
for model in models:
    models += model.__subclasses__()
    if model.__module__.startswith(core.__name__):
        model.model_rebuild()
gc.freeze()

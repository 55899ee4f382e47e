"""The engine's and the server's settings, read from the environment once."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from workflows_app import environment
from workflows_app.core import expressions
from workflows_app.core.engine.tuning import Tuning

TUNING = Tuning(
    limits=environment.limits(),
    stuck_grace=environment.seconds("PULLCORD_STUCK_GRACE", 120),
    ready_condition_grace=environment.seconds("PULLCORD_READY_CONDITION_GRACE", 120),
)
expressions.configure(TUNING.limits)
LEASE_SECONDS = environment.seconds("PULLCORD_LEASE", 10)
WATCH_SILENCE_SECONDS = environment.seconds("PULLCORD_WATCH_SILENCE", 30)
BLOCKED_AFTER_SECONDS = environment.seconds("PULLCORD_BLOCKED_AFTER", 10)
EFFECTS_PER_RUN = environment.count("PULLCORD_EFFECTS_PER_RUN", 10)
EFFECT_THREADS = environment.count("PULLCORD_EFFECT_THREADS", 24)

REDIS_URL = os.environ.get("REDIS_URL")
if REDIS_URL and urlsplit(REDIS_URL).scheme not in ("redis", "rediss"):
    raise environment.BadSetting("REDIS_URL must start with redis:// or rediss://")
PUBLIC_URL = os.environ.get("PULLCORD_PUBLIC_URL", "").rstrip("/")
DASHBOARD = Path(__file__).parent / "dashboard"

# The entry points that the CLI starts. They are its peers among the layers, so it does not import them.
WORKERS = "workflows_app.tasks.workers.start"
ASGI_APPLICATION = "workflows_app.api.asgi.application"

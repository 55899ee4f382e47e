"""Settings for running pullcord as a service."""

from workflows_app import environment

MAX_ACTIVE_RUNS = environment.count("PULLCORD_MAX_ACTIVE_RUNS", 1000)
SHUTDOWN_GRACE_SECONDS = environment.seconds("PULLCORD_SHUTDOWN_GRACE", 20)

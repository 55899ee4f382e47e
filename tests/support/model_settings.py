"""Just enough of Django for mypy to read the models, without touching a pullcord home."""

INSTALLED_APPS = ["django.contrib.sessions", "workflows_app"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

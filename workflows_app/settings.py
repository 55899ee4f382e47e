"""Django's settings, all taken from the environment."""

import math
import os
import warnings
from typing import Any
from urllib.parse import urlsplit

import dj_database_url

from workflows_app.config import environment, logs
from workflows_app.config.engine import REDIS_URL
from workflows_app.config.server import DASHBOARD, SERVER

SECRET_KEY = environment.secret_key()
DEBUG = False
USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = ["django.contrib.sessions", "workflows_app"]


def _database() -> dict[str, Any]:
    if url := os.environ.get("DATABASE_URL"):
        if urlsplit(url).scheme not in ("postgres", "postgresql"):
            raise environment.BadSetting("DATABASE_URL must start with postgresql://, or be unset for SQLite")
        try:
            database = dict(dj_database_url.parse(url))
        except ValueError:
            raise environment.BadSetting(
                "DATABASE_URL is not a valid URL; percent-encode its password"
            ) from None
        given = database.get("OPTIONS")
        # After a failover, connections may stay open and silent.
        patience = {
            "connect_timeout": 5,
            "prepare_threshold": 2,
            "keepalives_idle": 10,
            "keepalives_interval": 5,
            "tcp_user_timeout": 30_000,
        }
        options = {**patience, **(given if isinstance(given, dict) else {})}
        return {**database, "ENGINE": "workflows_app.services.store.postgresql", "OPTIONS": options}
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": environment.private_home() / "pullcord.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA synchronous=NORMAL",
        },
    }


DATABASES = {"default": _database()}

CHANNEL_LAYERS = {
    "default": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
    if REDIS_URL
    else {"BACKEND": "channels.layers.InMemoryChannelLayer"}
}

ROOT_URLCONF = "workflows_app.api.urls"
APPEND_SLASH = False
# Every route asks for credentials, and the Host header is only ever echoed to the one who sent it.
ALLOWED_HOSTS = ["*"]
CSRF_TRUSTED_ORIGINS = [SERVER.PUBLIC_URL] if SERVER.PUBLIC_URL else []
SESSION_COOKIE_NAME = "pullcord_session"
SESSION_COOKIE_AGE = math.ceil(SERVER.SESSION_LIFETIME)
CSRF_COOKIE_NAME = "pullcord_csrf"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SERVER.PUBLIC_URL.startswith("https:")
DATA_UPLOAD_MAX_MEMORY_SIZE = None  # the API bounds bodies itself, and names the setting
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "workflows_app.api.headers.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "workflows_app.api.auditing.audit_log",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
]
STATIC_URL = "/assets/"
WHITENOISE_ROOT = DASHBOARD if DASHBOARD.is_dir() else None
WHITENOISE_IMMUTABLE_FILE_TEST = r"^/assets/"
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["workflows_app.api.authentication.Credentials"],
    "DEFAULT_PERMISSION_CLASSES": ["workflows_app.api.permissions.ByRole"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": [],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "workflows_app.api.negotiation.AlwaysJson",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "workflows_app.api.problems.handle",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "pullcord",
    "VERSION": "v1",
    "OAS_VERSION": "3.1.0",
    # Generated clients have this name, which another field called `outcome` would change.
    "ENUM_NAME_OVERRIDES": {"OutcomeEnum": ["done", "denied", "failed"]},
}

LOGGING = logs.LOGGING

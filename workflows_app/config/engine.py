"""Settings for driving runs and injecting faults."""

import re
from typing import Annotated, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import PositiveInt

from workflows_app.config.fields import Names, Seconds, Settings, from_text
from workflows_app.config.limits import LIMITS
from workflows_app.core import expressions
from workflows_app.core.kube import stock_images
from workflows_app.core.model.tuning import Tuning
from workflows_app.core.schema.fields import CountOrPercent
from workflows_app.core.schema.workflow import Safety


def _registry(text: str) -> str:
    if text and not re.fullmatch(r"([A-Za-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]+)?(/[a-z0-9._-]+)*/?", text):
        raise ValueError("it must be a registry and perhaps a path, such as registry.example.com/hub")
    return text


class Engine(Settings):
    STUCK_GRACE: Seconds = 120
    READY_CONDITION_GRACE: Seconds = 120
    SCHEDULING_GRACE: Seconds = 120
    BLOCKED_AFTER: Seconds = 10
    RECOVERY_TIMEOUT: Seconds = 30
    LATE_WRITE_WINDOW: Seconds = 60  # the API server's own limit for a request
    ORPHAN_SCAN: Seconds | Literal["off"] = 3600
    LEASE: Seconds = 10
    WATCH_SILENCE: Seconds = 90  # a quiet watch gets a bookmark each minute
    EFFECTS_PER_RUN: PositiveInt = 10
    EFFECT_THREADS: PositiveInt = 24
    ONE_CORE: bool = True
    NAMESPACE_TTL: Seconds = 900

    SAFETY_NAMESPACES: Names = []
    SAFETY_MAX_TARGETS: PositiveInt | None = None
    SAFETY_MIN_HEALTHY: CountOrPercent | None = None
    DELEGATE_FAULTS: bool = False
    FAULT_IMAGE: str = ""
    NETWORK_IMAGE: str = ""
    STRESS_IMAGE: str = ""
    BUSYBOX_IMAGE: str = ""
    LOAD_IMAGE: str = ""
    IMAGE_MIRROR: Annotated[str, from_text(_registry)] = ""
    # The kubelet refuses capitals in an image's name: it stops the container, and pulls and starts nothing.
    INERT_IMAGE: str = "pullcord.invalid/POD-FAILURE"
    HELPER_NAMESPACE: str = ""
    INJECTION_TIMEOUT: Seconds = 300
    UNDO_TIMEOUT: Seconds = 30
    FAULT_LEASE: Seconds = 180
    WATCHDOG: bool = True
    WATCHDOG_NAMESPACE: str = "kube-system"


def _redis_url(url: str) -> str:
    parts = urlsplit(url)
    if not url or parts.scheme == "redis":
        return url
    if parts.scheme != "rediss":
        raise ValueError("it must start with redis:// or rediss://")
    # Celery verifies nothing unless it is told to, and spells the choice in a way that the others refuse.
    query = dict(parse_qsl(parts.query))
    query["ssl_cert_reqs"] = query.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if query["ssl_cert_reqs"] not in ("required", "optional", "none"):
        raise ValueError("its ssl_cert_reqs must be required, optional or none")
    return parts._replace(query=urlencode(query)).geturl()


class Broker(Settings):
    URL: Annotated[str, from_text(_redis_url)] = ""


ENGINE, REDIS_URL = Engine.read(), Broker.read("REDIS_").URL
TUNING = Tuning(LIMITS, ENGINE.STUCK_GRACE, ENGINE.READY_CONDITION_GRACE, ENGINE.INJECTION_TIMEOUT)
SAFETY = Safety(
    namespaces=ENGINE.SAFETY_NAMESPACES,
    max_targets=ENGINE.SAFETY_MAX_TARGETS,
    min_healthy=ENGINE.SAFETY_MIN_HEALTHY,
)
expressions.configure(LIMITS)
stock_images.configure(
    ENGINE.IMAGE_MIRROR,
    {
        stock_images.NETSHOOT: ENGINE.NETWORK_IMAGE,
        stock_images.STRESS_NG: ENGINE.STRESS_IMAGE,
        stock_images.BUSYBOX: ENGINE.BUSYBOX_IMAGE,
        stock_images.K6: ENGINE.LOAD_IMAGE,
    },
)

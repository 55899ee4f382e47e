"""What somebody asks an exploration to do, and the limits that follow from it."""

import math
import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from workflows_app.core.explore.results import ExploreLimits
from workflows_app.core.kube.objects import Json
from workflows_app.core.load.fields import LoadBody, Share
from workflows_app.core.schema.actions import Url
from workflows_app.core.schema.fields import Duration, Schema

_HEALTHY_ERROR_RATE = 0.05
_SCRIPT_USERS = 10


class ExploreSlo(Schema):
    error_rate: Share | None = None
    p95: Annotated[Duration, Field(gt=0, le=120)] | None = None
    recover_within: Annotated[Duration, Field(le=900)] = 30


class Brief(Schema):
    urls: list[Url] = Field(default_factory=list, max_length=100)
    script: str | None = Field(None, min_length=1)
    sources: dict[str, str] = Field(default_factory=dict)
    rate: float = Field(20, ge=4, le=10_000)
    slo: ExploreSlo = Field(default_factory=ExploreSlo)
    budget: Annotated[Duration, Field(gt=0)] | None = None
    fix: bool = False
    skip: list[Annotated[str, Field(max_length=300)]] = Field(default_factory=list, max_length=1000)
    known: list[str] = Field(default_factory=list, max_length=10_000)

    @model_validator(mode="after")
    def _says_what_to_send(self) -> Self:
        if bool(self.urls) == bool(self.script):
            raise ValueError("give either urls or a script: the requests that your users make")
        if self.script and self.script not in self.sources:
            raise ValueError(f"sources has no text for the script {self.script!r:.80}")
        LoadBody.model_validate(self.traffic)
        return self

    @property
    def traffic(self) -> Json:
        """The fields of a Load step that say what it sends."""
        if not self.script:
            sent = (
                {"requests": [{"url": url} for url in self.urls]} if self.urls[1:] else {"url": self.urls[0]}
            )
            return {**sent, "rate": int(self.rate) if self.rate % 1 == 0 else self.rate}
        env = {"K6_NO_THRESHOLDS": "true"}
        # These would replace its scenarios. Without them, it may end before the experiment does.
        if not any(re.search(r"\bscenarios\b", text) for text in self.sources.values()):
            env |= {"K6_DURATION": "1h", "K6_VUS": str(_SCRIPT_USERS), "K6_RPS": str(math.ceil(self.rate))}
        return {"script": self.script, "sources": self.sources, "env": env}

    @property
    def healthy(self) -> Json:
        """What the baseline must meet."""
        errors = _HEALTHY_ERROR_RATE if self.slo.error_rate is None else self.slo.error_rate
        return {"errorRate": errors} | ({"p95": self.slo.p95} if self.slo.p95 else {})

    def limits(self, error_rate: float, p95: float) -> ExploreLimits:
        """From the baseline's figures. What was given holds during faults too."""
        given = self.slo
        errors = round(max(0.01, 3 * error_rate), 3) if given.error_rate is None else given.error_rate
        latency = given.p95 * 1000 if given.p95 else max(500, math.ceil(3 * p95 / 100) * 100)
        return ExploreLimits(
            error_rate=errors,
            p95=latency,
            error_rate_during=round(errors + 0.04 * (given.error_rate is None), 6),
            p95_during=latency + 2000 * (given.p95 is None),
            recover_within=given.recover_within,
            timeout=max(5, math.ceil(3 * latency / 1000)),
        )

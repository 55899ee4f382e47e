"""Every probe: its `type`, and the field of that name in lower case that holds its body."""

from typing import Literal, Self

from pydantic import model_validator

from workflows_app.core.probes.base import Probe
from workflows_app.core.probes.command import CommandProbe
from workflows_app.core.probes.http import HttpProbe
from workflows_app.core.probes.prometheus import PrometheusProbe
from workflows_app.core.probes.resource import ResourceProbe
from workflows_app.core.schema.fields import Schema

PROBES: dict[str, type[Probe]] = {
    "HTTP": HttpProbe,
    "Prometheus": PrometheusProbe,
    "Resource": ResourceProbe,
    "Exec": CommandProbe,
}


class ProbeChoice(Schema):
    type: Literal["HTTP", "Prometheus", "Resource", "Exec"]
    http: HttpProbe | None = None
    prometheus: PrometheusProbe | None = None
    resource: ResourceProbe | None = None
    exec: CommandProbe | None = None

    @model_validator(mode="after")
    def _has_the_body_of_its_type(self) -> Self:
        given = [name for name in map(str.lower, PROBES) if getattr(self, name, None)]
        if given != [self.type.lower()]:
            raise ValueError(f"a check of type {self.type} needs {self.type.lower()}, and no other probe")
        return self

    @property
    def probe(self) -> Probe:
        probe: Probe = getattr(self, self.type.lower())
        return probe

"""Experiments on Kubernetes that you can always stop and that always clean up.

import pullcord

run = pullcord.run("failover.yaml", params={"replicas": 3})
assert run.succeeded, run.explain()
"""

from pullcord._client import Client, explore, plan, run, start
from pullcord._errors import (
    CleanupIncomplete,
    Error,
    NotFound,
    Refused,
    RunFailed,
    RunWarning,
    StillRunning,
    Unreachable,
)
from pullcord._explorations import Exploration, Finding
from pullcord._handles import Block, Handle
from pullcord._results import Action, Artifact, Entry, Event, Evidence, Plan, Receipt, Run, Step

__all__ = [
    "Action",
    "Artifact",
    "Block",
    "CleanupIncomplete",
    "Client",
    "Entry",
    "Error",
    "Event",
    "Evidence",
    "Exploration",
    "Finding",
    "Handle",
    "NotFound",
    "Plan",
    "Receipt",
    "Refused",
    "Run",
    "RunFailed",
    "RunWarning",
    "Step",
    "StillRunning",
    "Unreachable",
    "explore",
    "plan",
    "run",
    "start",
]

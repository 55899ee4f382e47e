"""What is stored. Times are seconds since the epoch."""

from workflows_app.models.access import AuditEntry, DeletedRun, SignInAttempt, Token, User
from workflows_app.models.artifacts import ArtifactFile
from workflows_app.models.automation import CronSchedule, Delivery, DeliveryState
from workflows_app.models.explorations import Exploration
from workflows_app.models.faults import FaultTarget, LockClaim, Mirror
from workflows_app.models.installation import Heartbeat, Installation, Presence
from workflows_app.models.keeper import (
    UNSETTLED,
    Change,
    Drift,
    ManagedResource,
    Readiness,
    Recovery,
    ResourceTracker,
    Settlement,
)
from workflows_app.models.queues import Queue, QueueEntry
from workflows_app.models.runs import CHAOS_MESH, Event, Job, Log, Node, Run
from workflows_app.models.work import EffectRow, InterestRow, SignalRow
from workflows_app.models.workflows import Revision, Workflow

"""What a plug-in is written against. pullcord's own probes, checkers, faults and importers use the same."""

from workflows_app.cli.plugins import Plugin
from workflows_app.cluster.connection import Cluster
from workflows_app.cluster.read import get
from workflows_app.cluster.write import patch
from workflows_app.core.checkers.base import SUCCESS, Check, failure, waiting
from workflows_app.core.faults.base import PodFault
from workflows_app.core.faults.records import FaultRecord, Reversal, carries
from workflows_app.core.kube.objects import Json, ObjectRef
from workflows_app.core.language.importers.base import Importer
from workflows_app.core.language.importers.fields import Field
from workflows_app.core.model.effects import Effect, Known, Lane, Survey
from workflows_app.core.probes.base import Occasion, Probe, Reading
from workflows_app.core.probes.command import CommandProbe
from workflows_app.core.probes.http import HttpProbe
from workflows_app.core.schema.fields import Duration, Schema
from workflows_app.core.schema.targets import Target
from workflows_app.services.faults.injectors.attempt import Attempt
from workflows_app.services.faults.injectors.injector import POD_IS_GONE, Injector, Needs
from workflows_app.services.handlers.endings import EffectFailed

__all__ = [
    "POD_IS_GONE",
    "SUCCESS",
    "Attempt",
    "Check",
    "Cluster",
    "CommandProbe",
    "Duration",
    "Effect",
    "EffectFailed",
    "FaultRecord",
    "Field",
    "HttpProbe",
    "Importer",
    "Injector",
    "Json",
    "Known",
    "Lane",
    "Needs",
    "ObjectRef",
    "Occasion",
    "Plugin",
    "PodFault",
    "Probe",
    "Reading",
    "Reversal",
    "Schema",
    "Survey",
    "Target",
    "carries",
    "failure",
    "get",
    "patch",
    "waiting",
]

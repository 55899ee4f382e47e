"""Every template type, by its `templateType`."""

from pydantic import ConfigDict

from workflows_app.core.faults.base import Fault
from workflows_app.core.faults.kinds import FAULT_BODIES
from workflows_app.core.model.signals import UNKNOWN_RECORD, Outcome, unknown
from workflows_app.core.probes.base import Probe
from workflows_app.core.probes.registry import PROBES
from workflows_app.core.steps.step import Step
from workflows_app.core.steps.template import Nature, Template
from workflows_app.core.templates import (
    apply,
    approval,
    call,
    dag,
    delete,
    fault,
    for_each,
    group,
    load,
    parallel,
    patch,
    queue_job,
    retry,
    schedule,
    serial,
    status_check,
    suspend,
    task,
    wait,
)

TEMPLATE_TYPES: dict[str, type[Template]] = {
    "Serial": serial.Serial,
    "Parallel": parallel.Parallel,
    "DAG": dag.Dag,
    "Suspend": suspend.Suspend,
    "Approval": approval.Approval,
    "Task": task.Task,
    "Group": group.Group,
    "QueueJob": queue_job.QueueJob,
    "Apply": apply.Apply,
    "Wait": wait.Wait,
    "Patch": patch.Patch,
    "Delete": delete.Delete,
    "Call": call.Call,
    "StatusCheck": status_check.StatusCheck,
    "Load": load.Load,
    "Schedule": schedule.schedule_of_known_faults(),
    **{kind: fault.fault_template(kind) for kind in FAULT_BODIES},
}

# Nodes that the engine puts around a template; a file cannot name them.
WRAPPER_TYPES: dict[str, type[Template]] = {"ForEach": for_each.ForEach, "Retry": retry.Retry}


def _refuse_if_taken(name: str) -> None:
    if name in TEMPLATE_TYPES | WRAPPER_TYPES:
        raise ValueError(f"there is a step type named {name} already")


def add_step_type(name: str, template: type[Template]) -> None:
    """For one that is not built in."""
    _refuse_if_taken(name)
    TEMPLATE_TYPES[name] = template


def add_fault_kind(name: str, field: str, body: type[Fault]) -> None:
    _refuse_if_taken(name)
    # A Schedule has the bodies of all faults side by side.
    if any(field == taken for taken, _ in FAULT_BODIES.values()):
        raise ValueError(f"there is a fault with the field {field} already")
    FAULT_BODIES[name] = (field, body)
    add_step_type(name, fault.fault_template(name))
    TEMPLATE_TYPES["Schedule"] = schedule.schedule_of_known_faults()


def add_probe(name: str, probe: type[Probe]) -> None:
    if name.lower() in (*map(str.lower, PROBES), *status_check.CheckBody.model_fields):
        raise ValueError(f"a StatusCheck has a field named {name.lower()} already")
    PROBES[name] = probe
    TEMPLATE_TYPES["StatusCheck"] = status_check.check_of_known_probes()


class Missing(Template):
    """A stored run may have a type whose plug-in has gone. It can still be shown, and aborted."""

    model_config = ConfigDict(extra="ignore")
    nature = Nature.WORK

    def start(self, step: Step) -> None:
        step.fail(UNKNOWN_RECORD, unknown("step type", self.template_type).message)

    # One that was under way must not pass for having been left alone.

    def on_outcome(self, step: Step, outcome: Outcome) -> None:
        self.start(step)

    def on_timer(self, step: Step, name: str) -> None:
        self.start(step)

    def end(self, step: Step) -> None:
        self.start(step)


def type_named(name: str) -> type[Template]:
    return TEMPLATE_TYPES.get(name) or WRAPPER_TYPES.get(name, Missing)

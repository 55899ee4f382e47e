"""JVMChaos: interfere with a Java process."""

from typing import Literal

from workflows_app.core.faults.base import ContainerFault


class JVMChaos(ContainerFault):
    action: Literal["latency", "return", "exception", "stress", "gc", "ruleData", "mysql"]
    name: str | None = None
    pid: int | None = None
    port: int | None = None
    class_: str | None = None
    method: str | None = None
    latency: int | None = None
    """In milliseconds."""
    return_value: str | None = None
    exception: str | None = None
    cpu_count: int | None = None
    mem_type: str | None = None
    rule_data: str | None = None
    mysql_connector_version: str | None = None
    database: str | None = None
    table: str | None = None
    sql_type: str | None = None

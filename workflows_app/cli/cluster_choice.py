"""For commands that only ask the cluster, and drive no run."""

from typing import TYPE_CHECKING

from workflows_app import environment

if TYPE_CHECKING:
    from workflows_app.cli.client import Client


def use_cluster(context: str | None, sandbox: bool) -> None:
    """A server has its own."""
    from workflows_app.cli.client import server_url

    if not server_url():
        from workflows_app.sandbox.control import Sandbox
        from workflows_app.services import runtime

        kubeconfig = str(Sandbox(environment.home()).kubeconfig) if sandbox else None
        runtime.use(runtime.Runtime(kubeconfig, context, sandboxed=sandbox))


def connect(context: str | None, sandbox: bool) -> "Client":
    from workflows_app.cli.client import Client

    client = Client.connect()
    use_cluster(context, sandbox)
    return client

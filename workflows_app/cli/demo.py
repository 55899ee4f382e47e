"""What `serve --demo` starts."""

from dataclasses import replace
from pathlib import Path

from workflows_app.cli import terminal
from workflows_app.cli.files import load_file
from workflows_app.cli.sandbox import home_sandbox
from workflows_app.core.access.principal import Principal
from workflows_app.core.explore.request import Brief
from workflows_app.sandbox.errors import SandboxError
from workflows_app.services.explore import control as explorations
from workflows_app.services.process.driver import Driver
from workflows_app.services.runs import submit

_PACKAGE = Path(__file__).parent.parent
# In a wheel the examples are inside the package; in a checkout, beside it.
EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent / "examples"
# Each means the same on real and on simulated nodes. The last is listed first.
SHOWN = ("hello.yaml", "self-healing.yaml", "soak.yaml")


def _start_pod_loss(driver: Driver) -> None:
    """Simulated pods answer no request, so there the check counts available replicas."""
    definition = load_file(str(EXAMPLES / "pod-loss.yaml"))
    check = "replicas" if driver.simulated else "requests"
    for name, replicas in (("one-replica", 1), ("three-replicas", 3)):
        named = replace(definition, name=f"{definition.name}-{name}")
        submit.submit(driver, named, {"replicas": replicas, "check": check}, None, by=Principal.admin("demo"))


def _explore_the_shop(driver: Driver) -> None:
    from workflows_app.sandbox.real.demo_images import stand_in_unless_pulled

    try:
        if stand_in_unless_pulled(home_sandbox()):
            terminal.warn("Docker Hub is out of reach, so the shop and k6 run on stand-in images.")
    except SandboxError as error:
        terminal.warn(f"The exploration of the shop is left out: Docker Hub is out of reach. {error}")
        return
    shop, brief = load_file(str(EXAMPLES / "shop")), Brief(urls=["http://shop/checkout"], rate=10, fix=True)
    explorations.start(driver, shop, "shop", driver.cluster.namespace, brief, Principal.admin("demo"))


def start_examples(driver: Driver) -> None:
    if not driver.simulated:
        _explore_the_shop(driver)
    _start_pod_loss(driver)
    for name in SHOWN:
        submit.submit(driver, load_file(str(EXAMPLES / name)), {}, None, by=Principal.admin("demo"))

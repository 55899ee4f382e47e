"""Which image a fault runs."""

from typing import Literal

from workflows_app.core.kube.stock_images import BUSYBOX, NETSHOOT, STRESS_NG

Tools = Literal["network", "stress", "plain"]  # what a fault needs of an image
STOCK: dict[Tools, str] = {"network": NETSHOOT, "stress": STRESS_NG, "plain": BUSYBOX}
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff")
PULL_ADVICE = " If the cluster cannot reach that registry, set PULLCORD_IMAGE_MIRROR or PULLCORD_FAULT_IMAGE."


def pull_advice(waiting_reason: str) -> str:
    return PULL_ADVICE if waiting_reason in _PULL_FAILURES else ""

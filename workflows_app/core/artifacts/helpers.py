"""The containers that pullcord adds to a pod, to copy artifacts in and out.

They share volumes with the main container, whose image therefore needs no shell and no tar. One holds the
pod back until its files are in. The other outlives the main container, so that its files can be read.
"""

import copy
import posixpath
from collections.abc import Sequence
from typing import Any

from workflows_app.core.artifacts.fields import Artifact, Mount
from workflows_app.core.base.wording import quoted
from workflows_app.core.checkers.pods import container_statuses, main_container
from workflows_app.core.kube import stock_images
from workflows_app.core.kube.objects import Json, dig
from workflows_app.core.kube.pod_specs import NOBODY, pod_template_in

INBOUND, OUTBOUND = HELPERS = "pullcord-artifacts-in", "pullcord-artifacts-out"
MIRROR = "/main"  # under it, the outbound helper has the main container's paths
_VOLUME, _OWN = "pullcord-artifacts", "/pullcord"
_SYSTEM_FOLDERS = {
    *("/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/sbin", "/sys"),
    *("/usr", "/usr/bin", "/usr/lib", "/usr/local", "/usr/local/bin", "/usr/local/lib", "/usr/sbin"),
}
_IDENTITY = ("runAsUser", "runAsGroup", "runAsNonRoot", "seccompProfile", "seLinuxOptions")


def done_file(helper: str) -> str:
    """The helper exits once this exists."""
    return f"{_OWN}/{helper}.done"


def inbound_folder(position: int) -> str:
    return f"{_OWN}/in-{position}"


def _listed(holder: Json, field: str) -> list[Json]:
    found: Any = holder.get(field) or []
    if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise ValueError(f"{field} must be a list of mappings, not {quoted(found)}")
    holder[field] = list(found)
    return holder[field]  # type: ignore[no-any-return]


def _is_within(path: str, folder: object) -> bool:
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


def _folder_to_share(artifact: Artifact, main: Json) -> str:
    """Whether a path will be a file is not known beforehand, so the volume goes around it."""
    parent, name = posixpath.split(artifact.path)
    if parent == "/" and "." in name:
        raise ValueError(
            f"{quoted(artifact.path)} cannot be kept: write the file into a folder, as in /out/{name}, "
            "or end the path with / if it is a folder"
        )
    folder = artifact.path if parent == "/" else parent
    program = next(iter(main.get("command") or []), "")
    if folder in _SYSTEM_FOLDERS or _is_within(str(program), folder):
        raise ValueError(
            f"{quoted(artifact.path)} cannot be kept: the empty volume for it would hide what the image has "
            f"in {folder}; write it into a folder of its own, such as /out"
        )
    return folder


def _mirrored_mounts(artifacts: Sequence[Artifact], main: Json) -> list[Json]:
    """Gives the main container a volume for each artifact that lies in none."""
    mounts, needed = _listed(main, "volumeMounts"), {}
    # From the outside in, so that one volume serves all that lies in it.
    for position, artifact in enumerate(sorted(artifacts, key=lambda each: each.path.count("/"))):
        around = [each for each in mounts if _is_within(artifact.path, each.get("mountPath"))]
        if not around:
            folder = _folder_to_share(artifact, main)
            around = [{"name": _VOLUME, "mountPath": folder, "subPath": f"out-{position}"}]
            mounts += around
        closest = max(around, key=lambda each: len(str(each["mountPath"])))
        needed[f"{MIRROR}{closest['mountPath']}"] = closest
    return [
        {**{key: value for key, value in mount.items() if key != "mountPropagation"}, "mountPath": path}
        for path, mount in needed.items()
    ]


def _security_like(main: Json, spec: Json) -> Json:
    """It may read what the main container wrote, and passes whatever policy that one passes."""
    given = main.get("securityContext") if isinstance(main.get("securityContext"), dict) else {}
    own = {key: given[key] for key in _IDENTITY if key in given}  # type: ignore[index, operator]
    if dropped := dig(given, "capabilities", "drop"):
        own["capabilities"] = {"drop": dropped}
    shared = {key: dig(spec, "securityContext", key) for key in _IDENTITY}
    if (shared | own)["runAsNonRoot"] and (shared | own)["runAsUser"] is None:
        own["runAsUser"] = NOBODY  # busybox has no other user than root
    return {**own, "allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True}


def _resources_beside(main: Json) -> Json:
    """A quota may ask for all four. A pod of the class Guaranteed stays in it, and so keeps its own cores."""
    limits, requests = (dig(main, "resources", key) for key in ("limits", "requests"))
    if dig(limits, "cpu") and dig(limits, "memory") and requests in (None, limits):
        return {key: {"cpu": "100m", "memory": "64Mi"} for key in ("requests", "limits")}
    return {"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"cpu": "500m", "memory": "64Mi"}}


def _helper(name: str, pause: float, mounts: list[Json], main: Json, spec: Json) -> Json:
    script = f"trap 'exit 0' TERM; until [ -e {done_file(name)} ]; do sleep {pause:g} & wait; done"
    needs_variables = any("subPathExpr" in mount for mount in mounts)
    return {
        "name": name,
        "image": stock_images.located(stock_images.BUSYBOX),
        "command": ["sh", "-c", script],
        "volumeMounts": [{"name": _VOLUME, "mountPath": _OWN}, *mounts],
        "securityContext": _security_like(main, spec),
        "resources": _resources_beside(main),
        **{key: main[key] for key in ("env", "envFrom") if needs_variables and key in main},
    }


def with_helpers(manifest: Json, artifacts: Sequence[Artifact], mounts: Sequence[Mount]) -> Json:
    """Raises ValueError for a pod that cannot have them."""
    if not artifacts and not mounts:
        return manifest
    template = pod_template_in(equipped := copy.deepcopy(manifest))
    if template is None or not (containers := _listed(template["spec"], "containers")):
        raise ValueError("artifacts need a pod with a container")
    spec = template["spec"]
    if (policy := spec.get("restartPolicy", "Never")) != "Never":
        raise ValueError(f"artifacts need the restartPolicy Never, not {quoted(policy)}")
    chosen = main_container(template) if all("name" in each for each in containers) else None
    main = next(each for each in containers if chosen in (None, each.get("name")))
    _listed(spec, "volumes").append({"name": _VOLUME, "emptyDir": {}})
    for position, mount in enumerate(mounts):
        folder = posixpath.basename(inbound_folder(position))
        _listed(main, "volumeMounts").append({"name": _VOLUME, "mountPath": mount.path, "subPath": folder})
    if mounts:
        _listed(spec, "initContainers").insert(0, _helper(INBOUND, 0.2, [], main, spec))
    if artifacts:
        containers.append(_helper(OUTBOUND, 1, _mirrored_mounts(artifacts, main), main, spec))
    return equipped


def _status_of(pod: Json, container: str) -> Json:
    return next((each for each in container_statuses(pod) if each["name"] == container), {})


def is_running(pod: Json, container: str) -> bool:
    return dig(_status_of(pod, container), "state", "running") is not None


def end_of(pod: Json, container: str) -> Json | None:
    status = _status_of(pod, container)
    ended: Json | None = dig(status, "lastState", "terminated") or dig(status, "state", "terminated")
    return ended


def has_started(pod: Json) -> bool:
    """The kubelet also reports an end for a container that it never got to."""
    ended = end_of(pod, main_container(pod))
    return is_running(pod, main_container(pod)) or bool(ended and ended.get("startedAt"))


def holds_files(pod: Json) -> bool:
    """Whether ending all its containers now would lose artifacts."""
    return has_started(pod) and bool(_status_of(pod, OUTBOUND)) and not end_of(pod, OUTBOUND)
